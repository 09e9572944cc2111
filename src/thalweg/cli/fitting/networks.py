"""`--model perceptron` and `mlp`."""

import warnings
from typing import Any

import thalweg as tw
from thalweg.cli.fitting.family import Description, Family
from thalweg.cli.fitting.printing import aligned
from thalweg.tables.spelling import plural


def _perceptron(classify: bool, seed: int) -> Any:
    # The description says this too, in the command line's terms.
    warnings.filterwarnings("ignore", "the perceptron did not separate")
    # Without its threshold, a perceptron is one linear unit: a network with no hidden layer.
    return tw.Perceptron(random_state=seed) if classify else tw.MLPRegressor((), random_state=seed)


def _mlp(classify: bool, seed: int, hidden: tuple[int, ...] | None = None, **settings: Any) -> Any:
    if hidden is not None:
        settings["hidden_layer_sizes"] = hidden
    return (tw.MLPClassifier if classify else tw.MLPRegressor)(random_state=seed, **settings)


def _describe_perceptron(estimator: Any) -> Description:
    epochs = plural(estimator.n_iter_, "epoch")
    if not isinstance(estimator, tw.Perceptron):
        weights = {"weight": [*estimator.intercepts_[0], *estimator.coefs_[0][:, 0]]}
        return _describe_units(estimator, "linear unit", weights, f"Trained for {epochs}.")
    # Two classes share one unit, whose sum is positive for the second.
    units = zip(
        estimator.classes_[-len(estimator.coef_) :], estimator.intercept_, estimator.coef_, strict=True
    )
    weights = {str(label): [intercept, *slopes] for label, intercept, slopes in units}
    ending = (
        f"The training classes were separated in {epochs}."
        if estimator.separated_
        else f"The training classes were not separated in {epochs}; --model mlp can learn curved boundaries."
    )
    return _describe_units(estimator, "perceptron", weights, ending, separated=estimator.separated_)


def _describe_units(
    estimator: Any, title: str, weights: dict[str, list[float]], ending: str, **fields: Any
) -> Description:
    names = ["intercept", *estimator.feature_names_in_]
    rows = [[name, *(f"{unit[j]:.6g}" for unit in weights.values())] for j, name in enumerate(names)]
    text = "\n".join([*aligned([["", *weights], *rows]), "", ending])
    return Description(
        title, text, fields | {"epochs": estimator.n_iter_, "terms": names, "weights": weights}
    )


def _describe_mlp(estimator: Any) -> Description:
    layers = [estimator.n_features_in_, *estimator.hidden_layer_sizes, estimator.n_outputs_]
    text = f"Layers of {', '.join(map(str, layers))} units, trained for {plural(estimator.n_iter_, 'epoch')}."
    return Description("neural network", text, {"layers": layers, "epochs": estimator.n_iter_})


PERCEPTRON = Family(_perceptron, _describe_perceptron, (), classifies=True)
MLP = Family(_mlp, _describe_mlp, ("hidden", "alpha"), classifies=True)
