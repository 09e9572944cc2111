"""Taking a model's columns from a table."""

from collections.abc import Collection, Iterable, Sequence

import polars as pl

from thalweg.tables.table import Table


def split_names(table: Table, given: Iterable[str]) -> list[str]:
    """The names in flags such as "a,b". A column whose own name has a comma is taken whole."""
    parts = (part for text in given for part in ([text] if table.has(text) else text.split(",")))
    return [part for part in parts if part.strip()]


def typed_columns(table: Table, names: Sequence[str], text: Collection[str]) -> pl.DataFrame:
    """The columns under the spellings in `names`: those in `text` as text, and the rest as finite floats."""
    numeric = [name for name in names if name not in text]
    numbers = zip(numeric, table.numbers(numeric).T, strict=True)
    columns = {name: pl.Series(values, nan_to_null=True) for name, values in numbers}
    columns |= {name: table.frame[table.column(name)] for name in text}
    return pl.DataFrame({name: columns[name] for name in names})
