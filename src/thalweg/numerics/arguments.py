"""Checks of what a caller passed, with errors that name the argument."""

import difflib
import math
import numbers
from collections.abc import Collection


def one_of(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a `value` that is not among `choices`, suggesting the nearest."""
    if isinstance(value, str) and value in choices:
        return
    nearest = difflib.get_close_matches(str(value).lower(), choices, n=1, cutoff=0.5)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else "."
    raise ValueError(f"unknown {name} {value!r}{hint} Choose from: {', '.join(choices) or '(none)'}")


def whole_number(name: str, value: object, least: int) -> int:
    """`value` as an int. A float such as 1e6 is accepted."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not least <= float(value) < math.inf or value != math.floor(value):
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(math.floor(value))  # noqa: RUF046 (NumPy's floor is a float)


def real_number(name: str, value: object, least: float = -math.inf, most: float = math.inf) -> float:
    """`value` as a float in [least, most]."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not least <= float(value) <= most:
        raise ValueError(f"{name} must be between {least:g} and {most:g}, not {value!r}")
    return float(value)


def flag(name: str, value: object) -> bool:
    """`value` as a bool. NumPy's is accepted."""
    if not (isinstance(value, bool) or getattr(value, "dtype", None) == "bool"):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def positive_number(name: str, value: object) -> float:
    """`value` as a finite float above zero."""
    number = real_number(name, value)
    if not 0.0 < number < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {value!r}")
    return number
