"""The coefficient table of a fitted model, for people and for programs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from thalweg.numerics.arguments import real_number
from thalweg.numerics.jit import Floats


def critical_t(level: float, dof: float) -> float:
    """How many standard errors each side of an interval spans."""
    if not 0.0 < real_number("level", level) < 1.0:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    return -float(stdtrit(dof, (1.0 - level) / 2))


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """Estimates and their uncertainty. `str()` prints the table, and `to_dict()` is ready for JSON.

    Whatever is not valid is NaN here, None in `to_dict()` and absent from the table.

    Attributes
    ----------
    names, estimates, stderr, t, p, lower, upper
        One entry for each coefficient. `p` is two-sided, and the interval has probability `level`.
    rows, dof
        The number of rows, and what the coefficients leave of it.
    rss, residual_sd, r_squared
        The weighted residual sum of squares, the root of `rss / dof`, and the share of variance explained.
    collinear
        The names of the coefficients that the data cannot tell apart.
    notes
        Sentences printed under the table.
    """

    names: Sequence[str]
    estimates: Floats
    stderr: Floats
    rows: int
    dof: float
    rss: float
    residual_sd: float
    r_squared: float
    level: float = 0.95
    collinear: Sequence[str] = ()
    notes: Sequence[str] = ()
    # The rows `lower` and `upper`, where they are not simply a multiple of the error on each side.
    limits: Floats | None = None

    def __post_init__(self) -> None:
        critical_t(self.level, self.dof)

    @property
    def t(self) -> Floats:
        # An exact fit leaves nothing to test against.
        return self.estimates / np.where(self.stderr > 0.0, self.stderr, np.nan)

    @property
    def p(self) -> Floats:
        return 2 * np.asarray(stdtr(self.dof, -np.abs(self.t)), np.float64)

    def _limit(self, side: int) -> Floats:
        if self.limits is not None:
            return self.limits[side]
        return self.estimates + (2 * side - 1) * critical_t(self.level, self.dof) * self.stderr

    @property
    def lower(self) -> Floats:
        return self._limit(0)

    @property
    def upper(self) -> Floats:
        return self._limit(1)

    def to_dict(self) -> dict[str, Any]:
        """Plain numbers, text and None, with one entry of "coefficients" for each row of the table."""
        keys = ("estimate", "stderr", "t", "p", "lower", "upper")
        table = zip(
            self.names, self.estimates, self.stderr, self.t, self.p, self.lower, self.upper, strict=True
        )
        return {
            "coefficients": [
                {"name": name, **dict(zip(keys, map(_finite, row), strict=True))} for name, *row in table
            ],
            "level": float(self.level),
            "rows": self.rows,
            **{key: _finite(getattr(self, key)) for key in ("dof", "rss", "residual_sd", "r_squared")},
            "collinear": list(self.collinear),
            "notes": list(self.notes),
        }

    def _table(self) -> list[str]:
        percent = f"{100 * self.level:g}%"
        width = max(map(len, self.names))
        columns = [[name.ljust(width) for name in ("", *self.names)]]
        for title, values, style in (
            ("estimate", self.estimates, ".6g"),
            ("std. error", self.stderr, ".4g"),
            ("t", self.t, ".4g"),
            ("p", self.p, ".3g"),
            (f"lower {percent}", self.lower, ".6g"),
            (f"upper {percent}", self.upper, ".6g"),
        ):
            if not np.isnan(values).all():
                cells = [title, *("" if math.isnan(value) else format(value, style) for value in values)]
                width = max(map(len, cells))
                columns.append([cell.rjust(width) for cell in cells])
        return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]

    def __repr__(self) -> str:
        facts = [f"{self.rows} row{'s' * (self.rows != 1)}"]
        if math.isfinite(self.r_squared):
            facts.append(f"R² {self.r_squared:.6g}")
        if math.isfinite(self.residual_sd):
            facts.append(
                f"residual error {self.residual_sd:.4g} on {round(self.dof, 2):.12g} degrees of freedom"
            )
        return "\n".join([*self._table(), "", ", ".join(facts), *self.notes])
