"""Curves from a long table, where each row belongs to a group and groups may differ in x."""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from thalweg.fit.curves.api import fit_curves
from thalweg.fit.curves.inputs import read_origin
from thalweg.fit.curves.model import Data, read_model
from thalweg.fit.curves.screen import CurveFits
from thalweg.numerics.jit import Floats, Ints

# The most wells, present or not, in the common layout that shared parameters need.
_MOST_WELLS = 200_000_000


def _members(groups: Ints, columns: Floats) -> list[Ints]:
    """The rows of each group, in order of x."""
    order = np.lexsort((*columns, groups))
    return np.split(order, np.cumsum(np.bincount(groups))[:-1])


def _common_layout(columns: Floats, members: list[Ints]) -> tuple[Floats, Ints]:
    """Every x as often as any group has it, and each group's row at each; -1 where it has none."""
    _, first, kinds = np.unique(
        np.nan_to_num(columns, nan=np.inf), axis=1, return_index=True, return_inverse=True
    )
    places: dict[tuple[int, int], int] = {}
    wells: list[list[int]] = []
    for rows in members:
        seen: defaultdict[int, int] = defaultdict(int)
        wells.append([])
        for kind in kinds[rows].tolist():
            wells[-1].append(places.setdefault((kind, seen[kind]), len(places)))
            seen[kind] += 1
    if len(places) * len(members) > _MOST_WELLS:
        raise ValueError("there are too many groups with different x for them to share parameters")
    layout = np.full((len(members), len(places)), -1)
    for k, rows in enumerate(members):
        layout[k, wells[k]] = rows
    return columns[:, first[[kind for kind, _ in places]]], layout


def fit_groups(
    model: str, data: Data, y: Floats, groups: Ints, sigma: Floats | None, **options: Any
) -> CurveFits:
    """Fit the rows of each group, numbered from 0. The result's `outliers` follow each group's sorted x."""
    columns = np.array(list(data.values()))
    members = _members(groups, columns)
    chosen = read_model(model, tuple(data), is_named=True)
    least = len(chosen.parameters) + 1
    if chosen.rule and chosen.rule.amplitudes:
        options["origin"] = read_origin(chosen, columns[0], None, options.get("bounds"), options.get("fixed"))
    batches: list[tuple[list[int], Floats, Ints]] = []
    if options.get("shared"):
        batches.append((list(range(len(members))), *_common_layout(columns, members)))
    else:
        # Groups with the same x share one call. A short one is padded, to be reported and not refused.
        is_known = np.isfinite(columns).all(axis=0)
        members = [rows[is_known[rows]] for rows in members]
        alike = defaultdict(list)
        for k, rows in enumerate(members):
            alike[columns[:, rows].tobytes()].append(k)
        for same in alike.values():
            layout, padding = np.array([members[k] for k in same]), max(least - members[same[0]].size, 0)
            x = np.pad(columns[:, layout[0]], ((0, 0), (0, padding)), constant_values=1.0)
            batches.append((same, x, np.pad(layout, ((0, 0), (0, padding)), constant_values=-1)))
    parts = [
        fit_curves(
            model,
            dict(zip(data, x, strict=True)),
            np.where(layout < 0, np.nan, y[layout]),
            sigma=None if sigma is None else sigma[layout],
            **options,
        )
        for _, x, layout in batches
    ]
    order = np.argsort(np.concatenate([same for same, _, _ in batches]))
    width = max(x.shape[1] for _, x, _ in batches)
    parts = [
        dataclasses.replace(
            part, outliers=np.pad(part.outliers, ((0, 0), (0, width - part.outliers.shape[1])))
        )
        for part in parts
    ]
    by_curve = ("values", "errors", "covariances", "outliers", "aic", "dof", "outcomes")
    joined: Any = {name: np.concatenate([getattr(part, name) for part in parts])[order] for name in by_curve}
    return dataclasses.replace(parts[0], **joined, sigma=1.0 if sigma is None else np.nan)


@dataclass(frozen=True)
class GroupedCurves:
    """Fits that predict by group. Row k of `keys` holds curve k's number in each of the columns `by`."""

    fits: CurveFits
    by: list[str]
    keys: Ints

    @property
    def feature_names_in_(self) -> list[str]:
        return [*self.by, *self.fits.model.variables]

    def predict(self, X: Any, interval: str | None = None, level: float = 0.95) -> Any:
        """Each row by its own group's curve; NaN for a combination of labels that was not fitted."""
        keys = np.column_stack([np.asarray(X[name], np.int64) for name in self.by])
        data = {name: np.asarray(X[name], np.float64) for name in self.fits.model.variables}
        curves = {key: k for k, key in enumerate(map(tuple, self.keys.tolist()))}
        present, groups = np.unique(keys, axis=0, return_inverse=True)
        answer = np.full((3 if interval else 1, len(keys)), np.nan)
        for key, rows in zip(
            map(tuple, present.tolist()), _members(groups, np.empty((0, len(keys)))), strict=True
        ):
            if key in curves:
                answer[:, rows] = self.fits[curves[key]].predict(
                    {name: x[rows] for name, x in data.items()}, interval, level
                )
        return tuple(answer) if interval else answer[0]

    def _stored(self) -> dict[str, Any]:
        return {"fits": self.fits, "by": self.by, "keys": self.keys}

    @classmethod
    def _from_stored(cls, stored: dict[str, Any]) -> Self:
        if stored["keys"].shape != (len(stored["fits"]), len(stored["by"])):
            raise ValueError("its groups are not those of its curves")
        return cls(stored["fits"], stored["by"], stored["keys"])
