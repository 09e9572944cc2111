"""Linear and polynomial regression beside their peers: python benchmarks/linear.py [SECTION ...]

Whole calls are timed, input checks included. A ratio below 1 means that the peer is faster.
"""

from harness import best_time, print_table, process_time  # isort: skip

import sys
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import thalweg as tw

LARGE = 200_000, 100
PENALTIES = np.logspace(-3, 6, 50)


def table(rows, columns, targets=()):
    """Correlated columns with different origins and units, and a noisy linear target."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    y = X @ rng.normal(size=(columns, *targets)) + 3 * rng.normal(size=(rows, *targets))
    return X * rng.uniform(0.1, 10, columns) + rng.uniform(-100, 100, columns), y


def race(name, ours, peer, X, y, repeats, **options):
    times = [best_time(partial(model.fit, X, y, **options), repeats)[0] for model in (ours, peer)]
    return name, 1e3 * times[0], 1e3 * times[1], times[1] / times[0]


def report(title, rows):
    print_table(title, ["Case", "thalweg, ms", "scikit-learn, ms", "Ratio"], rows)


def large():
    X, y = table(*LARGE)
    plain = tw.LinearRegression(), LinearRegression()
    collinear = X.copy()
    collinear[:, 0] = X[:, 1] + X[:, 2]
    report(
        "200,000 x 100",
        [
            race("least squares", *plain, X, y, 2),
            race("from a data frame", *plain, pd.DataFrame(X), y, 2),
            race("with weights", *plain, X, y, 2, sample_weight=np.linspace(0.5, 2, len(y))),
            race("with a collinear column", *plain, collinear, y, 2),
            race("10 targets", *plain, *table(*LARGE, (10,)), 1),
            race("alpha=1, Ridge", tw.LinearRegression(1.0), Ridge(1.0), X, y, 2),
        ],
    )


def search():
    models = tw.LinearRegression("auto"), RidgeCV(PENALTIES)
    report("200,000 x 100", [race('alpha="auto", RidgeCV', *models, *table(*LARGE), 2)])


def small():
    rows = []
    for columns in (1, 10, 50, 100, 5000):
        X, y = table(100, columns)
        rows += [
            race(f"{columns} columns, {name}", ours, peer, X, y, 5 if columns > 100 else 50)
            for name, ours, peer in [
                ("least squares", tw.LinearRegression(), LinearRegression()),
                ("alpha=1", tw.LinearRegression(1.0), Ridge(1.0)),
                ('alpha="auto"', tw.LinearRegression("auto"), RidgeCV(PENALTIES)),
            ]
        ]
    X, y = table(100, 10)
    rows.append(
        race("10 columns, data frame", tw.LinearRegression(), LinearRegression(), pd.DataFrame(X), y, 50)
    )
    report("100 rows", rows)


def polynomial():
    def curve(rows):
        rng = np.random.default_rng(0)
        x = rng.uniform(size=rows)
        return x[:, None], np.sin(2 * np.pi * x) + 0.3 * rng.normal(size=rows)

    ours, peer = tw.PolynomialRegression(9), make_pipeline(PolynomialFeatures(9), LinearRegression())
    degrees = {"polynomialfeatures__degree": range(11)}
    grid = GridSearchCV(peer, degrees, cv=LeaveOneOut(), scoring="neg_mean_squared_error")
    report(
        "Polynomials",
        [
            race("degree 9, 100 rows", ours, peer, *curve(100), 50),
            race("degree 9, 1,000,000 rows", ours, peer, *curve(1_000_000), 2),
            race('degree="auto", 100 rows', tw.PolynomialRegression(), grid, *curve(100), 1),
        ],
    )


def predict():
    X, y = table(*LARGE)
    models = [model.fit(X[:1000], y[:1000]) for model in (tw.LinearRegression(), LinearRegression())]
    rows = []
    for count, repeats in ((1, 200), (100, 200), (len(X), 5)):
        ours, peer = (best_time(partial(model.predict, X[:count]), repeats)[0] for model in models)
        rows.append((f"predict {count:,} x 100", 1e3 * ours, 1e3 * peer, peer / ours))
    report("Prediction", rows)


def memory():
    def copies(model, X, y):
        model.fit(X[:500], y[:500])
        tracemalloc.start()
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / X.nbytes

    rows = [
        (
            f"{shape[0]:,} x {shape[1]:,}",
            repr(ours),
            *(copies(model, *table(*shape)) for model in (ours, peer)),
        )
        for shape in (LARGE, (100, 50_000))
        for ours, peer in [
            (tw.LinearRegression(), LinearRegression()),
            (tw.LinearRegression("auto"), RidgeCV(PENALTIES)),
        ]
    ]
    print_table("Peak extra memory, in copies of X", ["X", "Model", "thalweg", "scikit-learn"], rows)


def startup():
    fit = "LinearRegression().fit([[0], [1], [2]], [0, 1, 3])"
    ours = ["-c", f"from thalweg import LinearRegression; {fit}"]
    peer = ["-c", f"from sklearn.linear_model import LinearRegression; {fit}"]
    rows = [(process_time(ours, cold=True), process_time(ours), process_time(peer))]
    print_table("A whole process, seconds", ["thalweg, first use", "thalweg", "scikit-learn"], rows)


SECTIONS = {
    section.__name__: section for section in (large, search, small, polynomial, predict, memory, startup)
}

if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
