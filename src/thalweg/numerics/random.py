"""Random numbers inside kernels: NumPy's SFC64 generator, with its state in a plain array."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from thalweg.numerics.jit import kernel

Stream: TypeAlias = NDArray[np.uint64]


def new_stream(generator: np.random.Generator) -> Stream:
    """An independent stream, seeded from `generator`."""
    return generator.bit_generator.random_raw(4)


@kernel
def random_bits(stream: Stream) -> np.uint64:
    """64 random bits."""
    a, b, c, counter = stream[0], stream[1], stream[2], stream[3]
    bits = a + b + counter
    stream[0] = b ^ (b >> np.uint64(11))
    stream[1] = c + (c << np.uint64(3))
    stream[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + bits
    stream[3] = counter + np.uint64(1)
    return bits


@kernel
def uniform(stream: Stream) -> float:
    """A number in [0, 1)."""
    return float(np.int64(random_bits(stream) >> np.uint64(11))) * 2.0**-53


@kernel
def integer_below(stream: Stream, count: int) -> int:
    """One of 0, ..., count - 1."""
    return int(uniform(stream) * count)


@kernel
def normal(stream: Stream) -> float:
    """A standard normal number, by Marsaglia's polar method."""
    while True:
        u = 2.0 * uniform(stream) - 1.0
        v = 2.0 * uniform(stream) - 1.0
        square = u * u + v * v
        if 0.0 < square < 1.0:
            return u * math.sqrt(-2.0 * math.log(square) / square)
