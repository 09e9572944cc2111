"""Parquet files, whose columns already have names and types."""

import polars as pl

from thalweg.tables.grid import Grid, numbered
from thalweg.tables.source import Content, check_shape, for_polars


def read_parquet(data: Content, name: str) -> Grid:
    """The cells of a Parquet file. Dates, categories and truth values become text."""
    try:
        scan = pl.scan_parquet(for_polars(data), glob=False)
        check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()), name)
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise ValueError(f"{name} cannot be read as Parquet; it may be damaged ({error})") from None
    cells = pl.DataFrame([_number_or_text(column).alias(str(j)) for j, column in enumerate(frame)])
    return Grid(frame.columns, cells, numbered(1, frame.height), ["Parquet"], typed=True)


def _number_or_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_integer():
        return column
    if column.dtype.is_numeric() or column.dtype == pl.Null:
        return column.cast(pl.Float64)
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return pl.Series(
            [None if value is None else str(value) for value in column.to_list()], dtype=pl.String
        )
    return column.cast(pl.String)
