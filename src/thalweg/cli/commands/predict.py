"""`thalweg predict`."""

import functools
from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli import table_options as reading
from thalweg.cli.destinations import check_output
from thalweg.cli.output import UNTRUSTWORTHY, JsonFlag, notify, print_json

EXAMPLE = "thalweg predict assay.thalweg new.csv --interval prediction -o predicted.csv"


def predict(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A file from thalweg fit --save, or from tw.save.")
    ],
    table: reading.TableArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A .csv, .tsv or .parquet file to write."),
    ] = None,
    interval: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="Add a band: confidence (for the mean) or prediction (for a row)."),
    ] = None,
    level: Annotated[
        float | None, typer.Option(metavar="P", help="The probability that the band covers; 0.95 by default.")
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add the probability of each class.")
    ] = False,
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The model's inputs, in order, if this table names them otherwise."),
    ] = None,
    as_json: JsonFlag = False,
    separator: reading.SeparatorOption = None,
    decimal: reading.DecimalOption = None,
    encoding: reading.EncodingOption = None,
    header: reading.HeaderOption = None,
    skip_rows: reading.SkipRowsOption = None,
    sheet: reading.SheetOption = None,
    missing: reading.MissingOption = None,
    text: reading.TextOption = None,
) -> None:
    """Write a table again, with a saved model's prediction for each row."""
    from thalweg.cli.predicting import match_inputs, predictions, read_model
    from thalweg.tables.writer import check_destination, write_table

    if level is not None and interval is None:
        raise ValueError("--level is that of a band, so give --interval too")
    if as_json and output is not None:
        raise ValueError("give --json or --output, not both")
    check_destination(output)
    check_output("--output", output, model, table)
    saved = read_model(model)
    open_table = functools.partial(
        reading.open_announced, table, separator, decimal, encoding, header, skip_rows, sheet, missing
    )
    saved, source, inputs = match_inputs(saved, open_table, features or [], text or [])
    band = (
        {} if interval is None else {"interval": interval.lower(), "level": 0.95 if level is None else level}
    )
    columns = predictions(saved, source, inputs, band, probabilities)
    if as_json:
        print_json({column.name: column.to_list() for column in columns})
    else:
        write_table(source.as_written().hstack(columns), output)
        if output is not None:
            notify(f"wrote the predictions to {output}")
    if columns[0].null_count() == len(columns[0]):
        raise typer.Exit(UNTRUSTWORTHY)
