"""The part of `MLPClassifier` and `MLPRegressor` that does not depend on the kind of target."""

import copy
import dataclasses
import itertools
import math
import warnings
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from thalweg.neural.estimator import LiveList, ScaledEstimator, read_random_state
from thalweg.neural.examples import canonical_rows, read_sample_weight
from thalweg.neural.network import Network
from thalweg.neural.options import MINIBATCH_SOLVERS, Options
from thalweg.neural.progress import TrainingBar
from thalweg.neural.propagation import Examples
from thalweg.neural.readout import read_layers
from thalweg.neural.scaling import Scaling
from thalweg.neural.training import train
from thalweg.neural.tuning import plan_early_stopping, plan_training
from thalweg.numerics.arguments import flag, one_of, whole_number
from thalweg.numerics.jit import Floats
from thalweg.numerics.simd import Reals

# What "auto" means wherever the data do not choose: scikit-learn's defaults.
_PLAIN = {
    "alpha": 1e-4,
    "batch_size": "auto",
    "learning_rate": "constant",
    "learning_rate_init": 1e-3,
    "n_restarts": 0,
}
_HIDDEN_ACTIVATIONS = ("relu", "tanh", "logistic", "sigmoid", "identity", "linear")
_OPTION_NAMES = [field.name for field in dataclasses.fields(Options)]


def has_minibatch_solver(estimator: Any) -> bool:
    """Whether `partial_fit` is available."""
    if estimator.solver not in ("auto", *MINIBATCH_SOLVERS):
        raise AttributeError(f"partial_fit needs solver='auto', 'adam' or 'sgd', not {estimator.solver!r}")
    return True


