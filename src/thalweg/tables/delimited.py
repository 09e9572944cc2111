"""Text tables. Polars reads the regular ones; `csv` reads the rest, and finds the row that is at fault."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from thalweg.tables import spelling
from thalweg.tables.dialect import ONE_COLUMN, declared_separator, find_separator
from thalweg.tables.grid import Grid, blank_rows, data_rows, numbered
from thalweg.tables.layout import SAMPLE_ROWS, Layout, Row, find_layout, is_comment
from thalweg.tables.options import SEPARATORS, WHITESPACE, Options
from thalweg.tables.source import as_utf8, check_shape
from thalweg.tables.spelling import plural

_HEAD_BYTES = 2**17
_LEAST_SAMPLE_ROWS = 12
_MAX_LINE_BYTES = 2**24
_BATCH_CELLS = 2**20
_DESCRIPTIONS = {mark: f"{word}-separated" for word, mark in SEPARATORS.items()} | {ONE_COLUMN: "one column"}


def read_delimited(data: bytes, options: Options, name: str) -> Grid:
    """The cells of a CSV, TSV or whitespace-separated file."""
    data, encoding = as_utf8(data, options.encoding, name)
    if re.search(rb"\r(?!\n)", data[:_HEAD_BYTES].removesuffix(b"\r")):
        data = re.sub(rb"\r+\n", b"\n", data).replace(b"\r", b"\n")
    head = _head(data, options.skip_rows or 0, name)
    if declared := declared_separator(head):
        data = data[data.index(b"\n") :]
        head = _head(data, options.skip_rows or 0, name)
    separator = options.separator or declared or find_separator(head.split("\n", options.skip_rows or 0)[-1])
    notes = [_DESCRIPTIONS.get(separator, f"separated by {separator!r}"), encoding]
    if separator == WHITESPACE:
        data = _single_spaced(data)
        head = _head(data, options.skip_rows or 0, name)

    text = _Text(data, separator, name)
    sample, lines = text.sample(head, options.skip_rows or 0)
    layout = find_layout([[cell.strip() for cell in row] for row in sample], options, name)
    if len(data) * len(layout.headers) > _BATCH_CELLS:
        check_shape(0, len(layout.headers), name)
    offset = len("".join(f"{line}\n" for line in head.split("\n")[: lines[layout.start]]).encode())
    usual = None if separator == ";" else "."

    def grid(cells: pl.DataFrame, remarks: list[str]) -> Grid:
        rows = numbered(layout.start + 1, cells.height)
        return data_rows(Grid(layout.headers, cells, rows, notes + layout.notes + remarks, usual))

    def as_written() -> Grid:
        cells = text.regular(offset, layout, [pl.String()] * len(layout.headers))
        return grid(text.irregular(offset, layout) if cells is None else cells, [])

    rows = [row for row in sample[layout.start :] if len(row) == len(layout.headers)]
    plain = _plain_types(rows, layout, usual, options)
    if plain is None or (plain.decimal == "," and data.find(b".", offset) >= 0):
        return as_written()
    cells = text.regular(offset, layout, plain.types, plain.nulls, plain.decimal)
    if cells is None:
        return as_written()
    return replace(grid(cells, ["decimal commas"] * (plain.decimal == ",")), reread=as_written)


def _head(data: bytes, skipped: int, name: str) -> str:
    """The first whole lines: enough to judge the table by, and fewer if they are long."""
    end = 0
    for count in range(skipped + SAMPLE_ROWS):
        if end == len(data) or (end > _HEAD_BYTES and count >= skipped + _LEAST_SAMPLE_ROWS):
            break
        start, end = end, data.find(b"\n", end) + 1 or len(data)
        if end - start > _MAX_LINE_BYTES:
            raise ValueError(
                f"{name}, line {count + 1} is longer than the limit of {_MAX_LINE_BYTES >> 20} MiB"
            )
    return data[:end].decode()


def _single_spaced(data: bytes) -> bytes:
    """Reduce each run of blanks between cells to one space, and drop those at the ends of lines."""
    text = pl.Series([data]).cast(pl.String)
    if not text.str.contains(r"(?m)\t|  |^ | \r?$").item():
        return data
    lines = text.str.split("\n").explode().str.strip_chars()
    if b'"' in data:
        lines = lines.str.extract_all(r'(?:"[^"]*")+|[^ \t]+').list.join(" ")
    else:
        lines = lines.str.replace_all(r"[ \t]{2,}|\t", " ")
    return lines.str.join("\n").cast(pl.Binary).item()


@dataclass(frozen=True)
class _Plain:
    """What Polars must know to parse the numbers itself."""

    types: list[pl.DataType]
    nulls: list[str]
    decimal: str


def _plain_types(rows: list[Row], layout: Layout, usual: str | None, options: Options) -> _Plain | None:
    """The columns' types, if all the numbers in the first rows are plain and can be read only one way."""
    numbers = {j: "\n".join(row[j] for row in rows if row[j] not in spelling.MISSING) for j in layout.numeric}
    joined = "\n".join(numbers.values())
    decimal = options.decimal or ("," if "," in joined else ".")
    mark = re.escape(decimal)
    beyond_doubt = rf"(?m)^(?! *{spelling.could_be_thousands(decimal)}$).*{mark}"
    if decimal not in (options.decimal, usual) and not re.search(beyond_doubt, joined):
        # With no decimals so far, a later one must not be read on trust.
        if decimal in joined or not numbers:
            return None
    types: list[pl.DataType] = [pl.String()] * len(layout.headers)
    for j, column in numbers.items():
        if re.search(rf"[^-+0-9eE \n{mark}]", column):
            return None
        if not re.search(rf"(?m)^ *{spelling.CODE}$", column):
            types[j] = pl.Float64() if re.search(rf"[eE{mark}]|[0-9]{{19}}", column) else pl.Int64()
    seen = {cell for row in rows for cell in row} & spelling.MISSING
    return _Plain(types, sorted((seen | {"NA"}) - {""}), decimal)


