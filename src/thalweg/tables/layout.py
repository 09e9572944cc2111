"""Where the header and the data begin, judged from a table's first rows."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from thalweg.tables.numeric_headers import are_numeric_headers
from thalweg.tables.options import Options
from thalweg.tables.spelling import MISSING, REMARK, UNIT, kind_of, plural

Row = list[str]

SAMPLE_ROWS = 300
_JUDGED_CELLS = 10_000
_ROW_NAMES = "row"
_UNIT = re.compile(rf"[(\[].*[)\]]|1/.+|{UNIT}")


@dataclass(frozen=True)
class Layout:
    """The header cells (blank where there is none), the first row of data, and the columns of numbers."""

    headers: Row
    start: int
    numeric: frozenset[int]
    notes: list[str]
    # Whether the header was a cell short, as R writes it.
    row_names: bool = False


def is_remark(row: Row) -> bool:
    """Whether a row is a comment or a ruled line, and not data that begins with a dash or a hash."""
    if not row or not re.fullmatch(REMARK, row[0].strip()):
        return False
    return row[0].startswith("#") or not any(re.search(r"\w", cell) for cell in row[1:])


def find_layout(rows: list[Row], options: Options, name: str) -> Layout:
    """Tell titles, the header and a row of units from the data. The cells are stripped."""
    first = options.skip_rows or 0
    filled = [i for i in range(first, len(rows)) if any(rows[i])]
    content = [i for i in filled if not is_remark(rows[i])]
    if not content:
        raise ValueError(f"{name} holds no table" + (f" below row {first}" if first else ": it is empty"))
    sample = _Sample(rows, content, options.missing)
    top = sample.top() if options.skip_rows is None else filled[0]
    header = None if options.header is False else sample.header(top, options)

    notes = ["no header" if header is None else f"header in row {header + 1}"]
    if skipped := sum(map(any, rows[: top if header is None else header])):
        notes.append(f"{plural(skipped, 'row')} above the table skipped")
    if header is None:
        return Layout([""] * sample.width, top, sample.numeric, notes)

    below = [i for i in content if i > header]
    if below[1:] and sample.is_units(below[0]):
        notes.append(f"row {below.pop(0) + 1} skipped as units")
    cells = _uncommented(rows[header], sample.width)
    row_names = bool(below) and any(any(row[len(cells) :]) for row in sample.body)
    if row_names:
        if len(cells) != sample.width - 1 or not _has_row_names(sample.body):
            raise ValueError(
                f"{name}, row {header + 1} has {plural(len(cells), 'name')} for rows of {sample.width} "
                "cells; add the missing names or quote the cells, or give --separator or --skip-rows"
            )
        cells = [_ROW_NAMES, *cells]
        notes.append(f'the first column has no header and is named "{_ROW_NAMES}"')
    start = below[0] if below else header + 1
    return Layout(cells + [""] * (sample.width - len(cells)), start, sample.numeric, notes, row_names)


class _Sample:
    """The first rows, of which those in `content` are neither blank nor remarks."""

    def __init__(self, rows: list[Row], content: list[int], missing: Iterable[str]) -> None:
        self.rows, self.content, self.missing = rows, content, missing
        # Titles are at the top and footnotes hold no numbers, so these rows show what the data looks like.
        valued = [i for i in content if any(kind_of(cell) == "n" for cell in rows[i])] or content
        later = [rows[i] for i in valued[len(valued) // 2 :]]
        self.width = max(Counter(map(len, later)).items(), key=lambda item: item[::-1])[0]
        judged = min(20, 3 + _JUDGED_CELLS // self.width)
        self.body = [row for row in later if len(row) == self.width][:judged]
        columns = list(zip(*self.body, strict=True))
        kinds = ([kind_of(cell, missing) for cell in column] for column in columns)
        self.numeric = frozenset(j for j, of in enumerate(kinds) if of.count("n") >= max(1, of.count("w")))
        self.used = sum(map(any, columns))

    def top(self) -> int:
        """The table's first row, be it a header or data."""
        best = None
        for i in self.content:
            if not self.numeric and self._spans(i):
                return i
            if self._is_data(i) and not self._ends_preamble(i):
                return i if best is None else best
            if self._spans(i) and (best is None or self._replaces(i, best)):
                best = i
        return self.content[0] if best is None else best

    def header(self, top: int, options: Options) -> int | None:
        """The row of names: `top`, or a row just above it that would pass for a title, or None."""
        row = self.rows[top]
        words = self._cells(top, "w")
        # One word such as 1O beside numbers is a slip in the data, and no name.
        slip = len(words) == 1 and words[0][0].isdigit() and self._count(top, "n") and not options.header
        if not self.numeric or (words and not slip) or is_remark(row):
            return top
        if top and options.skip_rows is None and self._names_columns(self.rows[top - 1]):
            return top - 1
        if options.header or (len(row) == self.width - 1 and _has_row_names(self.body)):
            return top
        if not self._count(top, "n"):
            return top if MISSING.isdisjoint(row) else None
        below = [self.rows[i] for i in self.content if i > top and len(self.rows[i]) == self.width]
        return top if len(row) == self.width and are_numeric_headers(row, below, self.numeric) else None

    def is_units(self, i: int) -> bool:
        """Whether a row holds units where numbers belong."""
        row = self.rows[i]
        if len(row) > 1 and all(re.fullmatch("-?|:?---+:?", cell) for cell in row):
            return True
        words = self._cells(i, "w")
        if not words or self._count(i, "n"):
            return False
        if len(words) == 1 and words[0][0] not in "([":
            # One word could be a slip in the first row of data, so it must be alone.
            return bool(_UNIT.fullmatch(words[0])) and sum(kind_of(cell) != "-" for cell in row) == 1
        return 2 * sum(bool(_UNIT.fullmatch(word)) for word in words) >= len(words)

    def _cells(self, i: int, kind: str) -> Row:
        """A row's cells of one kind, in the columns of numbers."""
        row = self.rows[i]
        if self._lacks_corner(i):
            row = ["", *row]
        return [
            cell for j, cell in enumerate(row) if j in self.numeric and kind_of(cell, self.missing) == kind
        ]

    def _lacks_corner(self, i: int) -> bool:
        """Whether a row could be R's header, which has no cell above the row names."""
        if len(self.rows[i]) != self.width - 1:
            return False
        return self.width > 2 or (i + 1 in self.content and bool(self.numeric) and _has_row_names(self.body))

    def _count(self, i: int, kind: str) -> int:
        return len(self._cells(i, kind))

    def _filled(self, i: int) -> int:
        return sum(map(bool, self.rows[i]))

    def _spans(self, i: int) -> bool:
        """Whether a row is filled like a header, give or take a corner cell, and not like a title."""
        corner = not self.rows[i][0] or self._lacks_corner(i)
        return self._filled(i) + corner >= self.used or self._filled(i) > max(2, self.used / 2)

    def _is_data(self, i: int) -> bool:
        return len(self.rows[i]) >= self.width - 1 and self._count(i, "n") > 0 and not self._count(i, "w")

    def _ends_preamble(self, i: int) -> bool:
        """Whether a row such as `Count,5` or the title `Run 12` is followed by names, and then by data."""
        later = [j for j in self.content if j > i][:2]
        if len(later) < 2 or later[1] > later[0] + 1 or self._count(later[0], "n"):
            return False
        names = sum(word[0].isalpha() for word in self._cells(later[0], "w"))
        parted = later[0] > i + 1
        return self._spans(later[0]) and (names > 0 if parted else names > 1 and i == self.content[0])

    def _replaces(self, lower: int, upper: int) -> bool:
        """Whether the lower of two rows is the header. In doubt it is data, where its words are errors."""
        words = self._count(lower, "w")
        parted = not all(map(any, self.rows[upper:lower]))
        # Units keep to their header, so "days,count" is no such row if it is nearer to the data.
        if not words or (self.is_units(lower) and not (parted and lower + 1 in self.content)):
            return False
        if len(set(self._cells(lower, "w"))) == 1 < words and self._filled(upper) >= self._filled(lower):
            return False  # one word all along, such as ND
        if parted:
            return words >= self._count(upper, "w") or not self._count(lower, "n")
        if self._count(lower, "n"):
            return False
        misfit = len(self.rows[upper]) > self.width or self._filled(upper) < self._filled(lower) == self.width
        return words > 1 or (misfit and bool(self.rows[upper][0]))

    def _names_columns(self, row: Row) -> bool:
        """Whether a row is a header in a comment, as NumPy and gnuplot write it, or one with few names."""
        if is_remark(row):
            cells = _uncommented(row, self.width)
            return row[0].startswith("#") and len(cells) == self.width and all(cells)
        return sum(map(bool, row)) > 1 and all(kind_of(cell) != "n" for cell in row)


def _uncommented(row: Row, width: int) -> Row:
    if not is_remark(row) or row[0].lower().startswith("# of "):
        return row
    if row[0] == "#":
        return row[1:] if len(row) > width else row
    return [row[0].lstrip("# "), *row[1:]]


def _has_row_names(body: list[Row]) -> bool:
    """Whether the first cells could be R's row names: distinct, and words or whole numbers."""
    names = {row[0] for row in body if row[0] and not re.fullmatch(r"-?\d*[.,]\d+|-\d+", row[0])}
    return len(names) == len(body) and any(row[-1] for row in body)
