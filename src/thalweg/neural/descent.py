"""The compiled loop of minibatch training: epochs, updates, validation and the decision to stop."""

import math
from typing import Any, NamedTuple

from thalweg.neural.graph import CROSS_ENTROPY, Wiring
from thalweg.neural.propagation import Examples, Workspace, backward, compare, forward
from thalweg.numerics.jit import Floats, Ints, Scalars, entry, kernel, scalars, summing_kernel
from thalweg.numerics.random import Stream, integer_below
from thalweg.numerics.simd import Reals, copy_bytes, flush_denormals, like, restore_denormals, window

CONSTANT, INVERSE_SCALING, ADAPTIVE, COSINE = range(4)
RUNNING, OUT_OF_EPOCHS, STALLED, AT_TARGET, DIVERGED = range(5)
_LOWEST_RATE = 1e-6
# A loss this many times that of an untrained network has exploded.
_EXPLOSION = 1e6

new_settings = scalars(
    adam=bool,
    nesterov=bool,
    shuffle=bool,
    early_stopping=bool,
    schedule=int,
    batch_size=int,
    epochs=int,
    patience=int,
    rate=float,
    power=float,
    momentum=float,
    beta_1=float,
    beta_2=float,
    epsilon=float,
    alpha=float,
    weight_decay=float,
    dropout=float,
    tolerance=float,
    target=float,
)
new_tally = scalars(
    ending=int,
    epoch=int,
    row=int,  # counts through the training rows, then the validation rows
    recorded=int,
    stalled=int,
    examples=int,
    slowing=float,
    first_fade=float,  # beta_1 and beta_2 to the power of `updates`
    second_fade=float,
    untrained_loss=float,
    loss=float,
    validation_loss=float,
    hits=float,
    lowest_loss=float,
    best_loss=float,
    best_hits=float,
    best_epoch=int,
)


class Descent(NamedTuple):
    """All that changes during training."""

    weights: Reals
    gradient: Reals
    # The velocity; or Adam's running means of the gradient and of its square.
    first_moment: Reals
    second_moment: Reals
    best_weights: Reals
    order: Ints
    stream: Stream
    # The training loss, validation loss and validation accuracy of the epochs since the last return.
    curves: Floats
    now: Scalars


@entry
def descend(
    wiring: Wiring,
    work: Workspace,
    settings: Scalars,
    state: Descent,
    examples: Examples,
    rows: Ints,
    held_out: Ints,
    batches: int,
) -> None:
    """Train on `rows` and validate on `held_out`, for at most `batches` batches. Call again to go on."""
    mode, now, given = flush_denormals(), state.now[0], settings[0]
    now.recorded = 0
    for _ in range(batches):
        if now.row == 0:
            arrange(state.order, rows, given.shuffle, state.stream)
        learning = now.row < rows.size
        source, first = (state.order, now.row) if learning else (held_out, now.row - rows.size)
        count = min(given.batch_size, source.size - first)
        batch, dropout = window(source, first, count), given.dropout if learning else 0.0
        forward(wiring, work, state.weights, examples.inputs, batch, dropout, state.stream)
        counts_hits = wiring.loss == CROSS_ENTROPY and not learning
        loss, hits = compare(wiring, work, examples, batch, 1.0 / count, counts_hits)
        if learning:
            backward(wiring, work, state.weights, state.gradient, count, dropout, False)
            penalty = _update(given, state, wiring.first_bias, count, rows.size)
            if now.epoch == 0 and now.row == 0:
                now.untrained_loss = max(now.untrained_loss, (loss + penalty) / count)
            now.loss += (loss + penalty) / rows.size
        else:
            now.validation_loss += loss / held_out.size
            now.hits += hits
        now.row += count
        if now.row == rows.size + held_out.size:
            _end_epoch(given, state, rows.size)
            if now.ending or now.recorded == len(state.curves):
                break
    restore_denormals(mode)


@kernel
def arrange(order: Ints, rows: Ints, shuffle: bool, stream: Stream) -> None:
    """Fill `order` with `rows`, shuffled or as they are."""
    for i in range(rows.size):
        j = integer_below(stream, i + 1) if shuffle else i
        order[i] = order[j]
        order[j] = rows[i]


