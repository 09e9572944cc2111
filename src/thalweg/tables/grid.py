"""A table's cells once its format is out of the way, and the removal of rows that are not data."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from thalweg.tables.layout import Layout
from thalweg.tables.spelling import REMARK, kind_of, plural, quoted

_TOTAL = re.compile(
    r"(?i)((grand|overall|column|sub)[ -]?)?(total[se]?|sum|summe|suma|somme|gesamt|overall"
    r"|means?|averages?|avg|mittelwert|moyenne|median)\.? ?(\(.*\))? ?:?"
)
# The other statistics are left out only beside a total or a mean.
_SUMMARY = re.compile(
    rf"{_TOTAL.pattern}|(min(imum)?|max(imum)?|range|count|n|var(iance)?|%? ?(cv|rsd) ?%?|s\.?d|s\.?e(\.?m)?"
    r"|st(an)?d?(ard)?\.? ?(dev(iation)?|err(or)?)?)\.? ?(\(.*\))? ?:?"
)
_FOOTER_ROWS = 20


@dataclass(frozen=True)
class Grid:
    """Columns by position: numbers where that is already settled, and otherwise text as written."""

    headers: list[str]
    cells: pl.DataFrame
    # The file's own number for each row.
    rows: pl.Series
    notes: list[str]
    # The decimal mark to take where no number shows which it is.
    decimal: str = "."
    # Whether that mark might group thousands after all. In a comma-separated file a point does not.
    may_group: bool = True
    # Whether the format declares each column's type, so that text stays text.
    typed: bool = False
    # Gives the same grid with the numbers as written.
    reread: Callable[[], "Grid"] | None = None


def numbered(first: int, count: int) -> pl.Series:
    """Row numbers from `first` on."""
    return pl.int_range(first, first + count, dtype=pl.UInt32, eager=True)


def blank_rows(columns: list[pl.Series], height: int, blank: str = r"\s") -> pl.Series:
    """A mask of the rows in which `columns` hold nothing but the characters of `blank`."""
    mask = pl.repeat(True, height, eager=True)
    # Numbers are the quickest to check, and one full column settles it.
    for column in sorted(columns, key=lambda column: column.dtype == pl.String):
        if not mask.any():
            break
        is_text = column.dtype == pl.String
        mask &= ~column.str.contains(f"[^{blank}]").fill_null(False) if is_text else column.is_null()
    return mask


def data_grid(cells: pl.DataFrame, layout: Layout, notes: list[str], decimal: str = ".") -> Grid:
    """The `cells` below a header, without blank rows, remarks, and the totals and notes at the end."""
    columns, height = cells.get_columns(), cells.height
    rows, notes = numbered(layout.start + 1, height), notes + layout.notes
    blank = blank_rows(columns, height)
    keep = ~blank
    if columns[0].dtype == pl.String and (bare := blank_rows(columns[1:], height, r"\s=_*-")).any():
        remarks = bare & columns[0].str.contains(rf"^\s*(?:{REMARK})$").fill_null(False)
        if remarks.any():
            keep &= ~remarks
            notes.append(f"{plural(int(remarks.sum()), 'comment row')} skipped")
    if len(columns) == 1 and keep.any():
        # Here a blank line between values is a missing value.
        keep |= blank & (rows < rows.filter(keep)[-1])
    if not keep.all():
        cells, rows = cells.filter(keep), rows.filter(keep)
    grid = Grid(layout.headers, cells, rows, notes, decimal)
    return _without_totals(_without_footnotes(grid)) if len(columns) > 1 else grid


def _cut(grid: Grid, end: int, note: str) -> Grid:
    return replace(grid, cells=grid.cells.head(end), rows=grid.rows.head(end), notes=[*grid.notes, note])


def _without_footnotes(grid: Grid) -> Grid:
    """Footnotes have only a first cell, and a blank row sets them apart."""
    height, end = grid.cells.height, None
    for i in range(height - 1, max(0, height - _FOOTER_ROWS), -1):
        first, *rest = grid.cells.row(i)
        if not _is_words(first) or any(cell not in (None, "") for cell in rest):
            break
        if grid.rows[i] > grid.rows[i - 1] + 1:
            end = i
    return grid if end is None else _cut(grid, end, f"{plural(height - end, 'row')} below the table skipped")


def _without_totals(grid: Grid) -> Grid:
    """Last rows such as Total, Mean and SD are left out only if the arithmetic bears one of them out."""
    cells, first = grid.cells, grid.cells.height
    while first > max(2, cells.height - _FOOTER_ROWS) and _SUMMARY.fullmatch(_label(cells.row(first - 1))):
        first -= 1
    # The first of them may still be data, such as a sample called N.
    for end in range(first, cells.height):
        summaries = cells.slice(end).rows()
        if any(_TOTAL.fullmatch(_label(row)) and _summarizes(row, cells.head(end)) for row in summaries):
            places = [f"row {grid.rows[i]} ({quoted(_label(row))})" for i, row in enumerate(summaries, end)]
            return _cut(grid, end, f"{', '.join(places)} skipped")
    if _ends_in_bare_sums(cells):
        return _cut(grid, cells.height - 1, f"row {grid.rows[-1]} skipped as the sum of the others")
    return grid


def _ends_in_bare_sums(cells: pl.DataFrame) -> bool:
    """Whether the last row alone lacks its first cell, and holds the sums of the others."""
    if cells.height < 4 or (last := cells.row(-1))[0] not in (None, "") or _label(last):
        return False
    above = cells.head(-1)
    return not blank_rows([above.to_series()], above.height).any() and _summarizes(last, above)


def _is_words(cell: object) -> bool:
    return isinstance(cell, str) and kind_of(cell.strip()) == "w"


def _label(row: tuple[object, ...]) -> str:
    return next((str(cell).strip() for cell in row if _is_words(cell)), "")


def _summarizes(row: tuple[object, ...], above: pl.DataFrame) -> bool:
    """Whether most of a row's numbers are the sums or means of their columns, to the digits shown."""
    label, verdicts = _label(row), []
    for cell, column in zip(row, above, strict=True):
        if column.dtype == pl.String:
            if label and (column == label).any():
                return False
            column = column.str.strip_chars().str.replace(",", ".", literal=True)
        written = re.fullmatch(r"-?\d+(?:[.,](\d+))?", str(cell).strip())
        values = column.cast(pl.Float64, strict=False).drop_nulls()
        if written and len(values):
            value, total = float(written[0].replace(",", ".")), float(values.sum())
            slack = 0.51 * 10.0 ** -len((written[1] or "").rstrip("0")) + 1e-6 * abs(value)
            is_sum = abs(value - total) <= slack
            if label:
                verdicts.append(is_sum or abs(value - total / len(values)) <= slack)
            else:  # with no label to go by, it must be a sum that is unlikely by chance
                verdicts.append(is_sum and (values != 0).sum() > 2)
    return any(verdicts) and 2 * sum(verdicts) >= len(verdicts)
