"""Where the header and the data begin, judged from a table's first rows."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from thalweg.tables.options import Options
from thalweg.tables.spelling import kind_of, plural

Row = list[str]

SAMPLE_ROWS = 300
ROW_NAMES = "row"

_PREFIXED_UNIT = "[pnuµμmcdkMG]?(?:m|g|s|l|L|M|mol|V|A|W|J|Pa|Hz|Da|N|U|eV|cal|bar)"
_UNIT = re.compile(
    rf"[(\[].*[)\]]|.*[/%°²³^].*|{_PREFIXED_UNIT}[23]?"
    r"|(?i:units?|h|hrs?|hours?|min|sec|days?|y(ea)?rs?|ppm|ppb|a\.?u\.?|od|rfu|rpm|deg ?[cf]?|mmhg|usd|eur|lbs?)"
)
_HEADS_LABELS = re.compile(
    r"(?i)(.*[ _])?(name|id|compound|drug|sample|gene|probe|well|row|group|treatment|condition|subject|label"
    r"|country|region|conc|concentration|dose|time)s?([ _/(].*)?"
)


@dataclass(frozen=True)
class Layout:
    """The header cells (blank where there is none), and the index of the first row of data."""

    headers: Row
    start: int
    numeric: frozenset[int]
    notes: list[str]


def is_comment(row: Row) -> bool:
    """Whether a row is a remark such as `# run 4`; #N/A, #12 and #ff0000 are values."""
    return bool(row) and re.match(r"#(\s|#|$)", row[0]) is not None


