"""Which model is fitted, and whether it classifies."""

import polars as pl

from thalweg.cli.fitting import networks, regression
from thalweg.cli.fitting.family import Family
from thalweg.cli.fitting.request import Request
from thalweg.cli.output import notify
from thalweg.tables.spelling import quoted

MAX_CLASSES = 1000

# Without --model, the first that suits the target and takes the flags given is used.
FAMILIES: dict[str, Family] = {
    "linear": regression.LINEAR,
    "ridge": regression.RIDGE,
    "polynomial": regression.POLYNOMIAL,
    "mlp": networks.MLP,
    "perceptron": networks.PERCEPTRON,
}


def choose_model(request: Request, y: pl.Series) -> tuple[str, bool]:
    """The name of a family for the target `y`, and whether it is to classify."""
    text, distinct, target = y.dtype == pl.String, y.n_unique(), quoted(y.name)
    looks_like_classes = text or distinct == 2 < len(y)
    classify = looks_like_classes if request.task is None else request.task == "classification"
    name = _family_name(request, classify)
    if not FAMILIES[name].classifies:
        if request.task == "classification":
            raise ValueError(f"--model {name} cannot classify; use --model mlp or --model perceptron")
        classify = False
    if text and not classify:
        raise ValueError(
            f"{target} holds text, such as {quoted(y[0])}, so it needs a classifier: --model mlp"
        )
    if classify and (distinct > MAX_CLASSES or 2 < distinct == len(y)):
        raise ValueError(
            f"{target} has {distinct:,} different values in {len(y):,} rows: too many for classes"
        )
    if classify and distinct == 1:
        raise ValueError(f"{target} is always {quoted(y[0])}, so there is nothing to tell apart")
    if request.task is None and FAMILIES[name].classifies:
        if text:
            notify(f"{target} holds text, so this is classification")
        elif classify:
            notify(f"{target} holds two values, so this is classification (--task overrides this)")
        else:
            notify(f"{target} holds numbers, so this is regression (--task overrides this)")
    return name, classify


def _family_name(request: Request, classify: bool) -> str:
    names = list(FAMILIES) if request.model is None else [request.model.lower()]
    names.sort(key=lambda name: FAMILIES[name].classifies != classify)
    for name in names:
        if set(request.settings) <= set(FAMILIES[name].settings):
            return name
    if request.model is None:
        raise ValueError(f"no model takes {' and '.join(map(_flag, request.settings))} together")
    foreign = next(setting for setting in request.settings if setting not in FAMILIES[names[0]].settings)
    takers = [name for name, family in FAMILIES.items() if foreign in family.settings]
    raise ValueError(f"{_flag(foreign)} is for --model {' or '.join(takers)}, not {names[0]}")


def _flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")
