"""Splitting text into cells. Polars splits regular text; `csv` does the rest, and finds the row at fault."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from thalweg.tables.grid import blank_rows
from thalweg.tables.layout import Layout, Row, is_remark
from thalweg.tables.options import WHITESPACE
from thalweg.tables.source import Content, count_byte, for_polars
from thalweg.tables.spelling import kind_of, plural, quoted

_BATCH_CELLS = 2**20


def split_head(head: str, separator: str, name: str) -> tuple[list[Row], list[int]]:
    """The rows in a table's first lines, and how many lines come before each row and before the end."""
    reader = csv.reader(_trimmed(io.StringIO(head, newline="\n")), delimiter=separator, skipinitialspace=True)
    rows, lines = [], [0]
    try:
        for row in reader:
            rows.append(row)
            lines.append(reader.line_num)
    except csv.Error as error:
        raise _unsplittable(name, len(rows) + 1, error) from None
    return rows, lines


@dataclass(frozen=True)
class Records:
    """The rows of data in a file's UTF-8 text, which begin after `skipped` lines, at the byte `offset`."""

    data: Content
    skipped: int
    offset: int
    separator: str
    layout: Layout
    name: str

    def as_text(self) -> pl.DataFrame:
        """Every cell as written."""
        schema = {str(j): pl.String() for j in range(len(self.layout.headers))}
        if (cells := self.as_types(list(schema.values()))) is not None:
            return cells
        rows, batches = self._even_rows(), [pl.DataFrame(schema=schema)]
        while batch := list(itertools.islice(rows, _BATCH_CELLS // len(schema))):
            batches.append(pl.DataFrame(list(zip(*batch, strict=True)), schema=schema, orient="col"))
        return pl.concat(batches)

    def as_types(
        self, types: Sequence[pl.DataType], nulls: list[str] | None = None, decimal: str = "."
    ) -> pl.DataFrame | None:
        """The cells, or None unless every row is complete and of these types."""
        # In a file cut short inside quotes, Polars drops the last digit or panics.
        if self.data[self.data.rfind(b"\n") + 1 :].count(b'"') % 2:
            return None
        try:
            cells = pl.read_csv(
                for_polars(self.data),
                glob=False,
                has_header=False,
                skip_lines=self.skipped,
                separator=self.separator,
                schema={str(j): kind for j, kind in enumerate(types)},
                null_values=nulls,
                decimal_comma=decimal == ",",
            )
        except (pl.exceptions.PolarsError, OSError):  # OSError: it takes text that begins "x^" for zlib
            return None
        return None if self._has_short_rows(cells) or self._has_spaced_quotes(cells) else cells

    def hides_missing_rows(self, cells: pl.DataFrame) -> bool:
        """Whether there are more rows of nulls in `cells` than blank lines at the end of the text."""
        tail = self.data[-1000:]
        blank_lines = max(0, tail.count(b"\n", len(tail.rstrip())) - 1)
        return blank_rows(cells.get_columns(), cells.height).sum() > blank_lines

    def _has_short_rows(self, cells: pl.DataFrame) -> bool:
        """Polars pads them silently, so count the separators, which blank rows may or may not have."""
        if cells.width == 1 or not cells.to_series(-1).has_nulls():
            return False
        filled = cells.height - blank_rows(cells.get_columns(), cells.height).sum()
        separators = count_byte(self.data, self.separator, self.offset)
        return separators / (cells.width - 1) not in (filled, cells.height)

    def _has_spaced_quotes(self, cells: pl.DataFrame) -> bool:
        """Polars takes a quote after a space for part of the cell."""
        if self.data.find(b'"', self.offset) < 0:
            return False
        texts = (column for column in cells if column.dtype == pl.String)
        return any(text.str.starts_with(" ").any() and text.str.contains('^ +"').any() for text in texts)

    def _even_rows(self) -> Iterator[Row]:
        width, number = len(self.layout.headers), self.layout.start
        # A row may stop early only where no number can have slipped into the wrong column.
        least = width if self.separator == WHITESPACE else max(self.layout.numeric, default=0) + 1
        lines = _trimmed(
            io.TextIOWrapper(io.BytesIO(self.data[self.offset :]), encoding="utf-8-sig", newline="")
        )
        after_blank = False
        try:
            for row in csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True):
                number += 1
                if len(row) != width:
                    line = self.separator.join(row)
                    footnote = after_blank and len(row) == 1 and kind_of(line) == "w"
                    if footnote or is_remark(row):
                        row = [line]
                    elif line.strip(f" \t{self.separator}") and (len(row) < least or any(row[width:])):
                        raise ValueError(
                            f"{self.name}, row {number} has {plural(len(row), 'cell')} where the table has "
                            f"{width}: {quoted(line)}"
                        )
                    row = row[:width] + [""] * (width - len(row))
                after_blank = (after_blank or not row[0]) and not any(row[1:])
                yield row
        except csv.Error as error:
            raise _unsplittable(self.name, number + 1, error) from None


def _trimmed(lines: Iterable[str]) -> Iterator[str]:
    """The lines without the blanks at their ends, which `csv` refuses after a closing quote."""
    return (line.rstrip(" \r\n") + "\n" for line in lines)


def _unsplittable(name: str, row: int, error: csv.Error) -> ValueError:
    return ValueError(f"{name}, row {row}: a quotation mark may be misplaced or never closed ({error})")
