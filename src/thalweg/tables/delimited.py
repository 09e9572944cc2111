"""Text tables: the first rows settle how to read them, and Polars then parses plain numbers itself."""

import itertools
import re
from dataclasses import replace

import polars as pl

from thalweg.tables import spelling
from thalweg.tables.dialect import ONE_COLUMN, declared_separator, find_separator
from thalweg.tables.grid import Grid, data_grid
from thalweg.tables.layout import SAMPLE_ROWS, Row, find_layout
from thalweg.tables.options import SEPARATORS, WHITESPACE, Options
from thalweg.tables.records import Records, split_head
from thalweg.tables.source import MAX_CELLS, MAX_LINE_BYTES, Content, as_utf8, check_shape, count_byte

_HEAD_BYTES = 2**17
_LEAST_HEAD_LINES = 12
_DESCRIPTIONS = {mark: f"{word}-separated" for word, mark in SEPARATORS.items()} | {
    ONE_COLUMN: "no separator"
}


def read_delimited(data: Content, options: Options, name: str) -> Grid:
    """The cells of a CSV, TSV or whitespace-separated file."""
    data, encoding = as_utf8(data, options.encoding, name)
    records, sample = _find_records(data, options, name)
    layout, separator = records.layout, records.separator
    notes = [_DESCRIPTIONS.get(separator, f"separated by {separator!r}"), encoding]
    # Spreadsheets separate with semicolons where the comma is taken.
    usual = "," if separator == ";" else "."
    may_group = separator != ","

    def as_written() -> Grid:
        return replace(data_grid(records.as_text(), layout, notes, usual), may_group=may_group)

    numbers = {
        j: "\n".join(row[j] for row in sample if row[j] not in spelling.MISSING) for j in layout.numeric
    }
    decimal = options.decimal or _plain_mark("\n".join(numbers.values()), usual, may_group)
    if decimal is None or any(re.search(rf"[^-+0-9eE \n{decimal}]", column) for column in numbers.values()):
        return as_written()
    types = [_plain_type(numbers.get(j, "")) for j in range(len(layout.headers))]
    if decimal == "," and pl.Float64 in types and records.data.find(b".", records.offset) >= 0:
        return as_written()  # Polars would take a point for a decimal mark too
    # Each spelling of a missing value slows Polars, so the first try has only those seen so far.
    for spellings in (spelling.MISSING.intersection(itertools.chain(*sample)), spelling.MISSING):
        nulls = sorted(spellings - {""})
        if (cells := records.as_types(types, nulls or None, decimal)) is not None:
            break
    # A row of nothing but NA is data, but has come to look blank.
    if cells is None or (nulls and records.hides_missing_rows(cells)):
        return as_written()
    grid = data_grid(cells, layout, notes, decimal)
    commas = ["decimal commas"] if decimal == "," and pl.Float64 in types else []
    return replace(grid, notes=grid.notes + commas, reread=as_written)


def _find_records(data: Content, options: Options, name: str) -> tuple[Records, list[Row]]:
    """Where the data lies, and the complete ones among its first rows."""
    skip = options.skip_rows or 0
    if re.search(rb"\r[^\n]", data[:_HEAD_BYTES]):  # an old Mac's line ends, or doubled Windows ones
        data = data[:].replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    head = _head(data, skip, name)
    if declared := declared_separator(head):
        data, head = data[data.find(b"\n") :], head[head.index("\n") :]
    separator = options.separator or declared or find_separator(head.split("\n", skip)[-1], options.decimal)
    if separator == WHITESPACE and re.search(r"(?m)\t|  |^ | \r?$", head):
        data = _single_spaced(data[:])
        head = _head(data, skip, name)
    rows, lines = split_head(head, separator, name)
    check_shape(0, max(map(len, rows), default=0), name)
    layout = find_layout([[cell.strip() for cell in row] for row in rows], options, name)
    width, skipped = len(layout.headers), lines[layout.start]
    offset = 0
    for _ in range(skipped):
        offset = data.find(b"\n", offset) + 1 or len(data)
    if len(data) * width > MAX_CELLS:
        check_shape(count_byte(data, "\n", offset), width, name)
    sample = [row for row in rows[layout.start :] if len(row) == width]
    if separator == "," and layout.row_names and '"' not in head and _only_whole_numbers(sample):
        raise ValueError(
            f"{name} has one cell more in its rows than in its header, so a comma may lie inside a number; "
            "quote such numbers, or else add a name for the first column"
        )
    return Records(data, skipped, offset, separator, layout, name), sample


def _only_whole_numbers(rows: list[Row]) -> bool:
    return all(re.fullmatch(r"-?[0-9]+", cell) for row in rows for cell in row)


def _head(data: Content, skip: int, name: str) -> str:
    """The first whole lines: enough to judge the table by, and fewer if they are long."""
    end = 0
    for count in range(skip + SAMPLE_ROWS):
        if end == len(data) or (end > _HEAD_BYTES and count >= skip + _LEAST_HEAD_LINES):
            break
        start, end = end, data.find(b"\n", end) + 1 or len(data)
        if end - start > MAX_LINE_BYTES:
            raise ValueError(
                f"{name}, line {count + 1} is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
            )
    return data[:end].decode("utf-8-sig")


def _single_spaced(data: bytes) -> bytes:
    """Reduce each run of blanks between cells to one space, and drop those at the ends of lines."""
    text = pl.Series([data]).cast(pl.String).str.strip_prefix("\ufeff")
    lines = text.str.split("\n").explode().str.strip_chars()
    if b'"' in data:
        lines = lines.str.extract_all(r'(?:"[^"]*")+|[^ \t]+').list.join(" ")
    else:
        lines = lines.str.replace_all(r"[ \t]{2,}|\t", " ")
    return lines.str.join("\n").cast(pl.Binary).item()


def _plain_mark(numbers: str, usual: str, may_group: bool) -> str | None:
    """The decimal mark of some lines of numbers, or None if it is in doubt."""
    other = "." if usual == "," else ","
    mark = other if other in numbers else usual
    if mark not in numbers or re.search(
        rf"(?m)^(?! *{spelling.could_be_thousands(mark)}$).*[{mark}]", numbers
    ):
        return mark
    # 1.234 may be thousands if it stands with 980.
    in_doubt = mark != usual or (may_group and re.search(r"(?m)^ *-?[0-9]{3}$", numbers))
    return None if in_doubt else usual


def _plain_type(numbers: str) -> pl.DataType:
    """The type of a column that begins with these lines of numbers."""
    if not numbers.strip() or re.search(rf"(?m)^ *{spelling.CODE}$", numbers):
        return pl.String()
    return pl.Float64() if re.search(r"[.,eE]|[0-9]{20}", numbers) else pl.Int64()
