"""The loss over many rows, and its gradient, as a function of the weight vector."""

from typing import Any

import numpy as np

from thalweg.neural.graph import CROSS_ENTROPY, Graph, Wiring
from thalweg.neural.propagation import (
    Examples,
    Workspace,
    backward,
    compare,
    forward,
    new_workspace,
    rows_at_a_time,
)
from thalweg.numerics.dense import add_multiple, dot
from thalweg.numerics.jit import Floats, Ints, allocating_entry, entry
from thalweg.numerics.random import Stream
from thalweg.numerics.simd import aligned_zeros, flush_denormals, restore_denormals, window


class Objective:
    """Evaluates one network on rows of `examples`, which must be float64."""

    def __init__(self, graph: Graph, examples: Examples) -> None:
        work = new_workspace(graph, min(len(examples.inputs), rows_at_a_time(graph)), np.dtype(np.float64))
        self.fixed = graph.wiring, work, examples, np.zeros(4, np.uint64)
        self.gradient = aligned_zeros(graph.n_weights, np.float64)

    def with_gradient(self, weights: Floats, rows: Ints, alpha: float) -> tuple[float, Floats]:
        """The mean loss with its penalty, and the gradient."""
        return evaluate(*self.fixed, weights, self.gradient, rows, alpha)[0], self.gradient

    def without_gradient(self, weights: Floats, rows: Ints) -> tuple[float, float]:
        """The mean loss, and the mean number of output layers that are right."""
        return evaluate(*self.fixed, weights, self.gradient[:0], rows, 0.0)


@entry
def evaluate(
    wiring: Wiring,
    work: Workspace,
    examples: Examples,
    stream: Stream,
    weights: Floats,
    gradient: Floats,
    rows: Ints,
    alpha: float,
) -> tuple[float, float]:
    """The mean loss and the mean hits. `gradient` is filled unless it is empty."""
    mode, total, hits = flush_denormals(), 0.0, 0.0
    counts_hits = wiring.loss == CROSS_ENTROPY and not gradient.size
    for first in range(0, rows.size, work.ones.size):
        batch = window(rows, first, min(work.ones.size, rows.size - first))
        forward(wiring, work, weights, examples.inputs, batch, 0.0, stream)
        loss, right = compare(wiring, work, examples, batch, 1.0 / rows.size, counts_hits)
        total, hits = total + loss, hits + right
        if gradient.size:
            backward(wiring, work, weights, gradient, batch.size, 0.0, first > 0)
    total += 0.5 * alpha * dot(weights[: wiring.first_bias], weights)
    add_multiple(gradient[: wiring.first_bias], alpha / rows.size, weights)
    restore_denormals(mode)
    return total / rows.size, hits / rows.size


@allocating_entry
def loss_at_offset(
    offset: Floats,
    fixed: Any,
    start: Floats,
    free: Ints,
    weights: Floats,
    gradient: Floats,
    rows: Ints,
    alpha: float,
) -> tuple[float, Floats]:
    """For the engine: the loss and its gradient once the `free` weights have moved by `offset` from `start`.

    The engine takes each parameter's unit from its starting size. Offsets start at zero, and so share one.
    """
    for i in range(free.size):
        weights[free[i]] = start[free[i]] + offset[i]
    wiring, work, examples, stream = fixed
    loss = evaluate(wiring, work, examples, stream, weights, gradient, rows, alpha)[0]
    for i in range(min(free.size, gradient.size)):
        gradient[i] = gradient[free[i]]
    return loss, gradient[: free.size]
