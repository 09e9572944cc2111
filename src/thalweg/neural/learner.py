"""A network's weights together with all that training must remember in order to go on."""

import copy
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from thalweg.neural.graph import Graph
from thalweg.numerics.random import Stream
from thalweg.numerics.simd import Reals, aligned_zeros


@dataclass
class History:
    """The course of training so far, with one entry for each epoch or iteration.

    Attributes
    ----------
    loss
        The mean loss over the training rows, penalty included.
    validation_loss, validation_accuracy
        The same, without the penalty, and the share of right answers (under cross-entropy) on held-out rows.
    kept
        The index of the epoch whose weights the network has.
    ending
        Why the last fit ended: "max_iter", "converged", "target" or "interrupted".
    """

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)
    kept: int = -1
    ending: str = ""


@dataclass
class Learner:
    """`moments`, `fades` and `slowing` belong to `solver`, and are dropped when another takes over."""

    weights: Reals
    stream: Stream
    solver: str = ""
    moments: Reals = field(default_factory=lambda: np.zeros((2, 0)))
    fades: tuple[float, float] = (1.0, 1.0)
    slowing: float = 1.0
    examples_seen: int = 0
    history: History = field(default_factory=History)

    def working_copy(self, dtype: Any) -> Self:
        """A copy in that precision, with arrays aligned for the kernels."""
        twin, size = copy.copy(self), self.weights.size
        arrays = aligned_zeros(3 * (-(-size // 16) * 16), dtype).reshape(3, -1)[:, :size]
        twin.weights, twin.moments, twin.stream = arrays[0], arrays[1:], self.stream.copy()
        twin.weights[:] = self.weights
        twin.moments[:, : self.moments.shape[1]] = self.moments
        twin.history = History(**{name: copy.copy(value) for name, value in vars(self.history).items()})
        return twin

    def hand_to(self, solver: str) -> None:
        """Let `solver` train next."""
        if solver != self.solver:
            self.solver, self.moments[:], self.fades, self.slowing = solver, 0.0, (1.0, 1.0), 1.0

    def stored(self) -> dict[str, Any]:
        """Plain data for a model file."""
        curves = {name: np.array(v) if isinstance(v, list) else v for name, v in vars(self.history).items()}
        return vars(self) | {"history": curves}

    @classmethod
    def from_stored(cls, stored: dict[str, Any], graph: Graph) -> Self:
        """The inverse of `stored`."""
        curves = {
            name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in stored["history"].items()
        }
        fields: dict[str, Any] = stored | {"history": History(**curves)}
        learner = cls(**fields)
        weights, stream = learner.weights, learner.stream
        if weights.shape != (graph.n_weights,) or weights.dtype not in (np.float32, np.float64):
            raise ValueError(
                f"the network needs {graph.n_weights} weights, not {weights.shape} of {weights.dtype}"
            )
        if stream.shape != (4,) or stream.dtype != np.uint64:
            raise ValueError("the network's random state is malformed")
        return learner.working_copy(weights.dtype)
