"""Forward and backward propagation of a batch through any acyclic graph of layers."""

from typing import Any, NamedTuple

import numpy as np

from thalweg.neural.graph import SQUARED_ERROR, Graph, Wiring
from thalweg.neural.units import activate, apply_slope, drop, is_right, row_loss, undo_drop
from thalweg.numerics.dense import add_multiple
from thalweg.numerics.jit import Ints, kernel
from thalweg.numerics.matmul import Multiplier, multiply, new_multiplier
from thalweg.numerics.random import Stream
from thalweg.numerics.simd import Reals, aligned_zeros, copy_bytes, like, window


class Examples(NamedTuple):
    """Rows of inputs and targets, and how much each counts."""

    inputs: Reals
    targets: Reals
    importance: Reals


class Workspace(NamedTuple):
    """Room for one batch. Each layer has its own block of rows in `sums`, `values` and `deltas`."""

    sums: Reals
    values: Reals
    deltas: Reals
    ones: Reals
    capacity: int
    multiplier: Multiplier


def new_workspace(graph: Graph, rows: int, dtype: np.dtype[Any]) -> Workspace:
    """Room for up to `rows` rows at a time."""
    capacity = -(-rows // 16) * 16  # each block then begins on a cache line
    sums, values, deltas = aligned_zeros(3 * capacity * graph.n_units, dtype).reshape(3, -1)
    multiplier = new_multiplier(rows, graph.widest, graph.largest_link, dtype)
    return Workspace(sums, values, deltas, np.ones(rows, dtype), capacity, multiplier)


def rows_at_a_time(graph: Graph) -> int:
    """How many rows to propagate together where the choice is free: few enough to stay in the cache."""
    return 256 if graph.largest_link > 2**17 else 64


@kernel
def block(work: Workspace, layer: Any, count: int) -> tuple[int, int]:
    """The start and size of the first `count` rows of a layer's block."""
    return layer.unit * work.capacity, count * layer.size


@kernel
def _is_input(layer: Any) -> bool:
    return layer.first_link == layer.end_link


@kernel
def _own_columns(table: Reals, row: int, layer: Any) -> tuple[int, int]:
    return row * table.shape[1] + layer.column, layer.size


@kernel
def forward(
    wiring: Wiring, work: Workspace, weights: Reals, inputs: Reals, rows: Ints, dropout: float, stream: Stream
) -> None:
    """Fill the workspace with every unit's sum and value for the given rows of `inputs`."""
    count = rows.size
    for position in range(wiring.layers.size):
        layer = wiring.layers[position]
        own = block(work, layer, count)
        sums, values = window(work.sums, *own), window(work.values, *own)
        if _is_input(layer):
            for i in range(count):
                example = window(inputs, *_own_columns(inputs, rows[i], layer))
                copy_bytes(window(values, i * layer.size, layer.size), example)
            continue
        start = window(weights, layer.bias, layer.size)
        for number in range(layer.first_link, layer.end_link):
            link = wiring.links[number]
            source = wiring.layers[link.source]
            matrix = window(weights, link.weight, source.size * layer.size)
            below, shape = window(work.values, *block(work, source, count)), (count, layer.size, source.size)
            multiply(work.multiplier, sums, start, below, matrix, shape, (False, False))
            start = sums
        activate(values, sums, layer.activation, layer.size)
        if dropout and layer.column < 0:
            drop(values, dropout, stream)


@kernel
def compare(
    wiring: Wiring, work: Workspace, examples: Examples, rows: Ints, share: float, counts_hits: bool
) -> tuple[float, float]:
    """After `forward`: the weighted sums of the rows' losses and, if asked for, of their right answers.

    The outputs' sums are replaced by their errors, times `share` and the row's importance, for `backward`.
    """
    total = hits = 0.0
    for position in range(wiring.layers.size):
        layer = wiring.layers[position]
        if _is_input(layer) or layer.column < 0:
            continue
        size, first = layer.size, layer.unit * work.capacity
        for i in range(rows.size):
            sums, values = (
                window(work.sums, first + i * size, size),
                window(work.values, first + i * size, size),
            )
            targets = window(examples.targets, *_own_columns(examples.targets, rows[i], layer))
            importance = examples.importance[rows[i]]
            total += importance * row_loss(values, sums, targets, layer.activation, wiring.loss)
            if counts_hits:
                hits += importance * is_right(values, targets, layer.activation)
            factor = like(sums, share) * importance
            for j in range(size):
                sums[j] = factor * (values[j] - targets[j])
    return total, hits


@kernel
def backward(
    wiring: Wiring, work: Workspace, weights: Reals, gradient: Reals, count: int, dropout: float, adds: bool
) -> None:
    """After `compare`: write the gradient of the loss to `gradient`, or add it if `adds`."""
    tools, nothing = work.multiplier, window(gradient, 0, 0)
    for position in range(wiring.layers.size - 1, -1, -1):
        layer = wiring.layers[position]
        if _is_input(layer):
            continue
        own = block(work, layer, count)
        deltas, values = window(work.deltas, *own), window(work.values, *own)
        _finish_deltas(deltas, values, window(work.sums, *own), layer, dropout, wiring.loss)
        slopes, shape = window(gradient, layer.bias, layer.size), (1, layer.size, count)
        multiply(tools, slopes, slopes if adds else nothing, work.ones, deltas, shape, (False, False))
        for number in range(layer.first_link, layer.end_link):
            link = wiring.links[number]
            source = wiring.layers[link.source]
            below = window(work.values, *block(work, source, count))
            slopes, shape = (
                window(gradient, link.weight, source.size * layer.size),
                (source.size, layer.size, count),
            )
            multiply(tools, slopes, slopes if adds else nothing, below, deltas, shape, (True, False))
            if not _is_input(source):
                matrix = window(weights, link.weight, slopes.size)
                blame, shape = (
                    window(work.deltas, *block(work, source, count)),
                    (count, source.size, layer.size),
                )
                multiply(tools, blame, blame if link.adds else nothing, deltas, matrix, shape, (False, True))
    for i in range(wiring.mask.size):
        gradient[i] *= like(gradient, wiring.mask[i])


@kernel
def _finish_deltas(
    deltas: Reals, values: Reals, errors: Reals, layer: Any, dropout: float, loss: int
) -> None:
    """Turn the blame that later layers left, and an output's errors, into derivatives by the layer's sums."""
    if layer.feeds:
        if dropout and layer.column < 0:
            undo_drop(deltas, values, dropout)
        apply_slope(deltas, values, layer.activation)
    if layer.column < 0:
        return
    # In the other losses, the slope of the matching activation cancels.
    if loss == SQUARED_ERROR:
        apply_slope(errors, values, layer.activation)
    if layer.feeds:
        add_multiple(deltas, like(deltas, 1), errors)
    else:
        copy_bytes(deltas, errors)
