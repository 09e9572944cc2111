"""Flags that hold a list, such as x=1,y=2 or x=0:5,y=0:."""

import re
from collections.abc import Callable
from typing import Any


def read_entries(flag: str, given: list[str] | None, convert: Callable[[str], Any]) -> Any:
    """A dict from "a=1,b=2", a list from "1,2", and None from nothing."""
    if not given:
        return None
    entries = [entry.rpartition("=") for entry in ",".join(given).split(",") if entry.strip()]
    names = [name.strip() for name, _, _ in entries]
    if any(names) and not all(names):
        raise ValueError(
            f"{flag} needs a name for every value or for none (and a point, not a comma, in decimals)"
        )
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise ValueError(f"{flag} gives {repeated[0]} twice")
    try:
        values = [convert(text.strip()) for _, _, text in entries]
    except ValueError as error:
        raise ValueError(f"{flag}: {error}") from None
    return dict(zip(names, values, strict=True)) if any(names) else values


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None


def interval(text: str) -> tuple[float | None, ...]:
    sides = re.split(r":|\.\.", text)
    if len(sides) != 2:
        raise ValueError(f"{text!r} is not LOW:HIGH, as in x=-5:5")
    return tuple(number(side) if side.strip() else None for side in sides)
