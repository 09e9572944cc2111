"""One fitted curve: its estimates, their uncertainty, its predictions and its verdict."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from thalweg.fit.curves import judge
from thalweg.fit.curves.curve import predict
from thalweg.fit.curves.design import Design
from thalweg.fit.curves.inputs import as_floats, column_names, read_data
from thalweg.fit.curves.model import Model, read_model
from thalweg.fit.curves.profile import profile_limit
from thalweg.fit.summary import Summary, critical_t
from thalweg.numerics.arguments import one_of
from thalweg.numerics.jit import Bools, Floats, Ints

_REASONS = {
    (judge.OK, judge.NO_CAUSE): "converged, with every parameter determined",
    (judge.OK, judge.STEEP): "the step is placed, but the x are too far apart to determine {}",
    (judge.UNIDENTIFIABLE, judge.UNTESTED): "the fit is close, but on too few points to rule out chance",
    (judge.FAILED, judge.OVERFLOW): "{} is too large or small to compute with; subtract an origin from x",
    (judge.FLAT, judge.NO_CAUSE): "the curve fits no better than a constant",
    (judge.OUT_OF_RANGE, judge.NO_CAUSE): "{} lies outside the range of x, so it is an extrapolation",
    (judge.AT_BOUND, judge.NO_CAUSE): "{} lies on its bound",
    (
        judge.UNIDENTIFIABLE,
        judge.REDUNDANT,
    ): "the data do not determine {}: others can make up for any change in it",
    (judge.UNIDENTIFIABLE, judge.IMPRECISE): "the 95% interval of {} reaches beyond a factor of 3",
    (judge.UNIDENTIFIABLE, judge.OUTLIER): "an outlier decides {}; drop it, or use a robust loss",
    (judge.FAILED, judge.FEW_POINTS): "there are too few points for the parameters",
    (judge.FAILED, judge.NOT_FINITE): "the model was not finite at every point from any start",
    (
        judge.FAILED,
        judge.NOT_CONVERGED,
    ): "the fit did not converge; a parameter may be running off to infinity",
}
_ARRAYS = ("values", "errors", "is_free", "covariance", "outliers")
_NUMBERS = (
    "rss",
    "tss",
    "variance",
    "aic",
    "points",
    "dof",
    "starts",
    "agreeing",
    "sigma_is_absolute",
    "sigma",
)


def explain(outcome: Any, model: Model) -> str:
    """The verdict with its reason."""
    reason = _REASONS[outcome["verdict"], outcome["cause"]].format(model.parameters[outcome["culprit"]])
    return f"{judge.VERDICTS[outcome['verdict']]}: {reason}"


@dataclass(eq=False, repr=False)
class CurveFit:
    """What `fit_curve` returns.

    Attributes
    ----------
    params, stderr
        Dicts by name. An error is infinite if the data do not determine the parameter, and 0 if it is fixed.
    verdict, message
        "ok", "flat", "out-of-range", "unidentifiable", "at-bound" or "failed"; and that with its reason.
    success
        Whether the verdict is "ok".
    rss, r_squared, aic, points, dof
        The weighted residual sum of squares, and what follows from it.
    covariance, correlation
        Matrices in the order of `params`.
    outliers
        The indices of the flagged points. They are still in the fit.
    starts, agreeing
        How many starts were followed down, and how many of them reached this fit.
    """

    model: Model
    values: Floats
    errors: Floats
    is_free: Bools
    covariance: Floats
    outliers: Ints
    message: str
    rss: float
    tss: float
    variance: float
    aic: float
    points: int
    dof: int
    starts: int
    agreeing: int
    sigma_is_absolute: bool
    # What all the points had, and so a new one too; NaN if they differed.
    sigma: float
    # The data and the loss that was reached, for profile intervals. They are not saved.
    _source: tuple[Design, float] | None = field(default=None)

    @property
    def params(self) -> dict[str, float]:
        return dict(zip(self.model.parameters, self.values.tolist(), strict=True))

    @property
    def stderr(self) -> dict[str, float]:
        return dict(zip(self.model.parameters, self.errors.tolist(), strict=True))

    @property
    def origin(self) -> float:
        """The x at which an exponential's amplitude applies."""
        return self.model.origin

    @property
    def verdict(self) -> str:
        return self.message.partition(":")[0]

    @property
    def success(self) -> bool:
        return self.verdict == "ok"

    @property
    def r_squared(self) -> float:
        return 1.0 - self.rss / self.tss if self.tss else math.nan

    @property
    def correlation(self) -> Floats:
        errors = np.where((self.errors > 0.0) & (self.errors < np.inf), self.errors, np.nan)
        return self.covariance / errors / errors[:, None]

    @property
    def feature_names_in_(self) -> tuple[str, ...]:
        """The columns that `predict` needs."""
        return self.model.variables

    def _critical_t(self, level: float) -> float:
        return critical_t(level, math.inf if self.sigma_is_absolute else self.dof)

    def intervals(self, level: float = 0.95, method: str = "wald") -> dict[str, tuple[float, float]]:
        """Confidence intervals by name: from the standard errors, or with "profile" by refitting.

        A parameter that must be positive, such as `ec50`, has its interval made on a log scale.
        """
        one_of("method", method, ("wald", "profile"))
        t, is_log = self._critical_t(level), self.model.is_log
        with np.errstate(all="ignore"):
            centres = np.where(is_log, np.log(self.values), self.values)
            widths = t * np.where(is_log, self.errors / self.values, self.errors)
            limits = np.array((centres - widths, centres + widths))
            if method == "profile":
                self._profile(limits, centres, widths, t)
            limits = np.where(self.is_free, np.where(is_log, np.exp(limits), limits), self.values)
        return dict(zip(self.model.parameters, map(tuple, limits.T.tolist()), strict=True))

    def _profile(self, limits: Floats, centres: Floats, widths: Floats, t: float) -> None:
        if self._source is None:
            raise ValueError("profile intervals need the data, which only a fresh result of fit_curve holds")
        design, loss = self._source
        threshold = loss + t * t * (1.0 if self.sigma_is_absolute else self.variance)
        for j in (widths > 0.0).nonzero()[0].tolist():
            step = min(widths[j], abs(centres[j]) or 1.0) if widths[j] == np.inf else widths[j]
            limits[:, j] = [profile_limit(design, centres, j, side * step, threshold) for side in (-1, 1)]

    @np.errstate(all="ignore")
    def predict(self, x: Any, interval: str | None = None, level: float = 0.95, sigma: Any = None) -> Any:
        """The curve at `x`; with an `interval`, the tuple (curve, lower, upper).

        A "confidence" band is for the curve itself, and a "prediction" band for a new measurement,
        whose `sigma` must be given if those of the fit differed.
        """
        if interval is not None:
            one_of("interval", interval, ("confidence", "prediction"))
        if interval == "prediction" and sigma is None and math.isnan(self.sigma):
            raise ValueError(
                "a weighted fit has a prediction band only for a given sigma; use a confidence band"
            )
        variables, size = self.model.variables, self.values.size
        is_named = column_names(x)[1]
        if not is_named:
            x = as_floats("x", x)
            # A table has a column for each variable, and SciPy's matrix a row.
            by_column = x.T if self.model.text and x.ndim == 2 and x.shape[1] == len(variables) else x
            if len(variables) > 1 and np.shape(by_column)[:1] != (len(variables),):
                raise ValueError(f"x must hold the columns {', '.join(variables)}")
            shape = by_column.shape[1:] if by_column is not x or len(variables) > 1 else x.shape
            x = dict(zip(variables, by_column.reshape(len(variables), -1), strict=True))
        curve, _keep = self.model.new_curve(
            read_data(x, variables), np.full(size, -np.inf), np.full(size, np.inf)
        )
        curve.parameters[:] = self.values
        predict(curve, interval is not None)
        centre = curve.predicted.copy() if is_named else curve.predicted.reshape(shape).copy()
        if interval is None:
            return centre
        variance = ((self.covariance @ curve.jacobian) * curve.jacobian).sum(axis=0).clip(0.0)
        if interval == "prediction":
            variance += as_floats("sigma", self.sigma if sigma is None else sigma).reshape(-1) ** 2 * (
                1.0 if self.sigma_is_absolute else self.variance
            )
        width = self._critical_t(level) * np.sqrt(variance).reshape(centre.shape)
        return centre, centre - width, centre + width

    def summary(self, level: float = 0.95, method: str = "wald") -> Summary:
        """The table of estimates with the verdict. `str()` prints it, and `to_dict()` is ready for JSON."""
        notes = [f"AIC {self.aic:.6g}; {self.agreeing} of {self.starts} starts reached this fit"]
        if self.outliers.size:
            notes.append(
                f"{self.outliers.size} outlier{'s' * (self.outliers.size > 1)} flagged, and kept in the fit"
            )
        if self.model.origin:
            notes.append(
                f"x is measured from {self.model.origin:.15g}, so that is where each amplitude applies"
            )
        limits = np.array(list(self.intervals(level, method).values())).T
        return Summary(
            self.model.parameters,
            self.values,
            np.where(self.is_free, self.errors, np.nan),
            self.points,
            math.inf if self.sigma_is_absolute else self.dof,
            self.rss,
            math.nan if self.sigma_is_absolute else math.sqrt(self.variance),
            self.r_squared,
            level,
            notes=[*notes, self.message],
            limits=np.where(self.is_free, limits, np.nan),
        )

    def __repr__(self) -> str:
        return str(self.summary()) if self.dof > 0 else self.message

    def _stored(self) -> dict[str, Any]:
        return stored_model(self.model) | {
            name: getattr(self, name) for name in (*_ARRAYS, *_NUMBERS, "message")
        }

    @classmethod
    def _from_stored(cls, stored: dict[str, Any]) -> Self:
        fit = cls(restored_model(stored), **{name: stored[name] for name in (*_ARRAYS, *_NUMBERS, "message")})
        size = len(fit.model.parameters)
        if {fit.values.shape, fit.errors.shape, fit.is_free.shape} != {(size,)} or fit.covariance.shape != (
            size,
            size,
        ):
            raise ValueError("the stored curve does not have the parameters of its model")
        return fit


def stored_model(model: Model) -> dict[str, Any]:
    """What identifies a model in a file."""
    if model.text is None:
        raise TypeError(
            "a fit of a Python function cannot be saved, as a file holds no code; write it as a formula"
        )
    return {"model": model.text, "variables": list(model.variables), "origin": model.origin}


def restored_model(stored: dict[str, Any]) -> Model:
    """The inverse of `stored_model`."""
    return read_model(str(stored["model"]), tuple(stored["variables"]), is_named=True).measured_from(
        stored["origin"]
    )
