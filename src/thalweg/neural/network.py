"""`Network`: any acyclic graph of layers or of single units."""

import itertools
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from thalweg.neural.edges import group_units, read_name, read_pair
from thalweg.neural.examples import read_sample_weight, refuse_masked, refuse_non_finite
from thalweg.neural.graph import Graph, Layer
from thalweg.neural.learner import History, Learner
from thalweg.neural.objective import Objective
from thalweg.neural.options import Options
from thalweg.neural.progress import TrainingBar
from thalweg.neural.propagation import Examples
from thalweg.neural.readout import read_layers
from thalweg.neural.training import train
from thalweg.numerics.arguments import real_number, whole_number
from thalweg.numerics.jit import Floats
from thalweg.numerics.random import new_stream
from thalweg.numerics.simd import Reals


class Network:
    """A feed-forward network of any acyclic shape. It takes inputs and targets as they are, unscaled.

    Parameters
    ----------
    layers
        A list of layers, named 0, 1, ..., or a dict of them by name. A layer is its number of
        units, or a pair (units, activation).
    connections
        Pairs (from, to) of fully connected layers; by default each layer feeds the next. Layers that
        nothing enters are the inputs, and take the columns of `X` in order.
    skips
        Further pairs, besides those.
    masks
        For any pair, a 0/1 matrix indexed [from][to]. A weight marked 0 does not exist.
    outputs
        The layers that predict the columns of `y`, in order; by default those that feed no other.
    activation
        "sigmoid", "tanh", "relu" or "linear", for layers that name none.
    output_activation
        The same for output layers, which may also be "softmax" or "exp". By default, `activation`.
    loss
        "squared_error", which is half the sum over the outputs; "cross_entropy", for sigmoid or
        softmax outputs; or "poisson", for exp outputs.
    seed
        Fixes the starting weights and all that is random in training.

    Examples
    --------
    >>> import thalweg as tw
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> net = tw.Network({"in": 2, "hidden": 1, "out": 1}, skips=[("in", "out")], seed=0)
    >>> net.fit(X, y, n_restarts=10).predict(X).round().ravel()
    array([0., 1., 1., 0.])
    """

    def __init__(
        self,
        layers: Sequence[Any] | Mapping[Any, Any],
        connections: Iterable[Sequence[Any]] | None = None,
        *,
        skips: Iterable[Sequence[Any]] = (),
        masks: Mapping[tuple[Any, Any], Any] | None = None,
        outputs: Sequence[Any] | None = None,
        activation: str = "sigmoid",
        output_activation: str | None = None,
        loss: str = "squared_error",
        seed: int | None = None,
    ) -> None:
        named = {
            read_name(k): v for k, v in (layers.items() if isinstance(layers, Mapping) else enumerate(layers))
        }
        pairs = itertools.chain(itertools.pairwise(named) if connections is None else connections, skips)
        links: dict[tuple[Any, Any], Any] = dict.fromkeys(map(read_pair, pairs))
        for pair, mask in (masks or {}).items():
            if pair not in links:
                raise ValueError(f"there is a mask for {pair!r}, which is not among the connections")
            if not np.isin(mask, (0, 1)).all():
                raise ValueError(f"the mask for {pair!r} may hold only 0 and 1")
            links[pair] = np.array(mask, bool)
        ends = named.keys() - {source for source, _ in links} if outputs is None else outputs
        read = {}
        for name, layer in named.items():
            usual = (output_activation or activation) if name in ends else activation
            size, kind = layer if isinstance(layer, tuple | list) and len(layer) == 2 else (layer, usual)
            read[name] = Layer(whole_number(f"the size of layer {name!r}", size, 1), kind)
        self._begin(Graph(read, links, outputs, loss), {}, seed)

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Sequence[Any]],
        *,
        inputs: Sequence[Any] | None = None,
        outputs: Sequence[Any] | None = None,
        activation: str | Mapping[Any, str] = "sigmoid",
        output_activation: str | None = None,
        loss: str = "squared_error",
        seed: int | None = None,
    ) -> Self:
        """A network of single units, joined by `edges`: pairs (from, to) of names or numbers.

        `inputs` and `outputs` give the order of the columns. By default they are the units that no edge
        enters and those that none leaves, as they first appear. `activation` may be a dict by unit.

        Examples
        --------
        >>> import thalweg as tw
        >>> tw.Network.from_edges([("x", "a"), ("a", "b"), ("b", "a"), ("b", "y")])
        Traceback (most recent call last):
        ValueError: the network has a cycle: a -> b -> a
        """
        network = cls.__new__(cls)
        network._begin(*group_units(edges, inputs, outputs, (activation, output_activation), loss), seed)
        return network

    def _begin(self, graph: Graph, units: dict[Any, tuple[Any, int]], seed: int | None) -> None:
        self.graph, self._units = graph, units
        self.seed = secrets.randbits(32) if seed is None else whole_number("seed", seed, 0)
        generator = np.random.default_rng(self.seed)
        self.learner = Learner(graph.random_weights(generator), new_stream(generator))

    def __repr__(self) -> str:
        graph = self.graph
        hidden = graph.n_units - graph.n_inputs - graph.n_outputs
        return (
            f"<Network: {graph.n_inputs} inputs, {hidden} hidden units, "
            f"{graph.n_outputs} outputs, {len(graph.free_weights())} weights and biases>"
        )

    @property
    def history(self) -> History:
        """The training and validation curves, and why the last fit ended."""
        return self.learner.history

    @property
    def weights(self) -> Reals:
        """All the weights and biases that exist, as one read-only vector. Assign to it to set them."""
        weights = self.learner.weights[self.graph.free_weights()]
        weights.flags.writeable = False
        return weights

    @weights.setter
    def weights(self, values: Any) -> None:
        free = self.graph.free_weights()
        if np.shape(values) != free.shape or not np.isfinite(values).all():
            raise ValueError(f"weights must be a vector of {free.size} finite numbers")
        self.learner.weights[free] = values

    def weights_between(self, source: Any, target: Any) -> Reals:
        """The weights from one layer or unit to another, [from][to]: a view, valid until the next fit."""
        (a, rows), (b, columns) = self._find(source), self._find(target)
        mask = self.graph.links.get((a, b))
        if (a, b) not in self.graph.links or (self._units and mask is not None and not mask[rows, columns]):
            raise ValueError(f"{source!r} does not feed {target!r}")
        return self.learner.weights[self.graph.link_places[a, b]].reshape(self.graph.shape(a, b))[
            rows, columns
        ]

    def bias(self, name: Any) -> Reals:
        """The biases of a layer or unit: a view, valid until the next fit."""
        layer, part = self._find(name)
        if layer not in self.graph.bias_places:
            raise ValueError(f"{name!r} is an input, which has no bias")
        return self.learner.weights[self.graph.bias_places[layer]][part]

    def _find(self, name: Any) -> tuple[Any, slice]:
        if name not in (self._units or self.graph.layers):
            raise ValueError(f"this network has no {'unit' if self._units else 'layer'} {name!r}")
        if not self._units:
            return name, slice(None)
        layer, place = self._units[name]
        return layer, slice(place, place + 1)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        **options: Any,
    ) -> Self:
        """Train on from the present weights; in float32 if `X` is float32.

        The options are those of `MLPClassifier` from `solver` on, except that `alpha` is 0 unless given,
        and that "auto" means L-BFGS for a small job, and Adam for a large one or a given rate;
        `momentum` selects "sgd". With `X_val` and `y_val`, training stops early and keeps the best
        weights, unless `early_stopping=False`.
        """
        if (X_val is None) != (y_val is None):
            raise ValueError("give both X_val and y_val, or neither")
        dtype = np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
        examples = self._read_examples(X, y, sample_weight, dtype)
        rows, count = np.flatnonzero(examples.importance), len(examples.inputs)
        if X_val is not None:
            validation = self._read_examples(X_val, y_val, None, dtype)
            examples = Examples(*map(np.concatenate, zip(examples, validation, strict=True)))
        self.graph.warn_of_unreachable(examples.targets)
        # L-BFGS would ignore these.
        steers = options.keys() & {"learning_rate", "learning_rate_init", "momentum"}
        if steers and options.get("solver", "auto") == "auto":
            options["solver"] = "sgd" if "momentum" in steers else "adam"
        with TrainingBar() as bar:
            train(self, examples, rows, np.arange(count, len(examples.inputs)), Options(**options), bar)
        return self

    def predict(self, X: Any) -> Reals:
        """The outputs, one row for each row of `X`."""
        return self._read(X, self.graph.outputs)

    def activations(self, X: Any) -> dict[Any, Reals]:
        """The values of every layer or unit by name, one row for each row of `X`."""
        layers = self.graph.layers
        ends = np.cumsum([layer.size for layer in layers.values()])
        values = dict(zip(layers, np.split(self._read(X, list(layers)), ends[:-1], axis=1), strict=True))
        return {unit: values[layer][:, i] for unit, (layer, i) in self._units.items()} or values

    def loss_and_gradient(
        self, X: Any, y: Any, sample_weight: Any = None, alpha: float = 0.0
    ) -> tuple[float, Floats]:
        """The mean loss over the rows, with the penalty `alpha`, and its derivatives by `weights`."""
        examples = self._read_examples(X, y, sample_weight, np.float64)
        mean, rows = examples.importance.mean(), np.arange(len(examples.inputs))
        objective = Objective(self.graph, examples._replace(importance=examples.importance / mean))
        weights = self.learner.weights.astype(np.float64)
        loss, gradient = objective.with_gradient(weights, rows, real_number("alpha", alpha, 0.0) / mean)
        return loss, gradient[self.graph.free_weights()]

    def _read(self, X: Any, names: Sequence[Any]) -> Reals:
        weights = self.learner.weights
        return read_layers(
            self.graph, weights, _read_table("X", X, self.graph.n_inputs, weights.dtype), names
        )

    def _read_examples(self, X: Any, y: Any, sample_weight: Any, dtype: Any) -> Examples:
        graph = self.graph
        inputs, targets = (
            _read_table("X", X, graph.n_inputs, dtype),
            _read_table("y", y, graph.n_outputs, dtype),
        )
        if len(inputs) != len(targets) or not len(inputs):
            raise ValueError(
                f"X and y need equally many rows, and at least one, not {len(inputs)} and {len(targets)}"
            )
        graph.check_targets(targets)
        return Examples(inputs, targets, read_sample_weight(sample_weight, len(inputs)).astype(dtype))

    def _stored(self) -> dict[str, Any]:
        graph = self.graph
        return {
            "layers": [[name, layer.size, layer.activation] for name, layer in graph.layers.items()],
            "links": [[*pair, mask] for pair, mask in graph.links.items()],
            "outputs": graph.outputs,
            "loss": graph.loss,
            "units": [[unit, *place] for unit, place in self._units.items()],
            "seed": self.seed,
            "learner": self.learner.stored(),
        }

    @classmethod
    def _from_stored(cls, stored: dict[str, Any]) -> Self:
        network = cls(
            {name: (size, activation) for name, size, activation in stored["layers"]},
            [link[:2] for link in stored["links"]],
            masks={(source, target): mask for source, target, mask in stored["links"] if mask is not None},
            outputs=stored["outputs"],
            loss=stored["loss"],
            seed=stored["seed"],
        )
        network._units = {unit: (layer, place) for unit, layer, place in stored["units"]}
        network.learner = Learner.from_stored(stored["learner"], network.graph)
        return network


def _read_table(name: str, values: Any, width: int, dtype: Any) -> Reals:
    """A contiguous table of `width` finite columns. A vector is one column, or else one row."""
    refuse_masked(**{name: values})
    table = np.asarray(values)
    if table.dtype.kind not in "biufO":
        raise TypeError(f"{name} must hold real numbers, not {table.dtype}")
    if table.ndim == 1:
        table = table[:, None] if width == 1 else table[None]
    if table.ndim != 2 or table.shape[1] != width:
        raise ValueError(f"{name} needs {width} column(s) for this network, but has shape {np.shape(values)}")
    table = np.require(table, dtype, ["C", "A", "W"])
    refuse_non_finite(name, table, getattr(values, "columns", None))
    return table
