"""The result of `thalweg fit`, for people and for programs."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from thalweg.assess.scores import ClassificationScore, RegressionScore, Score
from thalweg.assess.table_model import TableModel
from thalweg.cli.fitting.family import Description
from thalweg.cli.output import print_json
from thalweg.tables.spelling import plural

_MOST_CLASSES_SHOWN = 30


class Outcome(NamedTuple):
    """`unseen` is from cross-validation if there are `folds`, and otherwise from the user's test rows."""

    name: str
    model: TableModel
    description: Description
    training: Score
    unseen: Score | None
    folds: int | None
    seed: int


def print_outcome(outcome: Outcome, as_json: bool) -> None:
    """Print the model, and then its error on unseen rows beside the baseline's."""
    if as_json:
        print_json(_fields(outcome))
        return
    title, text, _ = outcome.description
    lines = [f"{outcome.model.target}: {title}, fitted to {plural(outcome.training.rows, 'row')}", "", text]
    if outcome.unseen is not None:
        lines += ["", *_assessment(outcome.unseen, outcome.folds, outcome.seed)]
    measure, value = _measure(outcome.training)
    lines += ["", f"On the training rows, which flatter it: {measure} {_figure(value)}"]
    # Names come from the user's file, and must not steer the terminal.
    print("".join(c if c.isprintable() or c == "\n" else " " for c in "\n".join(lines)))


def _fields(outcome: Outcome) -> dict[str, Any]:
    method = {"method": "test" if outcome.folds is None else "cross-validation", "folds": outcome.folds}
    return {
        "model": outcome.name,
        "task": "regression" if isinstance(outcome.training, RegressionScore) else "classification",
        "target": outcome.model.target,
        "features": outcome.model.encoding.columns,
        "levels": outcome.model.encoding.levels,
        "rows": outcome.training.rows,
        "seed": outcome.seed,
        **outcome.description.fields,
        "training": dataclasses.asdict(outcome.training),
        "validation": None if outcome.unseen is None else method | dataclasses.asdict(outcome.unseen),
    }


def _measure(score: Score) -> tuple[str, float]:
    return (
        ("mean squared error", score.mse)
        if isinstance(score, RegressionScore)
        else ("accuracy", score.accuracy)
    )


def _assessment(score: Score, folds: int | None, seed: int) -> Iterator[str]:
    kind = "test" if folds is None else "cross-validated"
    how = "" if folds is None else f", in {folds} shuffled folds (seed {seed})"
    yield f"On {plural(score.rows, 'unseen row')}{how}:"
    measure, value = _measure(score)
    if isinstance(score, RegressionScore):
        guess, baseline = "predicting the mean", score.baseline_mse
    else:
        guess, baseline = "predicting the commonest class", score.baseline_accuracy
    spread = "" if math.isnan(score.standard_error) else f"(standard error {_figure(score.standard_error)})"
    yield from aligned([[f"{kind} {measure}", _figure(value), spread], [guess, _figure(baseline), ""]])
    if score.is_useless:
        yield f"The model does no better than {guess}."
    if isinstance(score, ClassificationScore):
        yield ""
        yield from _confusion(score)


def _confusion(score: ClassificationScore) -> Iterator[str]:
    if len(score.classes) > _MOST_CLASSES_SHOWN:
        yield f"The confusion matrix of {len(score.classes)} classes is in the output of --json."
        return
    yield "Confusion matrix (a row for each true class, a column for each predicted one):"
    labels = list(map(str, score.classes))
    counts = [[label, *map(str, row)] for label, row in zip(labels, score.confusion, strict=True)]
    yield from aligned([["", *labels], *counts])


def _figure(value: float) -> str:
    """Three digits after a leading zero, and otherwise four: as many as an estimated error deserves."""
    return f"{value:#.{3 if value < 1 else 4}g}".rstrip(".") if value else "0"


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The lines of a table whose first column is labels."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for label, *cells in rows:
        yield "  ".join(["", label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
