"""Write the sample files that are missing: python tests/storage/make_samples.py

A sample is a model from the release that first wrote its format, with what it predicted then. An existing one
is never rewritten, because users hold files like it.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl

import thalweg as tw
from thalweg.assess.table_model import TableModel
from thalweg.fit.curves.groups import GroupedCurves

SAMPLES = Path(__file__).parent / "samples"

X = pl.DataFrame(np.random.default_rng(0).uniform(-1, 1, (40, 2)), schema=["a", "b"])
Y = (1 + 2 * X["a"] - X["b"] ** 2 + 0.1 * np.sin(np.arange(40))).to_numpy()
SIDE = np.where(X["a"] > X["b"], "right", "left")
NEW = {"a": [0.5, -0.75, 0.0], "b": [-0.25, 0.5, 0.9]}

MODELS = {
    "LinearRegression": lambda: tw.LinearRegression().fit(X, Y),
    "PolynomialRegression": lambda: tw.PolynomialRegression().fit(X, Y),
    "Perceptron": lambda: tw.Perceptron().fit(X, SIDE),
    "MLPClassifier": lambda: tw.MLPClassifier((3,), max_iter=100, random_state=0).fit(X, SIDE),
    "MLPRegressor": lambda: tw.MLPRegressor((3,), random_state=0).fit(X, Y),
    "Network": lambda: tw.Network([2, 2, 1], skips=[(0, 2)], seed=0).fit(X.to_numpy(), Y > 1, max_iter=5),
    "TableModel": lambda: TableModel.fit(tw.LinearRegression(), X.with_columns(side=SIDE, y=Y), "y"),
    "CurveFit": lambda: tw.fit_curve("c + d * a - exp(k * b)", X, Y),
    "CurveFits": lambda: tw.fit_curves("exponential", X[["a"]], [Y, np.exp(X["a"].to_numpy())]),
    "GroupedCurves": lambda: GroupedCurves(MODELS["CurveFits"](), ["b"], np.array([[0], [1]])),
}

if __name__ == "__main__":
    SAMPLES.mkdir(exist_ok=True)
    for name, make in MODELS.items():
        path = SAMPLES / f"{name}-1.thalweg"
        if not path.exists():
            model = make()
            tw.save(model, path)
            inputs = NEW | ({"side": ["right", "left", "left"]} if name == "TableModel" else {})
            known = {"inputs": inputs, "predictions": model.predict(pl.DataFrame(inputs)).tolist()}
            path.with_suffix(".json").write_text(json.dumps(known) + "\n")
