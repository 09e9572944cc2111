"""Spreadsheet workbooks."""

import fastexcel

from thalweg.tables.grid import Grid, data_rows, numbered
from thalweg.tables.layout import SAMPLE_ROWS, find_layout
from thalweg.tables.options import Options
from thalweg.tables.spelling import listed, quoted


def read_workbook(data: bytes, options: Options, name: str) -> Grid:
    """The cells of one sheet."""
    try:
        book = fastexcel.read_excel(data)
        sheet = book.sheet_names[0] if options.sheet is None else str(options.sheet)
        cells = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    except fastexcel.FastExcelError as error:
        raise ValueError(f"{name} cannot be read as a workbook: {error}") from None
    sample = [[(cell or "").strip() for cell in row] for row in cells.head(SAMPLE_ROWS).rows()]
    layout = find_layout(sample, options, name)
    cells = cells.slice(layout.start)
    notes = [f"sheet {quoted(sheet)} of {listed(book.sheet_names)}", *layout.notes]
    return data_rows(Grid(layout.headers, cells, numbered(layout.start + 1, cells.height), notes))
