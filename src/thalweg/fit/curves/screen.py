"""Many fitted curves, as a table."""

import functools
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from thalweg.fit.curves import judge
from thalweg.fit.curves.design import Design
from thalweg.fit.curves.model import Model
from thalweg.fit.curves.result import CurveFit, explain, restored_model, stored_model
from thalweg.numerics.jit import Bools, Floats, Ints

_ARRAYS = ("values", "errors", "is_free", "covariances", "outliers", "aic", "dof")


@dataclass(frozen=True, eq=False, repr=False)
class CurveFits:
    """What `fit_curves` returns. `fits[k]` is curve k as a `CurveFit`, with its bands and summary.

    Attributes
    ----------
    table
        A dict of columns, ready for a data frame: each parameter, its "NAME_stderr", "verdict",
        "rss", "r_squared", "aic", "points" and "outliers" (a count).
    outliers
        True for each flagged point, in the shape of the data.
    """

    model: Model
    values: Floats
    errors: Floats
    is_free: Bools
    covariances: Floats
    outliers: Bools
    aic: Floats
    dof: Ints
    outcomes: Any
    sigma_is_absolute: bool
    sigma: float

    @functools.cached_property
    def table(self) -> dict[str, Any]:
        names, outcomes = self.model.parameters, self.outcomes
        with np.errstate(all="ignore"):
            r_squared = 1.0 - outcomes["rss"] / outcomes["tss"]
        statistics = {
            "verdict": np.array(judge.VERDICTS)[outcomes["verdict"]],
            "rss": outcomes["rss"],
            "r_squared": r_squared,
            "aic": self.aic,
            "points": outcomes["points"],
            "outliers": np.count_nonzero(self.outliers, axis=1),
        }
        if self.model.origin:
            statistics["origin"] = np.full(len(self), self.model.origin)
        columns = dict(zip(names, self.values.T, strict=True))
        columns |= {f"{name}_stderr": errors for name, errors in zip(names, self.errors.T, strict=True)}
        return columns | {
            f"fit_{key}" if key in columns else key: values for key, values in statistics.items()
        }

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, k: int) -> CurveFit:
        return self.curve(k)

    def curve(self, k: int, design: Design | None = None) -> CurveFit:
        """Curve k. Given the `design` that it alone was fitted on, it can make profile intervals."""
        outcome = dict(zip(judge.OUTCOME.names or (), self.outcomes[k].item(), strict=True))
        return CurveFit(
            self.model,
            self.values[k],
            self.errors[k],
            self.is_free,
            self.covariances[k],
            self.outliers[k].nonzero()[0],
            explain(outcome, self.model),
            aic=float(self.aic[k]),
            dof=int(self.dof[k]),
            sigma_is_absolute=self.sigma_is_absolute,
            sigma=self.sigma,
            _source=(design, outcome["value"]) if design else None,
            **{name: outcome[name] for name in ("rss", "tss", "variance", "points", "starts", "agreeing")},
        )

    def predict(self, x: Any) -> Floats:
        """Every curve at `x`, one to a row."""
        return np.array([self[k].predict(x) for k in range(len(self))])

    def __repr__(self) -> str:
        counts = Counter(self.outcomes["verdict"].tolist())
        tally = ", ".join(f"{counts[code]:,} {judge.VERDICTS[code]}" for code in sorted(counts))
        return f"{len(self):,} curve{'s' * (len(self) != 1)}: {tally}"

    def _stored(self) -> dict[str, Any]:
        outcomes = {name: np.ascontiguousarray(self.outcomes[name]) for name in judge.OUTCOME.names or ()}
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        return (
            stored_model(self.model)
            | arrays
            | {"outcomes": outcomes, "sigma_is_absolute": self.sigma_is_absolute, "sigma": self.sigma}
        )

    @classmethod
    def _from_stored(cls, stored: dict[str, Any]) -> Self:
        model, count = restored_model(stored), len(stored["values"])
        size = len(model.parameters)
        if stored["values"].shape != (count, size) or stored["covariances"].shape != (count, size, size):
            raise ValueError("the stored curves do not have the parameters of their model")
        outcomes = np.zeros(count, judge.OUTCOME)
        for name, values in stored["outcomes"].items():
            outcomes[name] = values
        return cls(
            model,
            outcomes=outcomes,
            **{name: stored[name] for name in (*_ARRAYS, "sigma_is_absolute", "sigma")},
        )
