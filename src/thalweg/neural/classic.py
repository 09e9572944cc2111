"""The textbook trainer: sigmoid units, small random weights, and a plain update after each example."""

import math

import numpy as np

from thalweg.neural.network import Network
from thalweg.numerics.jit import Floats

# Much smaller weights leave the hidden units alike, and XOR then stalls on its plateau.
_STARTING_LIMIT = 0.5
_MOST_EPOCHS = 20_000
# Without a number of epochs, training ends once the root mean square error is this low.
_CLOSE_ENOUGH = 0.04
# Below this sum of squared errors, no single output can be on the wrong side of 0.5.
_ALL_RIGHT = 0.2


def classic_network(sizes: list[int], seed: int | None) -> Network:
    """Fully connected layers of sigmoid units, with weights and biases drawn from ±0.5."""
    network = Network(sizes, seed=seed)
    network.weights = network.graph.random_weights(np.random.default_rng(network.seed), _STARTING_LIMIT)
    return network


def train_classically(
    network: Network, inputs: Floats, targets: Floats, rate: float, epochs: int | None
) -> None:
    """Δw = rate · δ · input, example by example, for exactly `epochs` or until the errors are small."""
    squared_errors = min(_CLOSE_ENOUGH**2 * targets.size, _ALL_RIGHT)
    if epochs != 0:
        network.fit(
            inputs,
            targets,
            solver="sgd",
            batch_size=1,
            shuffle=False,
            momentum=0.0,
            learning_rate_init=rate,
            max_iter=epochs or _MOST_EPOCHS,
            n_iter_no_change=math.inf,
            target_loss=None if epochs else 0.5 * squared_errors / len(targets),
        )
