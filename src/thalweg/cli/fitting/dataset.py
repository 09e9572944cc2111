"""Which columns and rows of a table a model is fitted to. Whatever is left out is said aloud."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from thalweg.assess.encoding import level_key
from thalweg.assess.splits import Fold, marks_training
from thalweg.cli.columns import split_names, typed_columns
from thalweg.cli.fitting.request import Request
from thalweg.cli.output import notify
from thalweg.tables.spelling import listed, quoted
from thalweg.tables.table import Table

_FEW_LEVELS = 5


class Dataset(NamedTuple):
    """Complete `rows` of the predictors and the target. `held_out` is the user's own split of them."""

    rows: pl.DataFrame
    target: str
    held_out: Fold | None


def read_dataset(request: Request) -> Dataset:
    """The rows to fit and to test on."""
    table = request.table
    target = table.column(request.target)
    split = None if request.split is None else table.column(request.split)
    if split == target:
        raise ValueError(f"{quoted(target)} cannot be both --target and --split")
    names = [*_predictors(request, target, split), target]
    text = [name for name in names if table.frame[name].dtype == pl.String]
    rows, complete = _complete_rows(table, names, text, split)
    training = None
    if split is not None:
        training = _training_marks(table, split, complete)
    elif request.test is not None:
        test = request.open_table(request.test, text=text)
        unseen, _ = _complete_rows(test, names, text, None)
        test.check_units(table.units(names))
        if unseen.equals(rows):
            raise ValueError("--test holds the training rows themselves; leave it out to cross-validate")
        training = np.repeat([True, False], [rows.height, unseen.height])
        rows = pl.concat([rows, unseen])
    verbatim = set(map(table.column, request.text))
    rows = rows.with_columns(_spelt_alike(rows[name]) for name in text if name not in verbatim)
    held_out = None if training is None else Fold(np.flatnonzero(training), np.flatnonzero(~training))
    return Dataset(rows, target, held_out)


def _predictors(request: Request, target: str, split: str | None) -> list[str]:
    table = request.table
    excluded = set(map(table.spelt, split_names(table, request.exclude)))
    if not request.features:
        names = [name for name in table.frame.columns if name not in (target, split) and name not in excluded]
        names = _without_labels(table, _without_sparse(table, names, target))
    else:
        asked = dict.fromkeys(map(table.column, split_names(table, request.features)))
        for flag, name in (("--target", target), ("--split", split)):
            if name in asked:
                raise ValueError(f"{quoted(name)} cannot be both {flag} and one of --features")
        names = [name for name in asked if name not in excluded]
    if not names:
        raise ValueError(f"{table.name} has no column left to predict {quoted(target)} from")
    return [table.column(name) for name in names]


def _without_sparse(table: Table, names: list[str], target: str) -> list[str]:
    """A column of occasional remarks would otherwise cost most of the rows."""
    measured = table.frame.filter(table.frame[target].is_not_null())
    sparse = [name for name in names if 2 * measured[name].null_count() > measured.height]
    return _leave_out(names, sparse, "as mostly empty")


def _without_labels(table: Table, names: list[str]) -> list[str]:
    identifiers = set(table.identifier_columns())
    labels = [name for name in names if name in identifiers or _seldom_repeats(table, name)]
    if len(labels) == len(names):
        # With nothing else to go on, a row number is the x of the data.
        labels = [name for name in labels if len(names) > 1 and table.frame[name].dtype == pl.String]
    return _leave_out(names, labels, "as a row number or identifier")


def _seldom_repeats(table: Table, name: str) -> bool:
    """Whether a column is names with the odd repeat, which as a category would only memorize the rows."""
    cells = table.frame[table.column(name)]
    return cells.dtype == pl.String and cells.is_unique().sum() > max(len(cells) / 2, _FEW_LEVELS)


def _leave_out(names: list[str], unwanted: list[str], reason: str) -> list[str]:
    if unwanted:
        notify(f"left out of the predictors {reason}: {listed(unwanted)} (--features overrides this)")
    return [name for name in names if name not in unwanted]


def _complete_rows(
    table: Table, names: list[str], text: list[str], split: str | None
) -> tuple[pl.DataFrame, NDArray[np.bool_]]:
    rows = typed_columns(table, names, text)
    complete, dropped = table.complete_rows(names if split is None else [*names, split])
    if dropped:
        notify(dropped)
    if not complete.any():
        raise ValueError(f"{table.name} has no row with a value in every column that the model uses")
    return rows.filter(complete), complete


def _spelt_alike(cells: pl.Series) -> pl.Series:
    """Wild, WILD and wild are one level, under the commonest spelling."""
    counts = cells.alias("text").value_counts().sort("count", "text", descending=True)
    usual: dict[str, str] = {}
    spellings = {cell: usual.setdefault(level_key(cell), cell) for cell in counts["text"]}
    changed = {cell: level for cell, level in spellings.items() if cell != level}
    if not changed:
        return cells
    notify(
        f"in {quoted(cells.name)}, read {listed(changed)} as {listed(dict.fromkeys(changed.values()))} "
        "(--text keeps a column's spellings apart)"
    )
    return cells.replace(changed)


def _training_marks(table: Table, split: str, complete: NDArray[np.bool_]) -> NDArray[np.bool_]:
    cells = table.frame[split].cast(pl.String).str.strip_suffix(".0")
    meanings = {}
    for value in cells.drop_nulls().unique(maintain_order=True):
        meanings[value] = marks_training(split, value)
        if meanings[value] is None:
            raise ValueError(
                f"{table.locate((cells == value).arg_true()[0], split)}: {quoted(value)} marks neither a "
                "training nor a test row; --split takes train/test, true/false, yes/no or 1/0"
            )
    marks = [value for value, training in meanings.items() if training]
    training = cells.filter(complete).is_in(marks).to_numpy()
    if training.all() or not training.any():
        raise ValueError(
            f"--split: {quoted(split)} leaves no {'test' if training.any() else 'training'} rows"
        )
    notify(f"training on the rows where {quoted(split)} is {listed(marks)}, and testing on the others")
    return training