@dataclass(frozen=True)
class _Text:
    data: bytes
    separator: str
    name: str

    def _stream(self, offset: int) -> io.BytesIO:
        stream = io.BytesIO(self.data)
        stream.seek(offset)
        return stream

    def sample(self, head: str, skipped: int) -> tuple[list[Row], list[int]]:
        """The first rows, and the line on which each begins."""
        reader = csv.reader(
            _lines(io.StringIO(head, newline="\n")), delimiter=self.separator, skipinitialspace=True
        )
        rows, lines = [], [0]
        try:
            for row in reader:
                rows.append(row)
                lines.append(reader.line_num)
        except csv.Error as error:
            raise self._unreadable(len(rows) + 1, error) from None
        return rows, lines

    def regular(
        self,
        offset: int,
        layout: Layout,
        types: list[pl.DataType],
        nulls: list[str] | None = None,
        decimal: str = ".",
    ) -> pl.DataFrame | None:
        """The cells from `offset` on, or None unless every row is complete and of these types."""
        width = len(types)
        if len(self.data) * width > 2**32:
            check_shape(self.data.count(b"\n", offset), width, self.name)
        try:
            cells = pl.read_csv(
                self.data[offset:],
                has_header=False,
                separator=self.separator,
                schema={str(j): kind for j, kind in enumerate(types)},
                null_values=nulls,
                decimal_comma=decimal == ",",
            )
        except pl.exceptions.PolarsError:
            return None
        columns = cells.get_columns()
        if self.data.find(b'"', offset) >= 0 and any(
            column.str.contains(r'^\s+"').any() for column in columns if column.dtype == pl.String
        ):
            return None
        # Polars pads a short row silently, so count the separators.
        if width > 1 and columns[-1].has_nulls():
            filled = cells.height - int(blank_rows(columns, cells.height).sum())
            if self.data.count(self.separator.encode(), offset) / (width - 1) not in (filled, cells.height):
                return None
        return cells

    def irregular(self, offset: int, layout: Layout) -> pl.DataFrame:
        """The cells from `offset` on, as text."""
        schema = {str(j): pl.String for j in range(len(layout.headers))}
        rows, batches = self._even_rows(offset, layout), [pl.DataFrame(schema=schema)]
        while batch := list(itertools.islice(rows, _BATCH_CELLS // len(schema))):
            batches.append(
                pl.DataFrame(dict(zip(schema, zip(*batch, strict=True), strict=True)), schema=schema)
            )
        return pl.concat(batches)

    def _even_rows(self, offset: int, layout: Layout) -> Iterator[Row]:
        width, number = len(layout.headers), layout.start
        # A row may stop early only where no number can have slipped into the wrong column.
        least = width if self.separator == WHITESPACE else max(layout.numeric, default=0) + 1
        lines = _lines(io.TextIOWrapper(self._stream(offset), encoding="utf-8", newline=""))
        apart = False
        try:
            for row in csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True):
                number += 1
                if len(row) != width:
                    filled = any(map(str.strip, row))
                    remark = filled and (
                        is_comment(row)
                        or re.fullmatch(r"[-=_* ]{3,}", row[0])
                        or (
                            apart
                            and all(spelling.kind_of(cell, ()) != "n" for cell in row[:1])
                            and len(row) == 1
                        )
                    )
                    if remark:
                        row = [self.separator.join(row)]
                    elif filled and (len(row) < least or any(map(str.strip, row[width:]))):
                        raise ValueError(
                            f"{self.name}, row {number} has {plural(len(row), 'cell')} where the table has "
                            f"{width}: {spelling.quoted(self.separator.join(row))}"
                        )
                    row = row[:width] + [""] * (width - len(row))
                apart = not any(row[1:]) and (apart or not row[0])
                yield row
        except csv.Error as error:
            raise self._unreadable(number + 1, error) from None

    def _unreadable(self, row: int, error: csv.Error) -> ValueError:
        return ValueError(f"{self.name}, row {row}: a quotation mark is misplaced or never closed ({error})")


def _lines(stream: Iterator[str]) -> Iterator[str]:
    """The lines without the blanks at their ends, which `csv` refuses after a closing quote."""
    return (line.rstrip(" \r\n") + "\n" for line in stream)
