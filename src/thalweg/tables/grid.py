"""A table's cells once its format is out of the way, and the removal of rows that are not data."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import polars as pl

from thalweg.tables.spelling import NUMBER_LIKE, plural, quoted

_SUMMARY = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median|sd|stdev|sem):?")
_FOOTER_ROWS = 20


@dataclass(frozen=True)
class Grid:
    """Columns by position: numbers where a format has settled that they are, and otherwise text as written."""

    headers: list[str]
    cells: pl.DataFrame
    # The file's own number for each row.
    rows: pl.Series
    notes: list[str]
    # The decimal mark that the format makes usual, if any.
    decimal: str | None = "."
    # Whether the format declares each column's type, so that text stays text.
    typed: bool = False
    # Gives `cells` again with the numbers as written.
    reread: Callable[[], "Grid"] | None = field(default=None, repr=False)


def numbered(first: int, count: int) -> pl.Series:
    """Row numbers from `first` on."""
    return pl.int_range(first, first + count, dtype=pl.UInt32, eager=True)


def blank_rows(columns: list[pl.Series], height: int) -> pl.Series:
    """A mask of the rows with nothing in any of `columns`."""
    blank = pl.repeat(True, height, eager=True)
    for column in sorted(columns, key=lambda column: column.dtype == pl.String):
        if not blank.any():
            break
        blank &= (
            (column.str.strip_chars() == "").fill_null(True)
            if column.dtype == pl.String
            else column.is_null()
        )
    return blank


def data_rows(grid: Grid) -> Grid:
    """Leave out blank rows, comments, ruled lines, and the totals and remarks below the table."""
    columns, height = grid.cells.get_columns(), grid.cells.height
    blank = blank_rows(columns, height)
    keep, notes = ~blank, list(grid.notes)
    if columns[0].dtype == pl.String and (len(columns) > 1 or grid.cells.height):
        alone = blank_rows(columns[1:], height)
        if alone.any():
            keep &= ~(alone & columns[0].str.contains(r"^\s*(#(\s|#)|[-=_*]{3,}\s*$)").fill_null(False))
    if all(column.dtype == pl.String for column in columns):
        ruled = columns[0].str.contains(r"^\s*[-=_*]{3,}\s*$").fill_null(False)
        for i in ruled.arg_true():
            keep[i] = keep[i] and any(re.search(r"\w", cell or "") for cell in grid.cells.row(i))
    if remarks := height - int(keep.sum()) - int(blank.sum()):
        notes.append(f"{plural(remarks, 'comment row')} skipped")
    # In a single column, a blank line between values is a missing value.
    if len(columns) == 1 and keep.any():
        index = numbered(0, height)
        keep |= blank & (index > keep.arg_true()[0]) & (index < keep.arg_true()[-1])
    cells, rows = (grid.cells, grid.rows) if keep.all() else (grid.cells.filter(keep), grid.rows.filter(keep))
    end = _end_of_data(cells, rows, notes)
    return replace(grid, cells=cells.head(end), rows=rows.head(end), notes=notes)


def _end_of_data(cells: pl.DataFrame, rows: pl.Series, notes: list[str]) -> int:
    end = cells.height
    if cells.width == 1 or pl.String not in cells.dtypes:
        return end
    # Remarks have only a first cell, and a blank row sets them apart.
    for i in range(end - 1, max(0, end - _FOOTER_ROWS), -1):
        first, *rest = cells.row(i)
        if not _is_words(first) or any(cell not in (None, "") for cell in rest):
            break
        if rows[i] > rows[i - 1] + 1:
            notes.append(f"{plural(end - i, 'row')} below the table skipped")
            end = i
            break
    summaries = end
    while summaries > max(2, end - _FOOTER_ROWS) and _summary_label(cells.row(summaries - 1)):
        summaries -= 1
    if any(_summarizes(cells.row(i), cells.head(summaries)) for i in range(summaries, end)):
        notes += [
            f"row {rows[i]} ({quoted(_summary_label(cells.row(i)))}) skipped" for i in range(summaries, end)
        ]
        return summaries
    return end


def _is_words(cell: object) -> bool:
    return isinstance(cell, str) and bool(cell.strip()) and not re.fullmatch(NUMBER_LIKE, cell.strip())


def _summary_label(row: tuple[object, ...]) -> str | None:
    label = next((str(cell).strip() for cell in row if _is_words(cell)), "")
    return label if _SUMMARY.fullmatch(label) else None


def _summarizes(row: tuple[object, ...], above: pl.DataFrame) -> bool:
    """Whether most of a row's numbers are the sums or means of their columns, to the digits shown."""
    verdicts = []
    for cell, column in zip(row, above.iter_columns(), strict=True):
        if column.dtype == pl.String:
            if (column == _summary_label(row)).any():
                return False
            column = column.str.strip_chars().str.replace(",", ".", literal=True)
        written = re.fullmatch(r"-?\d+(?:[.,](\d+))?", str(cell).strip())
        values = column.cast(pl.Float64, strict=False).drop_nulls()
        if written and len(values):
            value, total = float(written[0].replace(",", ".")), float(values.sum())
            slack = 0.51 * 10.0 ** -len(written[1] or "") + 1e-6 * abs(value)
            verdicts.append(min(abs(value - total), abs(value - total / len(values))) <= slack)
    return any(verdicts) and 2 * sum(verdicts) >= len(verdicts)
