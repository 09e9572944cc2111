"""Training by Adam or plain descent, in slices that leave room for Ctrl-C and a progress bar."""

import math

import numpy as np

from thalweg.neural import descent
from thalweg.neural.graph import CROSS_ENTROPY, Graph
from thalweg.neural.learner import Learner
from thalweg.neural.options import SCHEDULES, Options
from thalweg.neural.progress import TrainingBar
from thalweg.neural.propagation import Examples, new_workspace
from thalweg.numerics.jit import Ints, Scalars
from thalweg.numerics.simd import aligned_zeros

USUAL_EPOCHS = 200
_ENDINGS = {descent.OUT_OF_EPOCHS: "max_iter", descent.STALLED: "converged", descent.AT_TARGET: "target"}
# Products of a weight and a row in one slice, which is a few hundredths of a second.
_SLICE_WORK = 2**28
_SLICE_EPOCHS = 1024
# A fit that was this many times worse than an untrained network, and is still worse, has diverged.
_WORSE = 20.0


def _settings(options: Options, rows: int) -> Scalars:
    is_adam, schedule = options.solver == "adam", SCHEDULES[options.learning_rate]
    return descent.new_settings(
        adam=is_adam,
        nesterov=options.nesterovs_momentum,
        shuffle=options.shuffle,
        early_stopping=bool(options.early_stopping),
        schedule=descent.CONSTANT if is_adam and schedule != descent.COSINE else schedule,
        batch_size=options.rows_in_batch(rows),
        epochs=min(options.max_iter or USUAL_EPOCHS, 2**62),
        patience=min(options.n_iter_no_change, 2**62),
        rate=options.learning_rate_init,
        power=options.power_t,
        momentum=options.momentum,
        beta_1=options.beta_1,
        beta_2=options.beta_2,
        epsilon=options.epsilon,
        alpha=options.alpha,
        weight_decay=options.weight_decay,
        dropout=options.dropout,
        tolerance=options.tol,
        target=-math.inf if options.target_loss is None else options.target_loss,
    )


def train_in_batches(
    graph: Graph,
    learner: Learner,
    examples: Examples,
    rows: Ints,
    held_out: Ints,
    options: Options,
    bar: TrainingBar,
) -> None:
    """Move `learner` on. Raises ValueError if it diverges."""
    learner.hand_to(options.solver)
    weights, history, settings = learner.weights, learner.history, _settings(options, len(rows))
    batch_size, epochs = int(settings["batch_size"][0]), int(settings["epochs"][0])
    targets = examples.targets
    state = descent.Descent(
        weights,
        aligned_zeros(weights.size, weights.dtype),
        learner.moments[0],
        learner.moments[1],
        weights.copy(),
        np.empty_like(rows),
        learner.stream,
        np.empty((min(epochs, _SLICE_EPOCHS), 3)),
        descent.new_tally(
            examples=learner.examples_seen,
            slowing=learner.slowing,
            first_fade=learner.fades[0],
            second_fade=learner.fades[1],
            untrained_loss=graph.n_outputs + float(np.vdot(targets, targets)) / len(targets),
            lowest_loss=math.inf,
            best_loss=math.inf,
        ),
    )
    now, work, earlier = state.now[0], new_workspace(graph, batch_size, weights.dtype), len(history.loss)
    batches = max(_SLICE_WORK // ((batch_size + 16) * (graph.n_weights + 200 * len(graph.links))), 1)
    try:
        while not now["ending"]:
            descent.descend(graph.wiring, work, settings, state, examples, rows, held_out, batches)
            loss, validation_loss, hits = state.curves[: now["recorded"]].T
            if options.verbose:
                for epoch, value in enumerate(loss, len(history.loss) + 1):
                    print(f"Iteration {epoch}, loss = {value:.8f}")
            history.loss += loss.tolist()
            if len(held_out):
                history.validation_loss += validation_loss.tolist()
                if graph.wiring.loss == CROSS_ENTROPY:
                    history.validation_accuracy += (hits / (len(held_out) * len(graph.outputs))).tolist()
            latest = history.loss[-1] if history.loss else now["loss"] * len(rows) / max(now["row"], 1)
            bar.update(now["epoch"] + now["row"] / (len(rows) + len(held_out)), epochs, latest)
    finally:
        learner.fades = float(now["first_fade"]), float(now["second_fade"])
        learner.slowing, learner.examples_seen = float(now["slowing"]), int(now["examples"])
        history.kept = len(history.loss) - 1
        if options.early_stopping and now["best_loss"] < math.inf:
            weights[:] = state.best_weights
            history.kept = min(earlier + int(now["best_epoch"]), history.kept)
    kept, worst = history.loss[history.kept], max(history.loss[earlier:])
    has_exploded = kept > now["untrained_loss"] and worst > _WORSE * now["untrained_loss"]
    if now["ending"] == descent.DIVERGED or has_exploded or not np.isfinite(weights).all():
        raise ValueError(
            f"training diverged: the loss reached {history.loss[-1]:.3g} in epoch {now['epoch']}; "
            f"use a learning rate below {options.learning_rate_init:g}"
        )
    history.ending = _ENDINGS[now["ending"]]
