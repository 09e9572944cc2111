"""One fit of a network: the choice of solver, the held-out rows, restarts, and what a failure leaves."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from thalweg.neural.examples import split
from thalweg.neural.learner import Learner
from thalweg.neural.minibatch import train_in_batches
from thalweg.neural.options import Options
from thalweg.neural.progress import TrainingBar
from thalweg.neural.propagation import Examples
from thalweg.numerics.jit import Ints
from thalweg.numerics.random import new_stream

if TYPE_CHECKING:
    from thalweg.neural.network import Network

# Up to this many products of a weight and a row, hundreds of passes over all rows take under a second.
_FULL_BATCH_WORK = 2**22


def train(
    network: "Network",
    examples: Examples,
    rows: Ints,
    held_out: Ints,
    options: Options,
    bar: TrainingBar,
    usual_weight: float | None = None,
) -> Ints:
    """Train on from the network's present state, and return the rows that were held out.

    After an error the network is unchanged. After Ctrl-C it keeps what it has learned.
    A row of `usual_weight`, by default the mean importance, takes a step of the usual size.
    """
    graph = network.graph
    if options.solver == "auto":
        is_small = len(rows) * graph.n_weights <= _FULL_BATCH_WORK and options.batch_size in ("auto", "full")
        options = dataclasses.replace(
            options, solver="l-bfgs" if is_small and not options.needs_minibatches else "adam"
        )
    stops_early = len(held_out) > 0 if options.early_stopping == "auto" else bool(options.early_stopping)
    if stops_early and not len(held_out):
        [(rows, held_out)] = split(examples.targets, rows, options.validation_fraction, network.seed)
    # The kernels take means over rows, so the importances are brought to a mean of one.
    importance, mean = examples.importance.copy(), float(usual_weight or examples.importance[rows].mean())
    importance[rows] /= mean
    importance[held_out] /= importance[held_out].mean() if len(held_out) else 1.0
    examples = examples._replace(importance=importance)
    options = dataclasses.replace(options, early_stopping=stops_early, alpha=options.alpha / mean)
    solve = train_in_batches
    if not isinstance(options.solver, str):
        from thalweg.neural.full_batch import train_by_engine as solve

    finished: list[Learner] = []
    learner = network.learner
    for attempt in range(options.n_restarts + 1):
        if attempt:
            generator = np.random.default_rng([network.seed, len(network.history.loss), attempt])
            learner = Learner(graph.random_weights(generator), new_stream(generator))
        learner = learner.working_copy(examples.inputs.dtype)
        try:
            solve(graph, learner, examples, rows, held_out, options, bar)
        except KeyboardInterrupt:
            learner.history.ending = "interrupted"
            if finished or np.isfinite(learner.weights).all():
                network.learner = finished[0] if finished else learner
            raise
        finished = [min([*finished, learner], key=lambda one: _final_loss(one, len(held_out) > 0))]
        if learner.history.ending == "target":
            break
    network.learner = finished[0]
    return held_out


def _final_loss(learner: Learner, is_validated: bool) -> float:
    history = learner.history
    return (history.validation_loss if is_validated else history.loss)[history.kept - len(history.loss)]
