"""The one reader of tables, for Python and for every command."""

import os
from collections.abc import Iterable

import polars as pl

from thalweg.tables.delimited import read_delimited
from thalweg.tables.options import Options
from thalweg.tables.parquet import read_parquet
from thalweg.tables.source import read_content
from thalweg.tables.table import Table
from thalweg.tables.workbook import read_workbook

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    sheet: str | int | None = None,
    missing: Iterable[str] = (),
    text: Iterable[str] = (),
) -> pl.DataFrame:
    """Read a CSV, TSV, whitespace-separated, gzipped, xlsx or Parquet table as it was saved.

    The format comes from the content, never from the file's name. Whatever is left as None is worked out.

    Parameters
    ----------
    path : str or path
        The file, or "-" for standard input.
    separator : str, optional
        One character, or "comma", "semicolon", "tab", "pipe" or "space" (any run of blanks).
    decimal : {".", ","}, optional
        The decimal mark. The other one may then group thousands.
    encoding : str, optional
        Needed only beyond UTF-8, UTF-16 and Windows-1252.
    header : bool, optional
        Whether the table's first row holds names. Without them, columns are column_1, column_2 and so on.
    skip_rows : int, optional
        How many rows lie above the table.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1.
    missing : iterable of str
        Further spellings of a missing value, such as "ND" or "-999".
    text : iterable of str
        Columns to keep as text, whatever they hold.

    Returns
    -------
    polars.DataFrame
        Numbers as numbers, text as String, and missing values as null.

    Raises
    ------
    ValueError
        For a word among numbers, or a number that could be read two ways, with its file, row and column.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import thalweg as tw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "assay.csv")
    ...     _ = path.write_text("Run of 3 May\\n\\ndose;rate\\n0,5;12\\n1,5;NA\\n")
    ...     tw.read_table(path).to_dict(as_series=False)
    {'dose': [0.5, 1.5], 'rate': [12, None]}
    """
    table = _open(path, Options(separator, decimal, encoding, header, skip_rows, sheet, missing, text))
    table.check()
    return table.frame


def open_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    sheet: str | int | None = None,
    missing: Iterable[str] = (),
    text: Iterable[str] = (),
) -> Table:
    """Like `read_table`, but a cell that cannot be read is an error only once its column is used."""
    return _open(path, Options(separator, decimal, encoding, header, skip_rows, sheet, missing, text))


def _open(path: str | os.PathLike[str], options: Options) -> Table:
    path = os.fspath(path)
    name = "standard input" if path == "-" else path
    data = read_content(path, name)
    if data[:4] in _WORKBOOK_SIGNATURES:
        grid = read_workbook(data[:], options, name)
    elif data[:4] == b"PAR1" and data.find(b"\0") >= 0:
        grid = read_parquet(data, name)
    else:
        grid = read_delimited(data, options, name)
    return Table(grid, options, name)