class LayeredEstimator(ScaledEstimator):
    """A chain of fully connected layers behind scikit-learn's interface."""

    network_: Network
    validation_scores_: list[float] | None
    _stored_attributes: ClassVar[tuple[str, ...]] = (
        "network_",
        "input_moments_",
        "n_features_in_",
        "feature_names_in_",
        "n_iter_",
        "solver_",
        "alpha_",
        "batch_size_",
        "validation_scores_",
    )

    def _read_targets(self, y: Any, weights: Floats, continues: bool, **labels: Any) -> tuple[Reals, Floats]:
        """Learn what the model keeps about y. Returns y as columns, and each row's class weight."""
        raise NotImplementedError

    def _encode(self, y: Any) -> Reals:
        """The network's targets for a validation set's y."""
        raise NotImplementedError

    def _output(self) -> tuple[str, str]:
        """The output layer's activation, and the loss."""
        raise NotImplementedError

    def _scores(self, targets: Reals, importance: Reals) -> list[float]:
        """`score` on the held-out rows, which have these targets, after each epoch of the last fit."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None) -> Self:
        """Train on X and y. After an error the model is as it was; after Ctrl-C it keeps what it learned.

        `X_val` and `y_val` are a validation set of your own. Training then stops early and keeps the
        best weights, unless `early_stopping=False`.
        """
        if (X_val is None) != (y_val is None):
            raise ValueError("give both X_val and y_val, or neither")
        return self._fit_or_undo(X, y, sample_weight, (X_val, y_val), is_partial=False)

    def _fit_or_undo(self, *arguments: Any, **keywords: Any) -> Self:
        earlier = self.network_.history if self.__sklearn_is_fitted__() else None

        def has_learned() -> bool:
            history = self.network_.history if self.__sklearn_is_fitted__() else None
            return history is not None and history is not earlier and bool(history.loss)

        with self._undone_on_error(has_learned):
            self._fit(*arguments, **keywords)
        return self

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, validation: Any, is_partial: bool, **labels: Any
    ) -> None:
        may_continue = flag("warm_start", self.warm_start) or is_partial
        continues = may_continue and self.__sklearn_is_fitted__()
        options, free = self._read_options(continues, is_partial)
        inputs = self._read_inputs(X, y, reset=not continues)
        weights = read_sample_weight(sample_weight, len(inputs))
        targets, factors = self._read_targets(y, weights, continues, is_partial=is_partial, **labels)
        is_validated = validation[0] is not None or options.early_stopping not in ("auto", False)
        # A warm start with a max_iter is one step of the caller's own loop.
        is_step = continues or (may_continue and options.max_iter is not None)
        is_planned = options.solver == "auto" and not (is_step or is_validated)
        # Minibatches in the caller's order, or of a named solver, take the rows as they are.
        takes_any_order = options.shuffle and (is_planned or not isinstance(options.solver, str))
        if takes_any_order and (canonical := canonical_rows(inputs, targets, weights)):
            chosen, weights = canonical
            inputs, targets, factors = inputs[chosen], targets[chosen], factors[chosen]
        self._input_scaling = self._scaling_for(inputs, weights, continues)
        # Whoever names a solver and standardizes X has chosen the rate for exactly those inputs.
        if not (continues or options.solver == "auto") and self._input_scaling.found_standard_columns():
            self._input_scaling = Scaling.fixed(np.ones(inputs.shape[1]))
        targets = self._scale_targets(targets, weights, continues)
        self._prepare_network(inputs.shape[1], targets.shape[1], continues)
        dtype = self.network_.learner.weights.dtype if continues else inputs.dtype
        examples = self._gather(inputs, targets, weights * factors, validation, dtype)
        rows = np.flatnonzero(examples.importance[: len(inputs)])
        held_out = np.arange(len(inputs), len(examples.inputs))
        earlier = len(self.network_.history.loss)
        # The weights in one batch of a stream count against those in the others, so their mean must stay.
        # Only plain descent, whose steps grow with it, takes sample weights as relative, as in scikit-learn.
        usual_weight = (weights[rows].mean() if options.solver == "sgd" else 1.0) if is_partial else None
        with TrainingBar() as bar:
            if is_planned:
                options = plan_training(self.network_, examples, rows, options, free, bar)
            elif options.solver == "auto" and not is_step:
                options = plan_early_stopping(self.network_.graph, len(rows), options, free)
            elif options.solver == "auto":
                options = dataclasses.replace(options, solver="adam")
            self.solver_ = getattr(options.solver, "name", options.solver)
            self.alpha_, self.batch_size_ = float(options.alpha), options.batch_size
            self.validation_scores_ = self.validation_scores_ if continues else None
            try:
                held_out = train(self.network_, examples, rows, held_out, options, bar, usual_weight)
            finally:
                self.n_iter_ = max(len(self.network_.history.loss) - earlier, 1)
        if len(held_out):
            self.validation_scores_ = (self.validation_scores_ or []) + self._scores(
                examples.targets[held_out], examples.importance[held_out]
            )
        if self.network_.history.ending == "max_iter" and not (is_planned or is_partial):
            message = f"stopped after {self.n_iter_} iterations with the loss still falling; raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _read_options(self, continues: bool, is_partial: bool) -> tuple[Options, set[str]]:
        """The options, and the names of those that were left to us."""
        given = {name: getattr(self, name) for name in _OPTION_NAMES}
        free = {name for name in _PLAIN if isinstance(given[name], str) and given[name] == "auto"}
        usual = _PLAIN | ({"alpha": self.alpha_, "batch_size": self.batch_size_} if continues else {})
        given |= {name: usual[name] for name in free}
        if is_partial:
            if self.early_stopping not in ("auto", False):
                raise ValueError("partial_fit does not support early_stopping=True")
            given |= {"max_iter": 1, "n_iter_no_change": math.inf}
        if is_partial or continues:
            given["n_restarts"] = 0
        return Options(**given), free

    def _scale_targets(self, targets: Reals, weights: Floats, continues: bool) -> Reals:
        return targets

    def _prepare_network(self, n_inputs: int, n_outputs: int, continues: bool) -> None:
        one_of("activation", self.activation, _HIDDEN_ACTIVATIONS)
        hidden = self.hidden_layer_sizes
        hidden = [
            whole_number("hidden_layer_sizes", n, 1)
            for n in (hidden if isinstance(hidden, Iterable) else [hidden])
        ]
        output, loss = self._output()
        layers = [(size, self.activation) for size in (n_inputs, *hidden)] + [(n_outputs, output)]
        if continues:
            fitted = [(layer.size, layer.activation) for layer in self.network_.graph.layers.values()]
            if fitted != layers:
                raise ValueError(f"training cannot go on with the layers {layers}: the model has {fitted}")
            self.network_ = copy.copy(self.network_)
            return
        self.network_ = Network(layers, loss=loss, seed=read_random_state(self.random_state))

    def _gather(
        self, inputs: Reals, targets: Reals, importance: Floats, validation: Any, dtype: Any
    ) -> Examples:
        """The scaled training rows, followed by those of the validation set."""
        tables = [inputs]
        if validation[0] is not None:
            tables.append(self._read_inputs(validation[0], validation[1], reset=False, name="X_val"))
            targets = np.concatenate((targets, self._encode(validation[1])))
            importance = np.concatenate((importance, np.ones(len(tables[1]))))
        scaled = inputs
        if len(tables) > 1 or inputs.dtype != dtype or not self._input_scaling.changes_nothing():
            scaled = np.empty((len(targets), inputs.shape[1]), dtype)
            for table, part in zip(tables, np.split(scaled, [len(inputs)]), strict=False):
                if not self._input_scaling.apply(table, part):
                    raise ValueError(f"X holds values that are too large for {dtype}")
        return Examples(scaled, np.ascontiguousarray(targets, dtype), importance.astype(dtype))

    def _map_layers(self, X: Any, layers: list[int], finish: Any = np.asarray) -> Any:
        self._require_fit()
        graph, weights = self.network_.graph, self.network_.learner.weights
        return self._map_rows(
            X, weights.dtype, lambda rows: finish(read_layers(graph, weights, rows, layers))
        )

    def _map_outputs(self, X: Any, finish: Any) -> Any:
        return self._map_layers(X, [self.n_layers_ - 1], finish)

    def hidden_activations(self, X: Any) -> list[Reals]:
        """For each hidden layer, its units' values: one row for each row of X."""
        return [self._map_layers(X, [layer]) for layer in range(1, self.n_layers_ - 1)]

    def _output_units(self) -> tuple[Floats, Floats]:
        """The factor and the shift that take the output layer's sums into the units of y."""
        return np.ones(self.n_outputs_), np.zeros(self.n_outputs_)

    def _in_raw_units(self) -> tuple[list[Reals], list[Reals]]:
        layers, scaling, (factor, shift) = range(self.n_layers_), self._input_scaling, self._output_units()
        coefs = [self.network_.weights_between(*pair).copy() for pair in itertools.pairwise(layers)]
        intercepts = [self.network_.bias(layer).copy() for layer in layers[1:]]
        coefs[0] *= scaling.factor[:, None]
        intercepts[0] -= scaling.centre @ coefs[0]
        coefs[-1] *= factor
        intercepts[-1][:] = intercepts[-1] * factor + shift
        for array in coefs + intercepts:
            array.flags.writeable = False
        return coefs, intercepts

    def _set_from_raw_units(self, coefs: Any, intercepts: Any) -> None:
        coefs, intercepts = ([np.array(array, np.float64) for array in side] for side in (coefs, intercepts))
        shapes = [array.shape for side in self._in_raw_units() for array in side]
        if [array.shape for array in coefs + intercepts] != shapes:
            raise ValueError(f"coefs_ and intercepts_ need the shapes {shapes}")
        scaling, (factor, shift) = self._input_scaling, self._output_units()
        factor = np.where(factor > 0.0, factor, np.inf)
        coefs[-1], intercepts[-1] = coefs[-1] / factor, (intercepts[-1] - shift) / factor
        intercepts[0] += scaling.centre @ coefs[0]
        coefs[0] *= scaling.unit[:, None]
        self.network_.weights = np.concatenate([array.ravel() for array in coefs + intercepts])

    @property
    def coefs_(self) -> list[Reals]:
        """Each layer's weights, [from][to], for unscaled X and y. Assign a list or an item to change them."""
        return LiveList(self._in_raw_units()[0], self, "coefs_")

    @coefs_.setter
    def coefs_(self, coefs: Any) -> None:
        self._set_from_raw_units(coefs, self.intercepts_)

    @property
    def intercepts_(self) -> list[Reals]:
        """Each layer's biases, to go with `coefs_`."""
        return LiveList(self._in_raw_units()[1], self, "intercepts_")

    @intercepts_.setter
    def intercepts_(self, intercepts: Any) -> None:
        self._set_from_raw_units(self.coefs_, intercepts)

    @property
    def n_layers_(self) -> int:
        """The number of layers, input and output included."""
        self._require_fit()
        return len(self.network_.graph.layers)

    @property
    def n_outputs_(self) -> int:
        """The number of output units."""
        return self.network_.graph.n_outputs

    @property
    def out_activation_(self) -> str:
        """The activation of the output layer."""
        return self.network_.graph.layers[self.n_layers_ - 1].activation

    @property
    def loss_curve_(self) -> list[float]:
        """The training loss in each epoch, over all warm starts, on scaled targets."""
        return self.network_.history.loss

    @property
    def validation_loss_curve_(self) -> list[float]:
        """The loss on the validation rows in each epoch that had any."""
        return self.network_.history.validation_loss

    @property
    def loss_(self) -> float:
        """The training loss in the epoch whose weights were kept."""
        return self.loss_curve_[self.network_.history.kept]

    @property
    def best_loss_(self) -> float:
        """The lowest training loss in any epoch."""
        return min(self.loss_curve_)

    @property
    def best_validation_score_(self) -> float | None:
        """The validation score of the weights that were kept."""
        scores = self.validation_scores_
        return scores[self.network_.history.kept - len(self.loss_curve_)] if scores else None

    @property
    def t_(self) -> int:
        """The number of examples that training has seen."""
        return self.network_.learner.examples_seen

    def _stored(self) -> dict[str, Any]:
        stored = super()._stored()
        if not isinstance(self.solver, str):  # a method object is code; its name stands in
            stored["parameters"]["solver"] = self.solver.name
        return stored

    def _validate_stored(self) -> None:
        graph = self.network_.graph
        is_chain = list(graph.links) == list(itertools.pairwise(range(len(graph.layers))))
        if (
            not is_chain
            or self.input_moments_.shape != (5, graph.n_inputs)
            or self.n_features_in_ != graph.n_inputs
        ):
            raise ValueError("the network does not fit the model's inputs")
