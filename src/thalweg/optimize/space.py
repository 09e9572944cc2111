"""From the caller's `x0` and `bounds`, in any accepted spelling, to three vectors and the names."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thalweg.numerics.arguments import one_of
from thalweg.numerics.jit import Floats

# A bound beyond this is a way of writing "none", and the width of such a box would overflow.
_LARGEST_BOUND = 1e300


@dataclass(frozen=True)
class Space:
    """The parameters. `by_name` says that the caller gave a dict, and so gets dicts back."""

    x0: Floats | None
    lower: Floats
    upper: Floats
    names: tuple[str, ...] | None
    by_name: bool

    def label(self, index: int) -> str:
        """How a message refers to one parameter."""
        return self.names[index] if self.names else f"x[{index}]"

    def present(self, x: Floats) -> Any:
        """A copy of `x` in the form that the caller used."""
        return dict(zip(self.names or (), x.tolist(), strict=True)) if self.by_name else x.copy()


def read_space(
    x0: Any, bounds: Any, names: Sequence[str] | None = None, *, needs_start: bool = True
) -> Space:
    """Check and convert `x0` and `bounds`. `names`, a formula's, give the order of unnamed values."""
    if x0 is None and bounds is None:
        raise ValueError("give x0 (a starting point), bounds, or both")
    keyed = [given for given in (x0, bounds) if isinstance(given, Mapping)]
    if keyed:
        names = names or list(keyed[0])
        x0 = _in_order("x0", x0, names, default=None)
        bounds = _in_order("bounds", bounds, names, default=(None, None))
    start = None if x0 is None else _read_start(x0)
    lower, upper = _read_bounds(bounds, None if start is None else start.size)
    if names is not None and len(names) != lower.size:
        raise ValueError(
            f"{'bounds' if start is None else 'x0'} has {lower.size} entries "
            f"for the {len(names)} parameters {', '.join(map(str, names))}"
        )
    space = Space(start, lower, upper, None if names is None else tuple(names), bool(keyed))
    _check_ordered(space)
    if needs_start:
        _check_start(space)
    return space


def given_parameters(x0: Any, bounds: Any) -> Collection[str] | int:
    """The names that the caller gave values for or, if the values have none, their number."""
    keyed = [name for given in (x0, bounds) if isinstance(given, Mapping) for name in given]
    return keyed or read_space(x0, bounds).lower.size


def _in_order(argument: str, given: Any, names: Sequence[str], default: Any) -> Any:
    if not isinstance(given, Mapping):
        return given
    known = dict.fromkeys(names)
    for name in given:
        one_of(f"parameter in {argument}:", name, known)
    missing = [name for name in names if name not in given]
    if missing and default is None:
        raise ValueError(f"{argument} has no value for {', '.join(missing)}")
    return [given.get(name, default) for name in names]


def _as_floats(argument: str, given: Any, expected: str) -> Floats:
    try:
        array = np.asarray(given)
        if array.dtype.kind in "biufO":
            return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        pass
    raise TypeError(f"{argument} must be {expected}, not {given!r:.80}")


def _read_start(x0: Any) -> Floats:
    start = np.atleast_1d(_as_floats("x0", x0, "a sequence or dict of real numbers"))
    if start.ndim != 1 or start.size == 0:
        raise ValueError(f"x0 must hold one number for each parameter, but has shape {start.shape}")
    return start


def _read_bounds(bounds: Any, count: int | None) -> tuple[Floats, Floats]:
    if bounds is None:
        return np.full(count or 0, -np.inf), np.full(count or 0, np.inf)
    if hasattr(bounds, "lb") and hasattr(bounds, "ub"):
        pairs = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub)).astype(np.float64)
        if len(pairs) == 1 and count:
            pairs = pairs.repeat(count, axis=0)
    else:
        pairs = _read_pairs(bounds)
    if count is not None and len(pairs) != count:
        raise ValueError(f"bounds has {len(pairs)} (low, high) pairs, but x0 has {count} parameters")
    pairs[np.abs(pairs) >= _LARGEST_BOUND] *= np.inf
    return pairs[:, 0].copy(), pairs[:, 1].copy()


def _read_pairs(bounds: Any) -> Floats:
    pairs = np.atleast_2d(_as_floats("bounds", bounds, "one (low, high) pair for each parameter"))
    two_lists = isinstance(bounds, tuple) and all(isinstance(side, list | np.ndarray) for side in bounds)
    if pairs.ndim == 2 and len(pairs) == 2 and (two_lists or pairs.shape[1] != 2):
        raise ValueError(
            "bounds looks like (lows, highs); give one (low, high) pair for each parameter instead: "
            "bounds=list(zip(lows, highs))"
        )
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"bounds must be one (low, high) pair for each parameter, not shape {pairs.shape}")
    if np.isnan(pairs).any():
        absent = np.equal(np.array(bounds, dtype=object), np.array(None)).reshape(pairs.shape)
        pairs = np.where(absent, [-np.inf, np.inf], pairs)
    return pairs


def _check_ordered(space: Space) -> None:
    lower, upper = space.lower, space.upper
    ordered = (lower <= upper) & (lower < np.inf) & (upper > -np.inf)
    if not ordered.all():
        i = int(ordered.argmin())
        raise ValueError(f"bounds for {space.label(i)} leave no room: ({lower[i]:g}, {upper[i]:g})")


def _check_start(space: Space) -> None:
    lower, upper, x0 = space.lower, space.upper, space.x0
    usable = np.isfinite(upper - lower) if x0 is None else np.isfinite(x0) & (lower <= x0) & (x0 <= upper)
    if usable.all():
        return
    i = int(usable.argmin())
    if x0 is None:
        raise ValueError(
            f"without x0, bounds must be finite and below 1e300, and those for {space.label(i)} are not"
        )
    fault = f"outside its bounds ({lower[i]:g}, {upper[i]:g})" if np.isfinite(x0[i]) else "not finite"
    raise ValueError(f"x0 for {space.label(i)} is {float(x0[i])!r}, which is {fault}")
