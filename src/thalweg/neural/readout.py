"""The values of a network's units on new rows, in bounded memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from thalweg.neural.graph import Graph, Wiring
from thalweg.neural.propagation import Workspace, block, forward, new_workspace, rows_at_a_time
from thalweg.numerics.jit import Ints, entry
from thalweg.numerics.random import Stream
from thalweg.numerics.simd import Reals, copy_bytes, flush_denormals, restore_denormals, window

_UNUSED_STREAM = np.zeros(4, np.uint64)


def pieces(graph: Graph, rows: int) -> list[slice]:
    """Runs of rows that take a few megabytes and a few hundredths of a second each."""
    step = max(min(2**18 // graph.n_inputs, 2**29 // graph.n_weights), rows_at_a_time(graph))
    return [slice(first, first + step) for first in range(0, rows, step)]


def read_layers(graph: Graph, weights: Reals, inputs: Reals, names: Sequence[Any]) -> Reals:
    """The values of the named layers side by side, for contiguous `inputs` in the precision of `weights`."""
    count = max(min(len(inputs), rows_at_a_time(graph)), 1)
    work, rows = new_workspace(graph, count, weights.dtype), np.arange(count)
    wanted = np.array([graph.positions[name] for name in names])
    result = np.empty((len(inputs), sum(graph.layers[name].size for name in names)), weights.dtype)
    for piece in pieces(graph, len(inputs)):
        _read(graph.wiring, work, weights, inputs[piece], rows, wanted, result[piece], _UNUSED_STREAM)
    return result


@entry
def _read(
    wiring: Wiring,
    work: Workspace,
    weights: Reals,
    inputs: Reals,
    rows: Ints,
    wanted: Ints,
    result: Reals,
    stream: Stream,
) -> None:
    mode = flush_denormals()
    for first in range(0, len(inputs), rows.size):
        count, column = min(rows.size, len(inputs) - first), 0
        forward(wiring, work, weights, inputs[first:], window(rows, 0, count), 0.0, stream)
        for position in wanted:
            layer = wiring.layers[position]
            values, size = window(work.values, *block(work, layer, count)), layer.size
            for i in range(count):
                place = (first + i) * result.shape[1] + column
                copy_bytes(window(result, place, size), window(values, i * size, size))
            column += size
    restore_denormals(mode)