@kernel
def _update(given: Any, state: Descent, first_bias: int, count: int, epoch_rows: int) -> float:
    """Move the weights against the gradient, and return the penalty that they had."""
    now = state.now[0]
    rate = given.rate * now.slowing
    if given.schedule == COSINE:
        rate *= 0.5 + 0.5 * math.cos(math.pi * (now.epoch + now.row / epoch_rows) / given.epochs)
    elif given.schedule == INVERSE_SCALING:
        rate /= (now.examples + 1.0) ** given.power
    shrink = rate * given.weight_decay
    if given.adam:
        now.first_fade *= given.beta_1
        now.second_fade *= given.beta_2
        rate *= math.sqrt(1.0 - now.second_fade) / (1.0 - now.first_fade)
    squares = 0.0
    for part in range(2):
        # Biases are neither penalized nor shrunk.
        start, size = (first_bias, state.weights.size - first_bias) if part else (0, first_bias)
        step = rate, (1 - part) * given.alpha / count, 1.0 - (1 - part) * shrink
        squares += (1 - part) * _step(given, state, start, size, step)
    return 0.5 * given.alpha * squares


@summing_kernel
def _step(given: Any, state: Descent, start: int, size: int, step: tuple[float, float, float]) -> float:
    """One pass over part of the weights, which also sums their squares."""
    weights, gradient = window(state.weights, start, size), window(state.gradient, start, size)
    first, second = window(state.first_moment, start, size), window(state.second_moment, start, size)
    rate, penalty, kept = like(weights, step[0]), like(weights, step[1]), like(weights, step[2])
    squares = like(weights, 0)
    if given.adam:
        pull_1, pull_2 = like(weights, 1.0 - given.beta_1), like(weights, 1.0 - given.beta_2)
        epsilon = like(weights, given.epsilon)
        for i in range(size):
            weight = weights[i]
            slope = gradient[i] + penalty * weight
            mean = first[i] + pull_1 * (slope - first[i])
            square = second[i] + pull_2 * (slope * slope - second[i])
            first[i], second[i] = mean, square
            weights[i] = kept * weight - rate * mean / (math.sqrt(square) + epsilon)
            squares += weight * weight
    else:
        momentum, nesterov = like(weights, given.momentum), given.nesterov
        for i in range(size):
            weight = weights[i]
            push = rate * (gradient[i] + penalty * weight)
            velocity = momentum * first[i] - push
            first[i] = velocity
            weights[i] = kept * weight + (momentum * velocity - push if nesterov else velocity)
            squares += weight * weight
    return squares


@kernel
def _end_epoch(given: Any, state: Descent, epoch_rows: int) -> None:
    now, record = state.now[0], state.curves[state.now[0].recorded]
    record[0], record[1], record[2] = now.loss, now.validation_loss, now.hits
    watched = now.validation_loss if given.early_stopping else now.loss
    now.stalled = 0 if watched < now.lowest_loss - given.tolerance else now.stalled + 1
    now.lowest_loss = min(now.lowest_loss, watched)
    is_best = now.hits > now.best_hits or (now.hits == now.best_hits and watched < now.best_loss)
    if given.early_stopping and is_best:
        now.stalled = 0 if now.hits > now.best_hits else now.stalled
        now.best_hits, now.best_loss, now.best_epoch = now.hits, watched, now.epoch
        copy_bytes(state.best_weights, state.weights)
    now.epoch += 1
    now.recorded += 1
    now.examples += epoch_rows
    if (
        now.stalled > given.patience
        and given.schedule == ADAPTIVE
        and given.rate * now.slowing > _LOWEST_RATE
    ):
        now.slowing, now.stalled = now.slowing / 5.0, 0
    if not now.loss < _EXPLOSION * now.untrained_loss:
        now.ending = DIVERGED
    elif now.loss <= given.target:
        now.ending = AT_TARGET
    elif now.stalled > given.patience:
        now.ending = STALLED
    elif now.epoch == given.epochs:
        now.ending = OUT_OF_EPOCHS
    now.row, now.loss, now.validation_loss, now.hits = 0, 0.0, 0.0, 0.0
