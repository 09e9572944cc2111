"""How certain a fitted model is: its coefficient table and its bands."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from thalweg.fit.regression.basis import Basis
from thalweg.fit.regression.factor import Data, Factor, lengths
from thalweg.fit.regression.solve import Estimate
from thalweg.fit.summary import Summary, critical_t
from thalweg.numerics.extended import extend
from thalweg.numerics.jit import Bools, Floats

_CANCELLED = 1e-8
_SAME_VALUE = 1e-12
_LEAST_DOF = 1e-3
_MOST_NAMED = 20


def _find_dependent(factor: Factor) -> tuple[Bools, Bools]:
    """Which terms are constant, and which others have reported coefficients that the data leave open."""
    basis = factor.basis
    constant, collinear = np.zeros((2, basis.size), bool)
    if factor.rank in (basis.size, factor.rows):
        return constant, collinear
    dependent, multiples = factor.relations()
    # A term takes part in a relation if no other could stand in for it.
    takes_part = np.abs(multiples) > lengths(factor.inverse.T)[:, None] * factor.noise[dependent]
    varies = multiples[basis.intercept :].any(axis=0)
    constant[dependent], collinear[dependent] = ~varies, varies
    collinear[factor.independent] = takes_part.any(axis=1)
    # A term holds all the lower powers of its column.
    reported = basis.to_reported
    collinear[reported.rows[collinear[reported.columns]]] = True
    if basis.intercept:
        at_zero = reported.values[0, reported.rows == 0]
        with np.errstate(over="ignore", invalid="ignore"):
            shift = at_zero[dependent] - at_zero[factor.independent] @ multiples
            size = np.abs(at_zero[dependent]) + np.abs(at_zero[factor.independent]) @ np.abs(multiples)
        collinear[0] = (varies & (np.abs(shift) > _CANCELLED * np.maximum(size, 1e-4))).any()
    return constant, collinear


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


class Statistics(NamedTuple):
    """What a fit leaves behind for inference. The field names are part of the stored format."""

    rows: int
    parameters: float  # the trace of the hat matrix: the rank, or less under a penalty
    penalized: bool
    residual_norm: Floats  # for each target, the root of the residual sum of squares
    total_norm: Floats  # the same around the mean, or around zero if there is no intercept
    covariance_root: Floats  # of the basis's coefficients, for unit variance; no columns if not valid
    constant: Bools  # for each term
    collinear: Bools

    @classmethod
    def gather(cls, data: Data, factor: Factor, model: Estimate, rss: Floats) -> "Statistics":
        rows, penalized = len(data.X), bool(model.penalty_rows.size)
        parameters = model.root.shape[1] - float(np.square(model.penalty_rows).sum())
        spread = data.targets
        if factor.basis.intercept:
            spread = spread - spread[:, :1]
            spread -= (spread @ data.weights / data.weights.sum())[:, None]
        root = model.root[:, :0] if penalized or factor.rank == rows else model.root
        residual, total = np.sqrt([rss, np.square(spread) @ data.weights]) * data.units
        return cls(rows, parameters, penalized, residual, total, root.copy(), *_find_dependent(factor))

    @property
    def dof(self) -> float:
        return self.rows - self.parameters

    @property
    def obstacle(self) -> str | None:
        """Why there are no standard errors or bands, if there are none."""
        if self.penalized:
            return "a penalty biases the estimates"
        return "the model has as many free coefficients as there are rows" if self.dof <= 0 else None

    def half_widths(self, basis: Basis, X: Any, of_observation: bool, level: float) -> Floats:
        """Of the band around the mean, or around a new observation of weight 1: [row, target]."""
        if self.obstacle:
            raise ValueError(f"this model has no valid bands, because {self.obstacle}")
        variances = np.full(len(X), float(of_observation))
        for rows, terms in basis.blocks(X):
            variances[rows] += lengths(self.covariance_root.T @ terms[0]) ** 2
        # The data say nothing of what a constant column does at another value.
        for column in basis.columns[self.constant[basis.intercept :] & (basis.powers == 0)]:
            value = basis.nodes[column, 0]
            variances[np.abs(X[:, column] - value) > _SAME_VALUE * abs(value)] = np.nan
        return critical_t(level, self.dof) * np.sqrt(variances / self.dof)[:, None] * self.residual_norm

    def summarize(
        self,
        basis: Basis,
        names: Sequence[str],
        coefficients: Floats,
        target: int,
        level: float,
        notes: list[str],
    ) -> Summary:
        """The table for one target. `coefficients` are the reported ones, in the order of the basis."""
        terms = ["intercept"] * basis.intercept + [
            names[column] + (f"^{power + 1}" if power else "")
            for column, power in zip(basis.columns.tolist(), basis.powers.tolist(), strict=True)
        ]
        order = [*range(basis.intercept), *basis.places[basis.places >= 0]]
        residual, total = float(self.residual_norm[target]), float(self.total_norm[target])
        deviation = residual / self.dof**0.5 if self.dof > _LEAST_DOF else np.nan

        errors = np.full(basis.size, np.nan)
        if self.obstacle:
            notes.append(f"No standard errors, p-values or intervals: {self.obstacle}.")
        else:
            root = basis.to_reported.apply(extend(self.covariance_root.T))[0]
            errors = deviation * np.hypot.reduce(root, axis=0, initial=0.0)
            errors[self.constant | self.collinear] = np.nan
        constant = [terms[i] for i in order if self.constant[i]]
        collinear = [terms[i] for i in order if self.collinear[i]]
        if basis.size > self.rows:
            notes.append(
                "There are more coefficients than rows, so the data cannot tell their effects apart."
            )
        if constant:
            notes.append(f"Constant, so without an effect of their own: {_listed(constant)}.")
        if collinear:
            notes.append(f"Collinear, so the data cannot tell their effects apart: {_listed(collinear)}.")
        return Summary(
            names=[terms[i] for i in order],
            estimates=coefficients[order],
            stderr=errors[order],
            rows=self.rows,
            dof=self.dof,
            rss=residual * residual,
            residual_sd=deviation,
            r_squared=1.0 - (residual / total) ** 2 if total > 0.0 else np.nan,
            level=level,
            collinear=collinear,
            notes=notes,
        )
