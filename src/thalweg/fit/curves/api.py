"""`fit_curve` and `fit_curves`."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from thalweg.fit.curves.design import Design
from thalweg.fit.curves.inputs import (
    as_floats,
    column_names,
    read_data,
    read_origin,
    read_settings,
    read_sigma,
)
from thalweg.fit.curves.loop import Fits
from thalweg.fit.curves.losses import SQUARED, read_loss
from thalweg.fit.curves.model import read_model
from thalweg.fit.curves.result import CurveFit
from thalweg.fit.curves.review import review
from thalweg.fit.curves.screen import CurveFits
from thalweg.fit.curves.solve import apply_loss, solve
from thalweg.numerics.arguments import one_of, positive_number, whole_number
from thalweg.numerics.jit import Floats, Ints


@np.errstate(all="ignore")
def fit_curve(
    model: str | Callable[..., Any],
    x: Any,
    y: Any,
    p0: Mapping[str, float] | Sequence[float] | None = None,
    *,
    bounds: Any = None,
    fixed: Mapping[str, float] | None = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    loss: str = "squared",
    loss_scale: float | None = None,
    origin: float | None = None,
    seed: int | None = None,
) -> CurveFit:
    """Fit a nonlinear model to one curve, with or without starting values.

    Parameters
    ----------
    model
        "dose-response", "michaelis-menten", "logistic", "exponential", "biexponential", "gaussian"
        or "power"; a formula, in which the names that are not columns are parameters; or a Python
        or njit function `model(x, *parameters)`.
    x
        An array, which a formula calls x, or a dict or data frame of named columns.
    y
        The measurements. Points at which x or y is NaN are left out.
    p0
        Starting values: a dict of some or all, or a sequence of all in the order of first mention.
        Without them, or if they lead to no sound fit, a start is searched for.
    bounds
        A dict of (low, high) by name, or one pair for each parameter.
    fixed
        Values by name for parameters that are not fitted.
    sigma, absolute_sigma
        The standard deviation of each y. Only their ratios matter, unless they are absolute.
    loss, loss_scale
        "squared", or the robust "huber", "soft_l1" or "cauchy". The residual at which a robust loss
        sets in follows the data unless it is given.
    origin
        The x at which the amplitudes of "exponential" and "biexponential" apply: 0, or by default the
        first x if that is far from 0, as years are.
    seed
        For the search for a start, which is repeatable without one too.

    Examples
    --------
    >>> import thalweg as tw
    >>> fit = tw.fit_curve("vmax * x / (km + x)", [1, 2, 4, 8, 16], [3.3, 5.1, 6.6, 8.0, 8.9])
    >>> fit.verdict, round(fit.params["km"], 1)
    ('ok', 2.0)
    """
    curve = as_floats("y", y)
    if curve.ndim != 1 and curve.size != len(np.atleast_1d(curve)):
        raise ValueError(f"y must be one curve, but has shape {curve.shape}; fit_curves takes many")
    design, start, kept = _read_design(
        model, x, curve.reshape(1, -1), p0, bounds, fixed, sigma, absolute_sigma, origin
    )
    code, scale = _read_loss(loss, loss_scale)
    points = int(np.count_nonzero(np.isfinite(design.y)))
    if points <= design.free:
        raise ValueError(
            f"{points} usable point{'s' * (points != 1)} cannot determine {design.free} parameters "
            f"({', '.join(design.model.parameters)}) and their errors; give more points, or fix a parameter"
        )
    fits = solve(design, start, _read_seed(seed), in_detail=True)
    design, fits = apply_loss(design, fits, code, scale)
    review(design, fits)
    return _results(design, fits, kept, curve.size).curve(0, design)


@np.errstate(all="ignore")
def fit_curves(
    model: str | Callable[..., Any],
    x: Any,
    Y: Any,
    p0: Mapping[str, float] | Sequence[float] | None = None,
    *,
    bounds: Any = None,
    fixed: Mapping[str, float] | None = None,
    shared: Sequence[str] = (),
    sigma: Any = None,
    absolute_sigma: bool = False,
    loss: str = "squared",
    loss_scale: float | None = None,
    origin: float | None = None,
    seed: int | None = None,
    workers: int = 1,
) -> CurveFits:
    """Fit one model to every row of `Y`, at the same `x`. The arguments are those of `fit_curve`, and:

    Parameters
    ----------
    Y
        One curve to a row, with NaN for a missing well. A curve that cannot be fitted gets a
        verdict that says so, and has no effect on the others.
    shared
        Names of parameters that have one value for all the curves.
    workers
        Threads to use. The results do not depend on it.

    Examples
    --------
    >>> import thalweg as tw
    >>> fits = tw.fit_curves("power", [1, 2, 3, 4], [[2, 8.1, 17.9, 32], [5, 5.1, 4.9, 5]])
    >>> fits.table["verdict"].tolist(), fits.table["exponent"].round(1).tolist()
    (['ok', 'flat'], [2.0, -0.0])
    """
    curves = as_floats("Y", Y)
    if curves.ndim != 2:
        raise ValueError(f"Y must have one curve to a row, but has shape {curves.shape}")
    design, start, kept = _read_design(model, x, curves, p0, bounds, fixed, sigma, absolute_sigma, origin)
    design = dataclasses.replace(design, workers=whole_number("workers", workers, 1))
    code, scale = _read_loss(loss, loss_scale)
    names = design.model.parameters
    for name in (shared := [shared] if isinstance(shared, str) else shared):
        one_of("parameter in shared:", name, names)
    common = (np.isin(names, shared) & (design.lower < design.upper)).nonzero()[0]
    if kept.size <= design.free - common.size:
        raise ValueError(
            f"{kept.size} points cannot determine {design.free - common.size} parameters and their errors"
        )
    fits = solve(design, start, _read_seed(seed), in_detail=code != SQUARED)
    design, fits = apply_loss(design, fits, code, scale)
    if not common.size:
        review(design, fits)
        return _results(design, fits, kept, curves.shape[1])
    from thalweg.fit.curves.shared import share

    fits, dof = share(design, fits, common, start)
    return dataclasses.replace(_results(design, fits, kept, curves.shape[1]), dof=np.full(len(curves), dof))


def _read_seed(seed: Any) -> int:
    return 0 if seed is None else whole_number("seed", seed, 0)


def _read_loss(loss: Any, scale: Any) -> tuple[int, float | None]:
    return read_loss(loss), None if scale is None else positive_number("loss_scale", scale)


def _read_design(
    given: Any,
    x: Any,
    y: Floats,
    p0: Any,
    bounds: Any,
    fixed: Any,
    sigma: Any,
    absolute_sigma: bool,
    origin: Any,
) -> tuple[Design, Floats, Ints]:
    """The design on the points whose x is known, the start, and the indices of those points."""
    model = read_model(given, *column_names(x), p0)
    data = read_data(x, model.variables)
    columns = np.array(list(data.values()))
    if columns.shape[1] != y.shape[1]:
        raise ValueError(f"x has {columns.shape[1]} values, but a curve of y has {y.shape[1]}")
    if model.rule and not model.rule.takes_negative_x and (columns < 0.0).any():
        raise ValueError(f"{model.text} needs x of zero or more: give concentrations, not their logarithms")
    start, lower, upper = read_settings(model, p0, bounds, fixed)
    if origin is not None or (model.rule and model.rule.amplitudes):
        model = model.measured_from(read_origin(model, columns[0], origin, bounds, fixed))
    design = Design(model, data, y, read_sigma(sigma, y), lower, upper, bool(absolute_sigma))
    kept = np.isfinite(columns).all(axis=0).nonzero()[0]
    return design if kept.size == y.shape[1] else design.at_points(kept), start, kept


def _results(design: Design, fits: Fits, kept: Ints, points: int) -> CurveFits:
    """From the loop's coordinates and points back to the caller's."""
    values, outcomes, outliers = design.parameters(fits.coordinates), fits.outcomes, fits.outliers
    if kept.size < points:
        outliers = np.zeros((len(values), points), np.bool_)
        outliers[:, kept] = fits.outliers
    counts, errors, covariances = outcomes["points"], fits.errors, fits.covariances
    for j in design.model.logs:
        errors[:, j] *= values[:, j]
        covariances[:, j] *= values[:, j, None]
        covariances[:, :, j] *= values[:, j, None]
    # Minus twice the log-likelihood of normal errors, whose variance counts as a parameter if it is fitted.
    if design.sigma_is_absolute:
        aic = outcomes["rss"] + counts * np.log(2.0 * np.pi) + 2.0 * design.free
    else:
        aic = counts * (np.log(2.0 * np.pi * outcomes["rss"] / counts) + 1.0) + 2.0 * (design.free + 1)
    sigma = float(design.sigma.flat[0]) if design.sigma.size else 1.0
    sigma = sigma if (design.sigma == sigma).all() else np.nan
    if sigma != 1.0:
        aic += 2.0 * np.where(np.isfinite(design.y) & (design.sigma < np.inf), np.log(design.sigma), 0.0).sum(
            axis=1
        )
    is_free, dof = design.lower < design.upper, counts.astype(np.int64) - design.free
    return CurveFits(
        design.model,
        values,
        errors,
        is_free,
        covariances,
        outliers,
        aic,
        dof,
        outcomes,
        design.sigma_is_absolute,
        sigma,
    )
