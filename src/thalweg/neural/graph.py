"""The shape of a network: layers, the links between them, and where each weight lies in one vector."""

import graphlib
import itertools
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from thalweg.numerics.arguments import one_of
from thalweg.numerics.jit import Bools, Floats, Ints, Scalars
from thalweg.numerics.simd import Reals

LINEAR, SIGMOID, TANH, RELU, SOFTMAX, EXP = range(6)
SQUARED_ERROR, CROSS_ENTROPY, POISSON = range(3)
ACTIVATIONS = {
    "linear": LINEAR,
    "sigmoid": SIGMOID,
    "tanh": TANH,
    "relu": RELU,
    "softmax": SOFTMAX,
    "exp": EXP,
}
ACTIVATIONS |= {"identity": LINEAR, "logistic": SIGMOID}
LOSSES = {"squared_error": SQUARED_ERROR, "cross_entropy": CROSS_ENTROPY, "poisson": POISSON}
_OUTPUTS_OF_LOSS = {
    "squared_error": ("linear", "sigmoid", "tanh", "relu", "exp"),
    "cross_entropy": ("sigmoid", "softmax"),
    "poisson": ("exp",),
}
_REACH = {SIGMOID: (0.0, 1.0), TANH: (-1.0, 1.0), RELU: (0.0, np.inf), EXP: (0.0, np.inf)}
MOST_WEIGHTS = 2**28

# `unit` and `bias` are the places of a layer's first unit and bias, and its links are first_link:end_link.
# `column` is its first column of the inputs (if it has no links) or of the targets, and else -1.
_LAYER = np.dtype(
    [
        (name, int)
        for name in ("size", "activation", "unit", "bias", "first_link", "end_link", "column", "feeds")
    ]
)
# Backpropagation meets the links of a source in reverse, and all but the first one add to its deltas.
_LINK = np.dtype([(name, int) for name in ("source", "weight", "adds")])


@dataclass(frozen=True)
class Layer:
    """Units with one activation, which input layers ignore."""

    size: int
    activation: str


class Wiring(NamedTuple):
    """A graph as kernels see it. The weight vector holds each link's matrix, [from][to], then the biases."""

    layers: Scalars
    links: Scalars
    # Which weights of the links exist; empty if all do.
    mask: Bools
    first_bias: int
    loss: int


def in_order(nodes: Iterable[Hashable], pairs: Iterable[tuple[Any, Any]]) -> list[Any]:
    """`nodes`, each after all that lead to it. A cycle is refused, with its members' names."""
    sorter = graphlib.TopologicalSorter(dict.fromkeys(nodes, ()))
    for source, target in pairs:
        sorter.add(target, source)
    try:
        return list(sorter.static_order())
    except graphlib.CycleError as error:
        raise ValueError(f"the network has a cycle: {' -> '.join(map(str, error.args[1]))}") from None


