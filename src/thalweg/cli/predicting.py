"""The parts of `thalweg predict`: matching a saved model to a table, and naming what it answers."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

import thalweg as tw
from thalweg.assess.encoding import Encoded, Encoding
from thalweg.assess.table_model import TableModel
from thalweg.cli.columns import split_names, typed_columns
from thalweg.cli.output import notify
from thalweg.tables.spelling import listed, plural, quoted
from thalweg.tables.table import Table


def read_model(path: Path) -> TableModel:
    """The saved model. One from `tw.save` has no target's name, and perhaps no names for its columns."""
    saved = tw.load(path)
    if isinstance(saved, TableModel):
        return saved
    if not hasattr(saved, "predict"):
        raise ValueError(f"{path} holds a {type(saved).__name__}, which makes no predictions")
    names = getattr(saved, "feature_names_in_", None)
    return TableModel(saved, Encoding([] if names is None else list(map(str, names)), {}), "")


def match_inputs(
    model: TableModel, open_table: Callable[[list[str]], Table], features: list[str], text: list[str]
) -> tuple[TableModel, Table, pl.DataFrame]:
    """The model with a name for every input, the table, and those inputs from it under those names."""
    columns, levels = model.encoding.columns, model.encoding.levels
    # A level such as 1 or 007 must not become a number just because these rows have no word beside it.
    table = open_table([*text, *(() if features else levels)])
    count = len(columns) or getattr(model.estimator, "n_features_in_", None)
    sources = split_names(table, features) or columns or _unnamed_inputs(table, count)
    count = count or len(sources)
    if len(sources) != count or len(set(sources)) != count:
        raise ValueError(f"--features must name {plural(count, 'different column')}, one for each input")
    if not columns:
        columns = sources
        model = TableModel(model.estimator, Encoding(columns, {}), model.target)
    if absent := [name for name in sources if not features and not table.has(name)]:
        raise ValueError(
            f"{table.name} lacks {listed(absent, 20)}, which the model needs. Its columns are "
            f"{listed(table.frame.columns, 20)}; if they are named otherwise, list them with --features"
        )
    renamed = dict(zip(sources, columns, strict=True))
    table.check_units({source: model.units[name] for source, name in renamed.items() if name in model.units})
    inputs = typed_columns(table, sources, [source for source in sources if renamed[source] in levels])
    return model, table, inputs.rename(renamed)


def _unnamed_inputs(table: Table, count: int | None) -> list[str]:
    labels = [] if table.frame.width == count else table.identifier_columns()
    names = [name for name in table.frame.columns if name not in labels]
    if count is not None and len(names) != count:
        raise ValueError(
            f"the model takes {plural(count, 'unnamed column')}, and {table.name} has {len(names):,}; "
            "say which are its inputs, in order, with --features"
        )
    notify(f"the model's inputs have no names, so they are taken in order: {listed(names)}")
    return names


def predictions(
    model: TableModel, table: Table, inputs: pl.DataFrame, band: dict[str, Any], probabilities: bool
) -> list[pl.Series]:
    """The columns to add to `table`, under names that it does not have."""
    estimator = model.estimator
    if band and "interval" not in inspect.signature(estimator.predict).parameters:
        raise ValueError(f"--interval: a {type(estimator).__name__} has no bands")
    if probabilities and not hasattr(estimator, "predict_proba"):
        raise ValueError(f"--probabilities: a {type(estimator).__name__} gives none")
    encoded = model.encoding.apply(inputs)
    answer = model.answer("predict", encoded, **band)
    _announce_gaps(model, inputs, encoded)
    name = f"predicted_{model.target}" if model.target else "predicted"
    answers = dict(zip((name, "lower", "upper"), answer if band else [answer], strict=False))
    columns = [column for name, values in answers.items() for column in _columns(name, values)]
    if probabilities:
        columns += _columns("probability", model.answer("predict_proba", encoded), estimator.classes_)
    return [column.alias(_unused(column.name, table)) for column in columns]


def _announce_gaps(model: TableModel, inputs: pl.DataFrame, encoded: Encoded) -> None:
    if gaps := [column.name for column in inputs if column.has_nulls()]:
        count = inputs.height - inputs.drop_nulls().height
        notify(f"no prediction for {plural(count, 'row')} with missing values in {listed(gaps)}")
    for cells in encoded.unknown:
        notify(
            f"no prediction for {plural(len(cells), 'row')} where {quoted(cells.name)} is "
            f"{listed(cells.unique(maintain_order=True))}: "
            f"the model knows only {listed(model.encoding.levels[cells.name])}"
        )


def _columns(name: str, values: NDArray[Any], labels: Any = None) -> list[pl.Series]:
    if values.shape[1:] in ((), (1,)):
        values = values.ravel()
        return [pl.Series(name, values.tolist() if values.dtype == object else values, nan_to_null=True)]
    if labels is None or len(labels) != values.shape[1]:
        labels = np.arange(1, values.shape[1] + 1)
    return [_columns(f"{name}_{label}", part)[0] for label, part in zip(labels, values.T, strict=True)]


def _unused(name: str, table: Table) -> str:
    while table.has(name):
        name += "_new"
    return name
