"""The caller's x, y, sigma and parameter settings, checked and converted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from thalweg.fit.curves.model import UNNAMED, Data, Model
from thalweg.numerics.arguments import one_of, real_number
from thalweg.numerics.jit import Floats
from thalweg.optimize.space import read_space

# In ranges of x.
_FAR_FROM_ZERO = 10.0


def as_floats(name: str, given: Any) -> Floats:
    """A contiguous float64 array, with NaN for None and for masked entries."""
    try:
        array = np.asarray(given)
        if array.dtype.kind in "biufO":
            array = array.astype(np.float64, order="C", copy=not array.flags.writeable)
            return np.where(given.mask, np.nan, array) if isinstance(given, np.ma.MaskedArray) else array
    except (TypeError, ValueError):
        pass
    raise TypeError(f"{name} must hold real numbers, not {given!r:.80}")


def column_names(x: Any) -> tuple[tuple[str, ...], bool]:
    """The names of the variables in `x`, and whether the caller chose them."""
    if isinstance(x, Mapping) or hasattr(x, "columns"):
        return tuple(map(str, x if isinstance(x, Mapping) else x.columns)), True
    if np.ndim(x) == 2 and min(np.shape(x)) > 1:
        return tuple(f"x{i + 1}" for i in range(len(x))), False
    return (UNNAMED,), False


def read_data(x: Any, variables: tuple[str, ...]) -> Data:
    """Each variable as a vector. A matrix has one row for each variable, as in SciPy."""
    names, is_named = column_names(x)
    if is_named:
        for name in variables:
            one_of("column", name, names)
        given = [x[name] for name in variables]
    else:
        matrix = as_floats("x", x)
        given = [matrix[names.index(name)] for name in variables] if len(names) > 1 else [matrix]
    data = {name: as_floats(name, values).reshape(-1) for name, values in zip(variables, given, strict=True)}
    if len({values.size for values in data.values()}) > 1:
        raise ValueError(f"the columns {', '.join(variables)} differ in length")
    return data


def read_sigma(sigma: Any, y: Floats) -> Floats:
    """One row of standard deviations for all curves, or one for each."""
    if sigma is None:
        return np.ones((1, y.shape[1]))
    given = as_floats("sigma", sigma)
    if given.shape not in ((), y.shape[1:], y.shape):
        raise ValueError(f"sigma has shape {given.shape}, but there must be one for each value of y")
    if (~(given > 0.0) & ~np.isnan(y)).any():
        raise ValueError("sigma must be positive wherever y has a value")
    return given if given.ndim == 2 else np.broadcast_to(given, (1, y.shape[1])).copy()


def read_settings(model: Model, p0: Any, bounds: Any, fixed: Any) -> tuple[Floats, Floats, Floats]:
    """The start (NaN where there is none) and the bounds, which are equal for a fixed parameter."""
    names = model.parameters
    start, lower, upper = (np.array([value] * len(names)) for value in (np.nan, -np.inf, np.inf))
    if bounds is not None:
        space = read_space(None, bounds, names, needs_start=False)
        lower, upper = space.lower, space.upper
    if not (fixed is None or isinstance(fixed, Mapping)):
        raise TypeError(f"fixed must be a dict of values by name, not {fixed!r:.80}")
    if not (p0 is None or isinstance(p0, Mapping)):
        values = as_floats("p0", p0).reshape(-1).tolist()
        if len(values) != len(names):
            raise ValueError(
                f"p0 has {len(values)} values for the {len(names)} parameters {', '.join(names)}"
            )
        p0 = dict(zip(names, values, strict=True))
    for argument, given in (("p0", p0), ("fixed", fixed)):
        for name, value in (given or {}).items():
            one_of(f"parameter in {argument}:", name, names)
            j = names.index(name)
            start[j] = real_number(
                f"{argument} for {name}", value, max(lower[j], -1e308), min(upper[j], 1e308)
            )
            if argument == "fixed":
                lower[j] = upper[j] = start[j]
    for name in model.rule.positive if model.rule else ():
        j = names.index(name)
        if start[j] <= 0.0 or upper[j] <= 0.0:
            raise ValueError(f"{name} must be positive")
        lower[j] = max(lower[j], 0.0)
    return np.where(lower == upper, lower, start), lower, upper


def read_origin(model: Model, x: Floats, origin: Any, bounds: Any, fixed: Any) -> float:
    """Where an exponential's amplitudes apply. At 0 they would overflow for x such as years."""
    amplitudes = model.rule.amplitudes if model.rule else ()
    if origin is not None:
        if not amplitudes:
            raise ValueError("origin is only for the models 'exponential' and 'biexponential'")
        return real_number("origin", origin, -1e308, 1e308)
    # Another origin would change the meaning of a bound or a fixed value on an amplitude.
    is_by_name = bounds is None or isinstance(bounds, Mapping)
    is_free = is_by_name and {*(bounds or ()), *(fixed or ())}.isdisjoint(amplitudes)
    x = x[np.isfinite(x)]
    if amplitudes and is_free and x.size and np.abs(x).min() > _FAR_FROM_ZERO * np.ptp(x):
        return float(x.min())
    return 0.0
