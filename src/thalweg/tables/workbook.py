"""Spreadsheet workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Literal

import fastexcel
import polars as pl

from thalweg.tables.grid import Grid, data_grid
from thalweg.tables.layout import SAMPLE_ROWS, Row, find_layout
from thalweg.tables.options import Options
from thalweg.tables.source import MAX_SHEET_CELLS, UNPACKING_ERRORS, check_shape
from thalweg.tables.spelling import could_be_thousands, kind_of, listed, quoted


def read_workbook(data: bytes, options: Options, name: str) -> Grid:
    """The cells of the sheet asked for, or else of the first visible one that holds a table."""
    try:
        _check_extent(data, name)
        book = fastexcel.read_excel(data)
        sheet, text = _choose_sheet(book, options, name)
        layout = find_layout(_first_rows(text, options), options, name)
        # As text, numbers come rounded to nine places, so they are loaded a second time.
        numbers = _load(book, sheet, "float").to_polars()
        # Text that looks like a number converts too, but not to a truth value.
        in_doubt = options.decimal == "," or any(cells.str.contains(r"\d,\d|^\d{16}").any() for cells in text)
        truths = _load(book, sheet, "boolean").to_polars() if in_doubt else numbers
    except (fastexcel.FastExcelError, *UNPACKING_ERRORS) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(
            f"{name} cannot be read as a workbook; it may be damaged or locked ({cause})"
        ) from None
    text, numbers, truths = (frame.slice(layout.start) for frame in (text, numbers, truths))
    columns = [_merged(*loads, options.decimal or ".") for loads in zip(text, numbers, truths, strict=True)]
    others = [other for other in book.sheet_names if other != sheet]
    note = f"sheet {quoted(sheet)}" + (f" (not {listed(others, 3)})" if others else "")
    return data_grid(pl.DataFrame(columns), layout, [note])


def _check_extent(data: bytes, name: str) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell in a far corner could exhaust memory."""
    if not zipfile.is_zipfile(file := io.BytesIO(data)):
        return
    archive = zipfile.ZipFile(file)
    for member in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
            xml = archive.read(member)
            last_row = re.match(rb'<row r="(\d+)', xml[xml.rfind(b'<row r="') :])
            # Columns A to Z cannot reach the limit.
            far = max(set(re.findall(rb'<c r="([A-Z]{2,3})', xml)), key=lambda a: (len(a), a), default=b"Z")
            columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(far[::-1]))
            check_shape(int(last_row[1]) if last_row else 0, columns, name, MAX_SHEET_CELLS)


def _load(
    book: fastexcel.ExcelReader, sheet: str, kind: Literal["string", "float", "boolean"]
) -> fastexcel.ExcelSheet:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind)


def _first_rows(text: pl.DataFrame, options: Options) -> list[Row]:
    rows = text.head((options.skip_rows or 0) + SAMPLE_ROWS).iter_rows()
    return [[(cell or "").strip() for cell in row] for row in rows]


def _choose_sheet(book: fastexcel.ExcelReader, options: Options, name: str) -> tuple[str, pl.DataFrame]:
    if options.sheet is not None:
        by_position = {str(position): sheet for position, sheet in enumerate(book.sheet_names, 1)}
        by_name = {sheet.casefold(): sheet for sheet in book.sheet_names if isinstance(options.sheet, str)}
        sheet = (by_position | by_name).get(str(options.sheet).casefold())
        if sheet is None:
            wanted = quoted(str(options.sheet))
            raise ValueError(f"{name} has no sheet {wanted}. Its sheets are {listed(book.sheet_names, 20)}")
        return sheet, _load(book, sheet, "string").to_polars()
    first = None
    for sheet, text in _visible_sheets(book):
        # A cover sheet has words and at most a number or two.
        if sum("n" in map(kind_of, row) for row in _first_rows(text, options)) > 2:
            return sheet, text
        if first is None or text.height * text.width > first[1].height * first[1].width:
            first = sheet, text
    if first is None:
        raise ValueError(f"{name} has no visible sheet")
    return first


def _visible_sheets(book: fastexcel.ExcelReader) -> Iterator[tuple[str, pl.DataFrame]]:
    for sheet in book.sheet_names:
        if (loaded := _load(book, sheet, "string")).visible == "visible":
            yield sheet, loaded.to_polars()


def _merged(text: pl.Series, numbers: pl.Series, truths: pl.Series, decimal: str) -> pl.Series:
    """A column of numbers if it holds nothing else, and otherwise text with the numbers in full."""
    is_number = truths.is_not_null() & text.str.contains(r"^-?(0|[1-9]\d*)(\.\d+)?$").fill_null(False)
    whole = is_number & (numbers == numbers.round()) & (numbers.abs() < 2**53)
    integers = numbers.cast(pl.Int64, strict=False)
    if is_number.sum() == text.count():
        return integers if whole.sum() == text.count() > 0 else numbers
    written = integers.cast(pl.String).zip_with(whole.fill_null(False), numbers.cast(pl.String))
    # A fourth decimal keeps 1.234 from being taken for thousands.
    written = written.str.replace(f"^{could_be_thousands('.')}$", "${0}0").str.replace(r"\.", decimal)
    return written.zip_with(is_number, text.str.strip_suffix(" 00:00:00"))
