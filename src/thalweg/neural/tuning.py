"""What `solver="auto"` does for the MLP estimators: it lets held-out rows choose the penalty and the length.

Short pilot fits walk along a ladder of penalties, and then double in length for as long as that pays.
The final fit uses all rows. Its rate falls to zero along a cosine, so it ends settled rather than jittering.
"""

import copy
import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

from thalweg.neural.examples import split
from thalweg.neural.network import Network
from thalweg.neural.options import Options
from thalweg.neural.progress import TrainingBar
from thalweg.neural.propagation import Examples
from thalweg.neural.training import train
from thalweg.numerics.jit import Ints

# With fewer rows, none can be spared: the network fits them all by L-BFGS, under a light penalty.
_FEWEST_TO_HOLD_OUT = 20
_LIGHT_ALPHA, _TINY_RESTARTS = 1e-3, 4
# Folds are added until this many rows have been held out.
_ENOUGH_HELD_OUT, _MOST_FOLDS, _FOLD_FRACTION = 300, 5, 0.2
# The penalties are on the loss summed over all rows, so that the same ones suit any number of rows.
_PENALTIES = [10.0 ** (rung / 2) for rung in range(-8, 6)]
_FIRST_RUNG = 7
_FIRST_UPDATES, _MOST_UPDATES = 600, 40_000
# A pilot is lengthened only up to this many products of a weight and a row, which is about a second.
_MOST_WORK = 2**34
# The share by which the held-out loss must fall to justify another rung, or twice the time.
_RUNG_GAIN, _LENGTH_GAIN = 0.002, 0.05


def plan_training(
    network: Network, examples: Examples, rows: Ints, options: Options, free: set[str], bar: TrainingBar
) -> Options:
    """`options`, with the solver and those named in `free` chosen for these rows."""

    def choose(**values: Any) -> Options:
        chosen = {name: value for name, value in values.items() if name in free or name == "solver"}
        return dataclasses.replace(options, **chosen)

    graph, mean_weight = network.graph, float(examples.importance[rows].mean())
    is_tiny = len(rows) < _FEWEST_TO_HOLD_OUT
    if is_tiny and not options.needs_minibatches:
        return choose(solver="l-bfgs", alpha=_LIGHT_ALPHA * mean_weight, n_restarts=_TINY_RESTARTS)
    batch_size = choose(batch_size=_batch_size(len(rows))).rows_in_batch(len(rows))
    batches = math.ceil(len(rows) / batch_size)

    def recipe(rung: int, epochs: int) -> Options:
        settled = choose(
            solver="adam",
            batch_size=batch_size,
            learning_rate="cosine",
            learning_rate_init=min(0.1 / math.sqrt(graph.widest), 0.03),
            alpha=_PENALTIES[rung] * mean_weight * batch_size / len(rows),
        )
        return dataclasses.replace(settled, max_iter=epochs, n_iter_no_change=math.inf)

    most = options.max_iter or math.inf
    epochs = int(min(max(math.ceil(_FIRST_UPDATES / batches), _fewest_epochs(len(rows))), most))
    if is_tiny:
        return recipe(0, epochs)
    most = min(most, max(_MOST_UPDATES / batches, 8 * epochs), _MOST_WORK / (graph.n_weights * len(rows)))
    count = min(math.ceil(_ENOUGH_HELD_OUT / (_FOLD_FRACTION * len(rows))), _MOST_FOLDS)
    folds = split(examples.targets, rows, _FOLD_FRACTION, network.seed, count)

    @functools.cache
    def held_out_loss(rung: int, epochs: int) -> float:
        bar.stage = "choosing the penalty and the length"
        pilot_options = dataclasses.replace(
            recipe(rung, epochs), early_stopping=False, n_restarts=0, verbose=False
        )
        total = 0.0
        for fold in folds:
            pilot = copy.copy(network)
            train(pilot, examples, *fold, pilot_options, bar)
            total += pilot.history.validation_loss[-1]
        return total

    rungs = range(len(_PENALTIES)) if "alpha" in free else range(0)
    rung = _walk(lambda rung: held_out_loss(rung, epochs), _FIRST_RUNG, rungs)
    while 2 * epochs <= most and held_out_loss(rung, 2 * epochs) < (1 - _LENGTH_GAIN) * held_out_loss(
        rung, epochs
    ):
        epochs *= 2
    bar.stage = "training"
    return recipe(rung, epochs)


def _batch_size(rows: int) -> int:
    """About the square root of the rows, as a power of two from 16 to 256."""
    return 2 ** min(max(round(math.log2(rows) / 2), 4), 8)


def _fewest_epochs(rows: int) -> int:
    """Many rows need few passes."""
    return min(max(round(1500 / math.sqrt(rows)), 3), 20)


def _walk(loss: Callable[[int], float], rung: int, rungs: range) -> int:
    """Go up or else down the ladder for as long as the loss falls."""
    for direction in (1, -1):
        start = rung
        while rung + direction in rungs and loss(rung + direction) < (1 - _RUNG_GAIN) * loss(rung):
            rung += direction
        if rung != start:
            break
    return rung
