"""The built-in models: each is a formula and a rule for where its nonlinear parameters may start."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from thalweg.numerics.jit import Floats


@dataclass(frozen=True)
class Builtin:
    """`starts` gives candidate values from x alone; the parameters that it leaves out enter linearly."""

    formula: str
    parameters: tuple[str, ...]
    starts: Callable[[Floats], dict[str, Any]]
    # Fitted by their logarithms, which suits their errors too.
    positive: tuple[str, ...] = ()
    # The parameter that the x values must surround.
    location: str | None = None
    # Its steepness there, on the scale in which the location is fitted.
    slope: str | None = None
    # Where one curve can be written two ways, the way in which the first of these is the smaller.
    ordered: tuple[str, ...] = ()
    takes_negative_x: bool = True
    # The parameters whose meaning depends on where x is measured from.
    amplitudes: tuple[str, ...] = ()
    # How many starts a screen follows for each curve.
    tries: int = 1


def _grid(**axes: Any) -> dict[str, Floats]:
    """Every combination of two lists of values."""
    (first, outer), (second, inner) = axes.items()
    return {first: np.array(outer).repeat(len(inner)), second: np.concatenate([inner] * len(outer))}


def _across(low: float, high: float, count: int) -> Floats:
    return low + (high - low) / count * np.arange(0.5, count)


def _doses(x: Floats, count: int) -> Floats:
    """Evenly spaced on a log scale over the positive x."""
    highest = float(x.max()) or 1.0
    return np.exp(
        _across(math.log(x.min() or x.min(where=x > 0.0, initial=highest)), math.log(highest), count)
    )


def _span(x: Floats) -> float:
    return float(x.max() - x.min()) or 1.0


def _rates(x: Floats, count: int) -> Floats:
    """From a tenth of a decay over the whole range to one between the first two x."""
    offsets = x - x.min()
    nearest = offsets.min(where=offsets > 0.0, initial=_span(x))
    return np.exp(_across(np.log(0.1 / _span(x)), np.log(3.0 / nearest), count))


def _rate_pairs(x: Floats) -> dict[str, Floats]:
    slow, fast = np.triu_indices(14, 1)
    return {"rate1": _rates(x, 14)[fast], "rate2": _rates(x, 14)[slow]}


def _peaks(x: Floats) -> dict[str, Floats]:
    counts = (4, 8, 16, 32, 64, 128)
    return {
        "center": np.concatenate([_across(x.min(), x.max(), count) for count in counts]),
        "width": np.repeat(_span(x) / np.array(counts), counts),
    }


BUILTINS = {
    "dose-response": Builtin(
        "bottom + (top - bottom) / (1 + exp(hill * (log(ec50) - log(x))))",
        ("bottom", "top", "ec50", "hill"),
        lambda x: _grid(hill=(1.3, -1.3), ec50=_doses(x, 16)),
        positive=("ec50",),
        location="ec50",
        slope="hill",
        ordered=("bottom", "top"),
        takes_negative_x=False,
    ),
    "michaelis-menten": Builtin(
        "vmax * x / (km + x)",
        ("vmax", "km"),
        lambda x: {"km": _doses(x, 8)},
        positive=("km",),
        location="km",
        takes_negative_x=False,
    ),
    "logistic": Builtin(
        "top / (1 + exp(-rate * (x - midpoint)))",
        ("top", "rate", "midpoint"),
        lambda x: _grid(rate=np.array([4, 16, -4, -16]) / _span(x), midpoint=_across(x.min(), x.max(), 8)),
        location="midpoint",
    ),
    "exponential": Builtin(
        "amplitude * exp(-rate * x) + offset",
        ("amplitude", "rate", "offset"),
        lambda x: {"rate": np.concatenate((_rates(x, 11), np.array([-0.2, -0.7, -2, -6, -18]) / _span(x)))},
        amplitudes=("amplitude",),
    ),
    "biexponential": Builtin(
        "amplitude1 * exp(-rate1 * x) + amplitude2 * exp(-rate2 * x) + offset",
        ("amplitude1", "rate1", "amplitude2", "rate2", "offset"),
        _rate_pairs,
        amplitudes=("amplitude1", "amplitude2"),
        tries=3,
    ),
    "gaussian": Builtin(
        "amplitude * exp(-0.5 * ((x - center) / width)^2) + offset",
        ("amplitude", "center", "width", "offset"),
        _peaks,
        positive=("width",),
        location="center",
        tries=3,
    ),
    "power": Builtin(
        "amplitude * exp(exponent * log(x))",
        ("amplitude", "exponent"),
        lambda x: {"exponent": np.array([-4, -2, -1, -0.3, 0.3, 1, 2, 4])},
        takes_negative_x=False,
    ),
}


def builtin_name(text: str) -> str | None:
    """The built-in that `text` names, in either letter case and with - or _; None for anything else."""
    name = text.strip().lower().replace("_", "-")
    return name if name in BUILTINS else None
