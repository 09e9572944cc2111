"""A unit written in the cells of a column, as in 5 mg, 12% or $3."""

import re
from collections import Counter
from typing import NamedTuple

import polars as pl

from thalweg.tables.spelling import UNIT

# Any word will do after a space. Without one, it must be a unit, and no single letter but h: 5A is a well.
_WITH_UNIT = re.compile(
    r"[-(]?([$€£]?) ?-?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?\)?"
    rf"(?:\s?([%$€£]|°[CF]?|h|(?<=\s)[^\W\d][^\s\d]{{0,9}}|(?=\D\D)(?:{UNIT})))?"
)
_JUDGED_CELLS = 20
_STRAY_SHARE = 0.1


class Measured(NamedTuple):
    """The cells without their `unit`. Those that are `odd` never had it."""

    cells: pl.Series
    unit: str
    odd: pl.Series


def split_unit(cells: pl.Series) -> Measured | None:
    """Take off the unit that all cells share, or that most do if the others look like slips."""
    present = cells.drop_nulls()
    found = map(_WITH_UNIT.fullmatch, present.filter(present != "0").head(_JUDGED_CELLS))
    units = Counter(match.groups("") for match in found if match and any(match.groups()))
    if not units:
        return None
    before, after = units.most_common(1)[0][0]
    pattern = rf"^([-(]?){pl.escape_regex(before)} ?(.*?[0-9.,)])\s?{pl.escape_regex(after)}$"
    # Zero is the same in any unit.
    odd = (~cells.str.contains(pattern) & (cells != "0")).fill_null(False)
    if odd.any():
        # A word that recurs, such as placebo beside 5 mg and 10 mg, makes them all labels.
        words = (~cells.filter(odd).str.contains(r"^\W{0,2}[0-9]")).sum()
        known = before or re.fullmatch(f"[$€£]|{UNIT}", after)
        if not known or 2 * odd.sum() > len(present) or words > max(1, _STRAY_SHARE * len(present)):
            return None
    return Measured(cells.str.replace(pattern, "${1}${2}"), before + after, odd)