class Graph:
    """Checked layers and links. Layers that no link enters are the inputs, in the order given."""

    def __init__(
        self,
        layers: Mapping[Any, Layer],
        links: Mapping[tuple[Any, Any], Bools | None],
        outputs: Sequence[Any] | None,
        loss: str,
    ) -> None:
        self.layers, self.links, self.loss = dict(layers), dict(links), loss
        for name in itertools.chain(*links, outputs or ()):
            if name not in layers:
                raise ValueError(f"there is no layer {name!r}; the layers are {list(layers)}")
        self.order = in_order(layers, links)
        self.positions = {name: i for i, name in enumerate(self.order)}
        self.sources: dict[Any, list[Any]] = {name: [] for name in layers}
        for source, target in links:
            self.sources[target].append(source)
        feeding = {source for source, _ in links}
        self.inputs = [name for name in layers if not self.sources[name]]
        self.outputs = [name for name in layers if name not in feeding] if outputs is None else list(outputs)
        self._check(feeding)
        self.n_inputs = sum(layers[name].size for name in self.inputs)
        self.n_outputs = sum(layers[name].size for name in self.outputs)
        self.n_units = sum(layer.size for layer in layers.values())
        self.widest = max(layer.size for layer in layers.values())
        link_sizes = [layers[source].size * layers[target].size for source, target in links]
        self.largest_link = max(link_sizes)
        self.n_weights = sum(link_sizes) + self.n_units - self.n_inputs
        if self.n_weights > MOST_WEIGHTS:
            raise ValueError(f"this network has {self.n_weights:,} weights; the limit is {MOST_WEIGHTS:,}")
        self.link_places: dict[tuple[Any, Any], slice] = {}
        self.bias_places: dict[Any, slice] = {}
        self.wiring = self._wire(feeding, sum(link_sizes))

    def _check(self, feeding: set[Any]) -> None:
        one_of("loss", self.loss, LOSSES)
        if not self.links:
            raise ValueError("a network needs at least two connected layers")
        outputs = set(self.outputs)
        if len(outputs) < len(self.outputs):
            raise ValueError(f"an output is listed twice in {self.outputs}")
        suitable = _OUTPUTS_OF_LOSS[self.loss]
        for name, layer in self.layers.items():
            one_of("activation", layer.activation, ACTIVATIONS)
            activation = ACTIVATIONS[layer.activation]
            if name in outputs and not self.sources[name]:
                raise ValueError(f"nothing leads to the output {name!r}")
            if name not in outputs and name not in feeding:
                raise ValueError(f"{name!r} leads to no output")
            if activation == SOFTMAX and name in feeding and self.sources[name]:
                raise ValueError(f"{name!r} feeds other units, so it cannot be softmax")
            if name in outputs and activation not in map(ACTIVATIONS.get, suitable):
                wanted = " or ".join(suitable)
                raise ValueError(f"loss={self.loss!r} needs {wanted} outputs, not {layer.activation}")
        for (source, target), mask in self.links.items():
            if mask is not None and mask.shape != (shape := self.shape(source, target)):
                raise ValueError(
                    f"the mask from {source!r} to {target!r} needs shape {shape}, not {mask.shape}"
                )

    def shape(self, source: Any, target: Any) -> tuple[int, int]:
        """The shape of a link's matrix."""
        return self.layers[source].size, self.layers[target].size

    def _wire(self, feeding: set[Any], first_bias: int) -> Wiring:
        columns: dict[Any, int] = {}
        for side in (self.inputs, self.outputs):
            starts = itertools.accumulate((self.layers[name].size for name in side), initial=0)
            columns.update(zip(side, starts, strict=False))

        last_target = {source: target for target in self.order for source in self.sources[target]}
        layers, links = [], []  # type: ignore[var-annotated]
        unit, weight, bias = 0, 0, first_bias
        for name in self.order:
            size, sources = self.layers[name].size, self.sources[name]
            activation = ACTIVATIONS[self.layers[name].activation]
            ends = len(links), len(links) + len(sources)
            layers.append((size, activation, unit, bias, *ends, columns.get(name, -1), name in feeding))
            for source in sources:
                links.append((self.positions[source], weight, last_target[source] != name))
                self.link_places[source, name] = slice(weight, weight + self.layers[source].size * size)
                weight = self.link_places[source, name].stop
            if sources:
                self.bias_places[name] = slice(bias, bias + size)
                bias += size
            unit += size
        masks = {pair: mask for pair, mask in self.links.items() if mask is not None and not mask.all()}
        exists = np.ones(first_bias if masks else 0, bool)
        for pair, mask in masks.items():
            exists[self.link_places[pair]] = mask.ravel()
        return Wiring(np.array(layers, _LAYER), np.array(links, _LINK), exists, first_bias, LOSSES[self.loss])

    def check_targets(self, targets: Reals) -> None:
        """Refuse targets for which the loss means nothing."""
        if self.loss == "poisson" and targets.min() < 0.0:
            raise ValueError("with loss='poisson', y must not be negative")
        if self.loss != "cross_entropy":
            return
        if targets.min() < 0.0 or targets.max() > 1.0:
            raise ValueError("with loss='cross_entropy', y must lie between 0 and 1")
        for name, activation, own in self._by_output(targets):
            if activation == SOFTMAX and not np.allclose(own.sum(axis=1), 1.0):
                raise ValueError(f"the targets of the softmax layer {name!r} must add up to 1 in every row")

    def warn_of_unreachable(self, targets: Reals) -> None:
        """Warn if an output's activation cannot take the values of its targets."""
        for name, activation, own in self._by_output(targets):
            low, high = _REACH.get(activation, (-np.inf, np.inf))
            if own.min() < low or own.max() > high:
                warnings.warn(
                    f"y runs from {own.min():g} to {own.max():g}, but the output {name!r} only reaches from "
                    f"{low:g} to {high:g}; rescale y, or use output_activation='linear'",
                    stacklevel=3,
                )

    def _by_output(self, targets: Reals) -> Iterator[tuple[Any, int, Reals]]:
        for name in self.outputs:
            layer = self.wiring.layers[self.positions[name]]
            yield name, int(layer["activation"]), targets[:, layer["column"] :][:, : layer["size"]]

    def free_weights(self) -> Ints:
        """The places of the weights and biases that no mask removes."""
        return np.delete(np.arange(self.n_weights), np.flatnonzero(~self.wiring.mask))

    def random_weights(self, generator: np.random.Generator, limit: float | None = None) -> Floats:
        """Uniform within ±limit or, by default, within Glorot and Bengio's limit for each layer."""
        weights = generator.uniform(-1.0, 1.0, self.n_weights)
        weights[: self.wiring.mask.size] *= self.wiring.mask
        for name, biases in self.bias_places.items():
            size, fan_in = self.layers[name].size, 0.0
            for source in self.sources[name]:
                mask = self.links[source, name]
                fan_in += self.layers[source].size if mask is None else mask.sum() / size
            for place in (biases, *(self.link_places[source, name] for source in self.sources[name])):
                weights[place] *= limit or np.sqrt(6.0 / (fan_in + size))
        return weights
