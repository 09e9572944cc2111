"""Whether a first row of numbers heads its columns, as doses, years or wavelengths do, or is data."""

import itertools
import math
import re
from collections.abc import Collection

_SERIES_ROWS = 5
_HEADS_LABELS = re.compile(
    r"(?i)(.*[ _])?(name|id|compound|drug|sample|gene|probe|well|row|group|treatment|condition|subject|label"
    r"|country|region|conc|concentration|dose|time)s?( ?\(.*\)|/[^\W\d].*)?"
)


def are_numeric_headers(row: list[str], below: list[list[str]], numeric: Collection[int]) -> bool:
    """Judge `row` by the full rows `below` it, whose `numeric` columns hold numbers."""
    columns = list(zip(*below, strict=False))
    labels = [j for j, column in enumerate(columns) if j not in numeric and any(column)]
    if not below or any(_is_like_labels(row[j], columns[j]) for j in labels):
        return False
    if any(_HEADS_LABELS.fullmatch(row[j]) for j in labels):
        return True

    numbers = [j for j in sorted(numeric) if row[j]]
    values = [_value(row[j]) for j in numbers]
    if not _runs_in_order(values):
        return False
    unlike = 2 * sum(_stands_out(row[j], columns[j]) for j in numbers) > len(numbers)
    if not row[0] and all(columns[0]):  # an empty corner
        return unlike or len(values) > 2 or 0 in labels
    if labels:
        years = all(1900 <= value <= 2100 for value in values) and values[1] - values[0] in (1, 5, 10)
        # Order shows nothing if the other rows have it too, as growth curves do.
        ordered = sum(_runs_in_order([_value(other[j]) for j in numbers]) for other in below)
        return unlike or years or (len(values) > 4 and 2 * ordered <= len(below))
    if values == list(range(len(values))):  # as pandas names columns
        return unlike and not _begins_series(row, below)
    return unlike and len(values) > 4


def _runs_in_order(values: list[float]) -> bool:
    pairs = list(itertools.pairwise(values))
    return bool(pairs) and (all(a < b for a, b in pairs) or all(a > b for a, b in pairs))


def _begins_series(row: list[str], below: list[list[str]]) -> bool:
    """Whether the rows carry on smoothly from this one, as an exponential does from 0,1."""
    series = [list(map(_value, column)) for column in zip(row, *below[:_SERIES_ROWS], strict=True)]
    steps = [[abs(after - before) for before, after in itertools.pairwise(values)] for values in series]
    if len(below) < 3 or not _runs_in_order(series[0]) or steps[0][0] > 1.01 * steps[0][1]:
        return False
    return not any(first > 3 * max(rest) for first, *rest in steps)


def _is_like_labels(cell: str, column: tuple[str, ...]) -> bool:
    """Whether a label recurs below, or is a code of the same make, such as A1 above B2."""
    if re.search(r"\d", cell):
        return _make(cell) in map(_make, column)
    return bool(cell) and cell in column


def _make(cell: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell))


def _value(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def _stands_out(cell: str, column: tuple[str, ...]) -> bool:
    """Whether a number is whole above fractions, or lies far from those below it."""
    values = [value for value in map(_value, column) if math.isfinite(value)]
    if len(values) < 2:
        return False
    if cell.isdigit() and not any(other.lstrip("-").isdigit() for other in column):
        return True
    low, high = min(values), max(values)
    return not low - 3 * (high - low) <= _value(cell) <= high + 3 * (high - low)
