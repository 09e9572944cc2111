"""What one layer computes on a batch: activations, their slopes, dropout and losses. Arrays are flat."""

import math

import numpy as np

from thalweg.neural.graph import EXP, LINEAR, POISSON, RELU, SIGMOID, SOFTMAX, SQUARED_ERROR, TANH
from thalweg.numerics.jit import kernel, summing_kernel
from thalweg.numerics.random import Stream, random_bits
from thalweg.numerics.simd import Reals, copy_bytes, exp, like, window


@kernel
def activate(values: Reals, sums: Reals, activation: int, width: int) -> None:
    """values = f(sums). Softmax leaves each row of `sums` with a maximum of zero."""
    zero, one = like(sums, 0), like(sums, 1)
    if activation == LINEAR:
        copy_bytes(values, sums)
    elif activation == RELU:
        for i in range(sums.size):
            values[i] = zero if sums[i] < zero else sums[i]
    elif activation in (SIGMOID, TANH):
        # tanh(z) = 2 sigmoid(2z) - 1
        gain = one if activation == SIGMOID else one + one
        for i in range(sums.size):
            values[i] = gain / (one + exp(-gain * sums[i])) - (gain - one)
    else:
        if activation == SOFTMAX:
            _subtract_row_maxima(sums, width)
        for i in range(sums.size):
            values[i] = exp(sums[i])
        if activation == SOFTMAX:
            _normalize_rows(values, width)


@kernel
def _subtract_row_maxima(sums: Reals, width: int) -> None:
    for i in range(sums.size // width):
        row = window(sums, i * width, width)
        highest = row[0]
        for j in range(width):
            highest = row[j] if row[j] > highest else highest
        for j in range(width):
            row[j] -= highest


@summing_kernel
def _normalize_rows(values: Reals, width: int) -> None:
    for i in range(values.size // width):
        row, total = window(values, i * width, width), like(values, 0)
        for j in range(width):
            total += row[j]
        share = like(values, 1) / total
        for j in range(width):
            row[j] *= share


@kernel
def apply_slope(deltas: Reals, values: Reals, activation: int) -> None:
    """deltas *= f'(z), from the values f(z)."""
    zero, one = like(values, 0), like(values, 1)
    if activation == RELU:
        for i in range(values.size):
            deltas[i] = deltas[i] * (one if values[i] > zero else zero)
    elif activation != LINEAR:
        # o(1 - o) for the sigmoid, 1 - o² for tanh, and o for exp.
        constant = one if activation == TANH else zero
        square = zero if activation == EXP else one
        for i in range(values.size):
            deltas[i] *= constant + values[i] * (one - constant - square * values[i])


@kernel
def drop(values: Reals, dropout: float, stream: Stream) -> None:
    """Silence each unit with probability `dropout`, and raise the others so that the mean stays."""
    gain, threshold = like(values, 1.0 / (1.0 - dropout)), np.uint64(dropout * 2**16)
    for first in range(0, values.size, 4):
        bits = random_bits(stream)
        four = window(values, first, 4)  # a layer's room is a multiple of four
        for i in range(4):
            four[i] *= gain * like(values, (bits >> np.uint64(16 * i)) & np.uint64(0xFFFF) >= threshold)


@kernel
def undo_drop(deltas: Reals, values: Reals, dropout: float) -> None:
    """Carry the deltas back through `drop`, and give the surviving units their own values again."""
    zero, kept = like(values, 0), like(values, 1.0 - dropout)
    for i in range(values.size):
        deltas[i] *= zero if values[i] == zero else like(values, 1) / kept
        values[i] *= kept


@summing_kernel
def row_loss(values: Reals, sums: Reals, targets: Reals, activation: int, loss: int) -> float:
    """The loss of one example. Logarithms come from the sums, so that saturated units stay exact."""
    zero, one = like(values, 0), like(values, 1)
    total = zero
    if loss == SQUARED_ERROR:
        for j in range(values.size):
            total += (values[j] - targets[j]) * (values[j] - targets[j])
        return 0.5 * total
    if activation == SOFTMAX:
        highest = zero
        for j in range(values.size):
            total -= targets[j] * sums[j]
            highest = values[j] if values[j] > highest else highest
        return total - math.log(highest)
    for j in range(values.size):
        value, target = values[j], targets[j]
        if loss == POISSON:
            total += value - target + (target * (math.log(target) - sums[j]) if target > zero else zero)
        else:
            total += max(sums[j], zero) - sums[j] * target - math.log(max(value, one - value))
    return total


@kernel
def is_right(values: Reals, targets: Reals, activation: int) -> bool:
    """Whether one example's classes are predicted rightly."""
    likeliest, agrees = 0, True
    for j in range(values.size):
        likeliest = j if values[j] > values[likeliest] else likeliest
        agrees &= (values[j] > 0.5) == (targets[j] > 0.5)
    return targets[likeliest] > 0.5 if activation == SOFTMAX else agrees