def find_layout(rows: list[Row], options: Options, name: str) -> Layout:
    """Tell titles, the header and a row of units from the data. The cells are stripped."""
    first = options.skip_rows or 0
    filled = [i for i in range(first, len(rows)) if any(rows[i])]
    content = [i for i in filled if not is_comment(rows[i])]
    if not content:
        raise ValueError(f"{name} holds no table" + (f" below row {first}" if first else ": it is empty"))
    # Titles are at the top, so the later rows show what the data looks like.
    body = [rows[i] for i in content[len(content) // 2 :]]
    width = Counter(map(len, body)).most_common(1)[0][0]
    sample = _Sample(rows, body, width, options.missing)

    top = filled[0] if options.skip_rows is not None else sample.top(content)
    header: int | None = top
    if options.header is False or (options.header is None and not sample.is_header(top, content)):
        header = None
    cells = [] if header is None else rows[header]
    if header is None and options.header is None and (legend := sample.commented_header(top)):
        header, cells = top - 1, legend
    elif is_comment(cells) and cells[0] != "#":
        cells = [cells[0].lstrip("# "), *cells[1:]]

    notes = ["no header" if header is None else f"header in row {header + 1}"]
    if skipped := sum(any(row) for row in rows[: top if header is None else header]):
        notes.append(f"{plural(skipped, 'row')} above the table skipped")
    start = top if header is None else header + 1
    if header is not None and start < len(rows) and sample.is_units(start):
        start += 1
        notes.append(f"row {start} skipped as units")
    if header is not None and len(cells) == width - 1 and _has_row_names(body):
        cells = [ROW_NAMES, *cells]
        notes.append(f'the first column has no header and is named "{ROW_NAMES}"')
    return Layout(cells + [""] * (width - len(cells)), start, sample.numeric, notes)


class _Sample:
    """The first rows, and which columns of the data hold numbers."""

    def __init__(self, rows: list[Row], body: list[Row], width: int, missing: Iterable[str]) -> None:
        self.rows, self.width, self.missing = rows, width, missing
        self.body = [row for row in body if len(row) >= width][-40:]
        kinds = [[kind_of(row[j], missing) for row in self.body] for j in range(width)]
        self.numeric = frozenset(
            j for j, seen in enumerate(kinds) if seen.count("n") >= max(1, seen.count("w"))
        )
        self.used = sum(any(row[j] for row in self.body) for j in range(width))

    def count(self, i: int, kind: str) -> int:
        """How many cells of this kind a row has in the columns of numbers."""
        # R leaves out the first header cell.
        row = [""] * (len(self.rows[i]) == self.width - 1 > 0) + self.rows[i]
        return sum(kind_of(row[j], self.missing) == kind for j in self.numeric if j < len(row))

    def filled(self, i: int) -> int:
        return sum(map(bool, self.rows[i]))

    def spans(self, i: int) -> bool:
        """Whether a row is as wide as the table, give or take a corner cell."""
        corner = not self.rows[i][0] or len(self.rows[i]) == self.width - 1
        return self.filled(i) + corner >= self.used or self.filled(i) > max(2, self.used / 2)

    def top(self, content: list[int]) -> int:
        """The table's first row, be it a header or data."""
        if not self.numeric:
            return next((i for i in content if self.spans(i) and self.filled(i) > 1), content[0])
        best = None
        for i, following in itertools.pairwise([*content, None]):
            assert i is not None
            words, numbers = self.count(i, "w"), self.count(i, "n")
            apart = following is not None and following > i + 1 and self.count(following, "w") > 0
            if numbers and not words and len(self.rows[i]) >= self.width - 1 and not apart:
                if best is not None or self.spans(i) or len(self.rows[i]) == self.width:
                    return i if best is None else best
            elif self.spans(i) and (best is None or self.replaces(i, best)):
                best = i
        return content[0] if best is None else best

    def replaces(self, lower: int, upper: int) -> bool:
        """Whether the lower of two rows is the header. If in doubt it is data, where its words are errors."""
        words = self.count(lower, "w")
        if not words or self.is_units(lower):
            return False
        if self.filled(lower) > self.filled(upper) and not self.count(lower, "n"):
            return bool(self.rows[lower][0]) and (words > 1 or (self.filled(upper) == 1 and self.width == 2))
        parted = not all(map(any, self.rows[upper:lower]))
        return words >= self.count(upper, "w") and (parted or (words > 1 and not self.count(lower, "n")))

    def is_units(self, i: int) -> bool:
        row = self.rows[i]
        words = [row[j] for j in self.numeric if j < len(row) and kind_of(row[j], self.missing) == "w"]
        if not words or self.count(i, "n") or is_comment(row):
            return False
        if len(words) == 1:
            # One word could be a slip in the first row of data, so nothing else may be in its row.
            others = sum(kind_of(cell, self.missing) != "-" for cell in row) - 1
            return bool(_UNIT.fullmatch(words[0])) and (not others or words[0][0] in "([")
        return 2 * sum(bool(_UNIT.fullmatch(word)) for word in words) > len(words)

    def is_header(self, i: int, content: list[int]) -> bool:
        row = self.rows[i]
        if not self.numeric or self.count(i, "w") or (len(row) == self.width - 1 and len(content) > 1):
            return True
        if not self.count(i, "n"):
            return all(row) and len(set(row)) == len(row)
        return len(row) == self.width and self.are_numeric_headers(
            row, [r for r in self.body if r is not row]
        )

    def are_numeric_headers(self, row: Row, below: list[Row]) -> bool:
        """Whether numbers head their columns, as doses, years or wavelengths do."""
        labels = [j for j in range(self.width) if j not in self.numeric and any(r[j] for r in below)]
        if not below or any(
            row[j] == other[j] != "" for j in labels for other in self.rows if other[j:] and other is not row
        ):
            return False
        if any(
            _HEADS_LABELS.fullmatch(row[j]) and _shape(row[j]) != "a9"
            for j in labels
            if row[j][-1:].isalpha() or row[j][-1:] == ")"
        ):
            return True
        columns = [j for j in sorted(self.numeric) if row[j]]
        values = [_value(row[j]) for j in columns]
        steps = [b - a for a, b in itertools.pairwise(values)]
        if not steps or not (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
            return False
        unlike = sum(_stands_out(row[j], [r[j] for r in below]) for j in columns) > len(columns) / 2
        if not row[0] and all(other[0] for other in below):
            return unlike or len(steps) > 1 or 0 in labels
        if not labels:
            return unlike and values[0] in (0, 1) and set(steps) == {1}  # as pandas numbers its columns
        if any(re.search(r"\d", row[j]) and _shape(row[j]) in {_shape(r[j]) for r in below} for j in labels):
            return False
        return unlike or len(steps) >= 4

    def commented_header(self, top: int) -> Row:
        """The names in a comment just above the data, where NumPy and gnuplot put them."""
        if not top or not is_comment(row := self.rows[top - 1]):
            return []
        cells = row[1:] if row[0] == "#" and len(row) > self.width else [row[0].lstrip("# "), *row[1:]]
        return cells if len(cells) == self.width and all(cells) else []


def _has_row_names(body: list[Row]) -> bool:
    """Whether the cell that a short header lacks is the first, and not an empty or unnamed last one."""
    firsts = [row[0] for row in body]
    return (
        all(firsts)
        and len(set(firsts)) == len(firsts)
        and any(row[-1] for row in body)
        and not any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in firsts)
    )


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell))


def _value(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def _stands_out(cell: str, column: Row) -> bool:
    """Whether a number is written unlike those below it, or lies far from them."""
    values = [value for value in map(_value, column) if math.isfinite(value)]
    if len(values) < 2:
        return False
    if cell.isdigit() and not any(other.lstrip("-").isdigit() for other in column):
        return True
    low, high = min(values), max(values)
    return not low - 3 * (high - low) <= _value(cell) <= high + 3 * (high - low)
