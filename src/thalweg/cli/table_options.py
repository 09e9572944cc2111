"""The flags that override the table reader, the same in every command that takes a table."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from thalweg.cli.output import notify

if TYPE_CHECKING:
    from thalweg.tables.table import Table

TableArgument = Annotated[
    str, typer.Argument(metavar="TABLE", help="A CSV, TSV, text, xlsx or Parquet file; - is standard input.")
]
SeparatorOption = Annotated[
    str | None,
    typer.Option("--separator", metavar="CHAR", help="Between cells: a character, or tab or space."),
]
DecimalOption = Annotated[
    str | None, typer.Option("--decimal", metavar="MARK", help="The decimal mark: point or comma.")
]
EncodingOption = Annotated[
    str | None, typer.Option("--encoding", metavar="NAME", help="The table's encoding, such as shift_jis.")
]
HeaderOption = Annotated[
    bool | None, typer.Option("--header/--no-header", help="Whether the table's first row holds names.")
]
SkipRowsOption = Annotated[
    int | None, typer.Option("--skip-rows", metavar="N", help="How many rows lie above the table.")
]
SheetOption = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="A workbook's sheet, by name or number.")
]
MissingOption = Annotated[
    list[str] | None,
    typer.Option("--missing", metavar="WORD", help="Another spelling of a missing value; may be repeated."),
]
TextOption = Annotated[
    list[str] | None,
    typer.Option("--text", metavar="COL", help="A column to read as text; may be repeated."),
]


def open_announced(
    path: str,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    sheet: str | None = None,
    missing: Iterable[str] | None = None,
    text: Iterable[str] | None = None,
) -> "Table":
    """Open a table with a command's flags, and say on standard error how it was read."""
    from thalweg.tables.reader import open_table

    table = open_table(
        path,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        header=header,
        skip_rows=skip_rows,
        sheet=sheet,
        missing=missing or (),
        text=text or (),
    )
    notify(table.assumptions)
    return table
