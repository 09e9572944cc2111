"""The compiled loop of the perceptron's two rules."""

import math
from typing import Any, NamedTuple

import numpy as np

from thalweg.neural.descent import AT_TARGET, DIVERGED, OUT_OF_EPOCHS, STALLED, arrange
from thalweg.neural.progress import TrainingBar
from thalweg.numerics.dense import add_multiple, dot
from thalweg.numerics.jit import Floats, Ints, Scalars, entry, kernel, scalars
from thalweg.numerics.random import Stream

# Products of a weight and an input between two returns to Python, which is a few hundredths of a second.
_SLICE_WORK = 2**25
_SLICE_EPOCHS = 1024
# Errors this many times those of zero weights have exploded.
_EXPLOSION = 1e3

new_rule = scalars(
    threshold=bool,
    averages=bool,
    shuffle=bool,
    bias_input=float,
    rate=float,
    batch_size=int,
    skip_within=float,
    epochs=int,
    tolerance=float,
    patience=int,
)
_new_tally = scalars(
    ending=int, epoch=int, row=int, recorded=int, stalled=int, seen=int, loss=float, lowest=float
)


class Lesson(NamedTuple):
    """The examples, each with its class's number and its importance, and the rows to use."""

    inputs: Floats
    classes: Ints
    importance: Floats
    rows: Ints


class _State(NamedTuple):
    # One row for each unit, with the bias last.
    weights: Floats
    # The changes that wait for the end of the batch.
    pending: Floats
    # Every change times the examples seen before it, from which the mean weights follow.
    dated: Floats
    # Whether each unit has erred in this epoch, and whether it has had an epoch without an error.
    erred: Ints
    done: Ints
    order: Ints
    stream: Stream
    losses: Floats
    now: Scalars


def teach(weights: Floats, lesson: Lesson, rule: Scalars, stream: Stream, bar: TrainingBar) -> list[float]:
    """Train `weights` in place. Returns each epoch's loss."""
    pending, dated = np.zeros((2, *weights.shape))
    erred, done = np.zeros((2, len(weights)), np.int64)
    order, tally = np.empty_like(lesson.rows), _new_tally(lowest=math.inf)
    state = _State(weights, pending, dated, erred, done, order, stream, np.empty(_SLICE_EPOCHS), tally)
    now, losses = tally[0], []
    while not now["ending"]:
        _teach(rule, state, lesson, max(_SLICE_WORK // (weights.size + 32), 1))
        losses += state.losses[: now["recorded"]].tolist()
        bar.update(now["epoch"], int(rule["epochs"][0]), losses[-1] if losses else now["loss"])
    if rule["averages"][0]:
        weights[done == 0] -= dated[done == 0] / now["seen"]
    untrained = len(weights) * lesson.importance.sum()
    if not (np.isfinite(weights).all() and losses[-1] < _EXPLOSION * untrained):
        raise ValueError(f"training diverged: the errors kept growing; use an eta0 below {rule['rate'][0]:g}")
    return losses


@entry
def _teach(rule: Scalars, state: _State, lesson: Lesson, examples: int) -> None:
    now, given, units = state.now[0], rule[0], len(state.weights)
    changed = state.weights if given.batch_size == 1 else state.pending
    now.recorded = 0
    for _ in range(examples):
        if now.row == 0:
            arrange(state.order, lesson.rows, given.shuffle, state.stream)
        row = state.order[now.row]
        x, importance = lesson.inputs[row], lesson.importance[row]
        for unit in range(units):
            if state.done[unit]:
                continue
            target = 1.0 if lesson.classes[row] == (unit if units > 1 else 1) else -1.0
            error = _error(given, target, dot(x, state.weights[unit]) + state.weights[unit, x.size])
            now.loss += importance * (error != 0.0 if given.threshold else 0.5 * error * error)
            if error != 0.0 and (given.threshold or not abs(error) < given.skip_within):
                state.erred[unit], step = 1, given.rate * importance * error
                _add_example(changed[unit], step, x, given.bias_input)
                if given.averages:
                    _add_example(state.dated[unit], now.seen * step, x, given.bias_input)
        now.row += 1
        now.seen += 1
        if given.batch_size > 1 and (now.row % given.batch_size == 0 or now.row == lesson.rows.size):
            for unit in range(units):
                for j in range(x.size + 1):
                    state.weights[unit, j] += state.pending[unit, j]
                    state.pending[unit, j] = 0.0
        if now.row == lesson.rows.size:
            _end_epoch(given, state)
            if now.ending or now.recorded == state.losses.size:
                break


@kernel
def _error(given: Any, target: float, total: float) -> float:
    if not given.threshold:
        return target - total
    # An example on the boundary is a mistake for either class.
    return 0.0 if target * total > 0.0 else 2.0 * target


@kernel
def _add_example(weights: Floats, step: float, x: Floats, bias_input: float) -> None:
    add_multiple(weights[: x.size], step, x)
    weights[x.size] += step * bias_input


@kernel
def _end_epoch(given: Any, state: _State) -> None:
    now, all_done = state.now[0], True
    for unit in range(state.done.size):
        state.done[unit], state.erred[unit] = 1 - state.erred[unit], 0
        all_done &= state.done[unit] == 1
    state.losses[now.recorded] = now.loss
    now.stalled = 0 if now.loss < (1.0 - given.tolerance) * now.lowest else now.stalled + 1
    now.lowest = min(now.lowest, now.loss)
    now.recorded += 1
    now.epoch += 1
    if not now.loss < np.inf:
        now.ending = DIVERGED
    elif all_done:
        now.ending = AT_TARGET
    elif now.stalled >= given.patience:
        now.ending = STALLED
    elif now.epoch == given.epochs:
        now.ending = OUT_OF_EPOCHS
    now.row, now.loss = 0, 0.0
