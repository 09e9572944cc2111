"""What `solver="auto"` does for the MLP estimators: it lets held-out rows choose the penalty and the length.

Short pilot fits walk along a ladder of penalties, and then double in length for as long as that pays.
Where they explain little, a longer one tries a sharper start, which suits targets that turn many times.
The final fit uses all rows. Its rate falls to zero along a cosine, so it ends settled rather than jittering.
"""

import copy
import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from thalweg.neural.examples import split
from thalweg.neural.graph import Graph
from thalweg.neural.network import Network
from thalweg.neural.options import Options
from thalweg.neural.progress import TrainingBar
from thalweg.neural.propagation import Examples
from thalweg.neural.training import train
from thalweg.numerics.jit import Ints
from thalweg.numerics.simd import Reals

# With fewer rows, none can be spared: the network fits them all by L-BFGS, under a light penalty.
# Measured numbers are noisy, and a curve through them all predicts badly, so those are spared sooner.
_FEWEST_LABELS, _FEWEST_NUMBERS = 20, 8
_LIGHT_ALPHA, _TINY_RESTARTS = 1e-3, 4
# L-BFGS would ignore these, so whoever sets one gets Adam.
_DESCENT_OPTIONS = {"batch_size", "learning_rate", "learning_rate_init"}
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
# With few inputs, the usual starting weights leave the first layer nearly linear, and descent stalls there.
# A sharp start is tried if the held-out loss, which begins near 0.5, stays above this. It must gain clearly.
_FEW_INPUTS, _UNEXPLAINED, _SHARP_GAIN = 8, 0.02, 0.2
_SHARP_LENGTH, _SHARP_RUNG, _SHARP_UPDATES = 8.0, 1, 10_000


def plan_training(
    network: Network, examples: Examples, rows: Ints, options: Options, free: set[str], bar: TrainingBar
) -> Options:
    """`options`, with the solver and those in `free` chosen for these rows. May redraw `network`'s start."""
    choose = functools.partial(_choose, options, free)
    graph, mean_weight = network.graph, float(examples.importance[rows].mean())
    is_tiny = not _can_spare_rows(examples, rows)
    if is_tiny and not options.needs_minibatches and free >= _DESCENT_OPTIONS:
        return choose(solver="l-bfgs", alpha=_LIGHT_ALPHA * mean_weight, n_restarts=_TINY_RESTARTS)
    batch_size = choose(batch_size=_batch_size(len(rows))).rows_in_batch(len(rows))
    batches = math.ceil(len(rows) / batch_size)

    def recipe(rung: int, epochs: int) -> Options:
        settled = choose(
            solver="adam",
            batch_size=batch_size,
            learning_rate="cosine",
            learning_rate_init=_rate(graph),
            alpha=_PENALTIES[rung] * mean_weight * batch_size / len(rows),
        )
        return dataclasses.replace(settled, max_iter=epochs, n_iter_no_change=math.inf)

    most = options.max_iter or math.inf
    epochs = int(min(max(math.ceil(_FIRST_UPDATES / batches), _fewest_epochs(len(rows))), most))
    if is_tiny:
        return recipe(0, int(min(max(epochs, _SHARP_UPDATES / batches), most)))
    most = min(most, max(_MOST_UPDATES / batches, 8 * epochs), _MOST_WORK / (graph.n_weights * len(rows)))
    count = min(math.ceil(_ENOUGH_HELD_OUT / (_FOLD_FRACTION * len(rows))), _MOST_FOLDS)
    folds = split(examples.targets, rows, _FOLD_FRACTION, network.seed, count)

    @functools.cache
    def fold_loss(start: Network, fold: int, rung: int, epochs: int) -> float:
        bar.stage = "choosing the penalty and the length"
        pilot_options = dataclasses.replace(
            recipe(rung, epochs), early_stopping=False, n_restarts=0, verbose=False
        )
        pilot = copy.copy(start)
        train(pilot, examples, *folds[fold], pilot_options, bar)
        return pilot.history.validation_loss[-1]

    def held_out_loss(start: Network, rung: int, epochs: int, count: int = count) -> float:
        return sum(fold_loss(start, fold, rung, epochs) for fold in range(count)) / count

    def lengthen(start: Network, rung: int, epochs: int) -> int:
        loss = functools.partial(held_out_loss, start, rung)
        while 2 * epochs <= most and loss(2 * epochs) < (1 - _LENGTH_GAIN) * loss(epochs):
            epochs *= 2
        return epochs

    rungs = range(len(_PENALTIES)) if "alpha" in free else range(0)
    rung = _walk(lambda rung: held_out_loss(network, rung, epochs), _FIRST_RUNG, rungs)
    sharp_epochs = max(epochs, int(min(_SHARP_UPDATES / batches, most)))
    epochs = lengthen(network, rung, epochs)
    usual = functools.partial(held_out_loss, network, rung, epochs)
    if graph.n_inputs <= _FEW_INPUTS and len(graph.layers) > 2 and usual() > _UNEXPLAINED:
        sharp = _sharpened(network, examples, rows)
        # One fold is usually enough to reject it.
        if all(
            held_out_loss(sharp, _SHARP_RUNG, sharp_epochs, n) < (1 - gain) * usual(n)
            for n, gain in ((1, 0.0), (count, _SHARP_GAIN))
        ):
            rung, epochs = _SHARP_RUNG, lengthen(sharp, _SHARP_RUNG, sharp_epochs)
            network.learner = sharp.learner
    bar.stage = "training"
    return recipe(rung, epochs)


def plan_early_stopping(graph: Graph, rows: int, options: Options, free: set[str]) -> Options:
    """`options` for a fit that a validation set ends: its epochs must gain enough to outlast the patience."""
    return _choose(
        options, free, solver="adam", batch_size=_batch_size(rows), learning_rate_init=_rate(graph)
    )


def _choose(options: Options, free: set[str], **values: Any) -> Options:
    chosen = {name: value for name, value in values.items() if name in free or name == "solver"}
    return dataclasses.replace(options, **chosen)


def _can_spare_rows(examples: Examples, rows: Ints) -> bool:
    """Whether held-out rows can tell anything. In a whole truth table, no unseen row is left to predict."""
    if len(rows) > 2**_FEW_INPUTS:
        return True
    inputs = examples.inputs[rows]
    if not _has_two_values(examples.targets[rows]):
        return len(rows) >= _FEWEST_NUMBERS
    is_whole = _has_two_values(inputs) and len(np.unique(inputs, axis=0)) == len(rows) == 2 ** inputs.shape[1]
    return len(rows) >= _FEWEST_LABELS and not is_whole


def _has_two_values(table: Reals) -> bool:
    return bool(((table == table.min(axis=0)) | (table == table.max(axis=0))).all())


def _sharpened(network: Network, examples: Examples, rows: Ints) -> Network:
    """A copy whose first hidden units are steep, and each turn at one of the rows."""
    sharp = copy.copy(network)
    sharp.learner = network.learner.working_copy(network.learner.weights.dtype)
    weights = sharp.weights_between(0, 1)
    weights *= _SHARP_LENGTH / np.linalg.norm(weights, axis=0).mean()
    turns = examples.inputs[np.random.default_rng(network.seed).choice(rows, weights.shape[1])]
    sharp.bias(1)[:] = -np.einsum("ji,ij->j", turns, weights)
    return sharp


def _rate(graph: Graph) -> float:
    return min(0.1 / math.sqrt(graph.widest), 0.03)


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
