"""Networks beside scikit-learn, PyTorch and JAX: `python benchmarks/neural.py [section ...]`.

Sections: adam, others, predict, encoder, accuracy. For two threads, set OPENBLAS_NUM_THREADS=2.
"""

import os
import sys
import tracemalloc
import warnings
from pathlib import Path

from harness import best_time, print_table

# isort: split
import numpy as np
from sklearn import datasets, linear_model, neural_network
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_validate

import thalweg as tw

# Layers, batch size, rows and epochs.
JOBS = [((30, 32, 2), 32, 576, 100), ((64, 100, 10), 32, 1792, 30), ((784, 128, 10), 200, 5000, 10)]


def make_data(layers, rows, dtype):
    X, y = datasets.make_classification(
        rows, layers[0], n_informative=20, n_classes=layers[-1], random_state=0
    )
    return ((X - X.mean(axis=0)) / X.std(axis=0)).astype(dtype), y


def time_estimator(kind, X, y, layers, batch, epochs, solver="adam"):
    model = kind(
        layers[1:-1],
        solver=solver,
        batch_size=batch,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=0,
    )
    seconds, _ = best_time(lambda: model.fit(X, y), 3 if kind is tw.MLPClassifier else 2)
    return seconds, log_loss(y, model.predict_proba(X))


def time_torch(X, y, layers, batch, epochs):
    import torch
    from torch import nn

    X, y = torch.from_numpy(X), torch.from_numpy(y)

    def fit():
        model = nn.Sequential(nn.Linear(*layers[:2]), nn.ReLU(), nn.Linear(*layers[1:]))
        optimizer = torch.optim.Adam(model.parameters(), fused=True)
        for _ in range(epochs):
            for rows in torch.randperm(len(X)).split(batch):
                optimizer.zero_grad()
                nn.functional.cross_entropy(model(X[rows]), y[rows]).backward()
                optimizer.step()
        return model

    seconds, model = best_time(fit, 1)
    return seconds, nn.functional.cross_entropy(model(X), y).item()


def time_jax(X, y, layers, batch, epochs):
    import jax
    import jax.numpy as jnp

    def loss(p, X, y):
        logits = jax.nn.log_softmax(jax.nn.relu(X @ p[0] + p[1]) @ p[2] + p[3])
        return -jnp.take_along_axis(logits, y[:, None], axis=1).mean()

    @jax.jit
    def train(p, X, y, batches):
        def step(state, rows):
            p, m, v, t = state
            g = jax.grad(loss)(p, X[rows], y[rows])
            m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
            v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
            rate = 1e-3 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
            return (
                jax.tree.map(lambda p, m, v: p - rate * m / (jnp.sqrt(v) + 1e-8), p, m, v),
                m,
                v,
                t + 1,
            ), None

        zeros = jax.tree.map(jnp.zeros_like, p)
        return jax.lax.scan(step, (p, zeros, zeros, 1.0), batches)[0][0]

    def fit():
        random, p = np.random.default_rng(0), []
        for shape in (layers[:2], layers[1:]):
            limit = np.sqrt(6 / sum(shape))
            p += [random.uniform(-limit, limit, size).astype(np.float32) for size in (shape, shape[1])]
        batches = np.concatenate([random.permutation(len(X)) for _ in range(epochs)]).reshape(-1, batch)
        return jax.block_until_ready(train(p, X, y, batches))

    seconds, p = best_time(fit, 3)
    return seconds, float(loss(p, X, y))


def adam():
    # JAX has no setting for its number of threads.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    square, table = np.ones((1500, 1500), np.float32), []
    peak = 2 * 1500**3 / best_time(lambda: square @ square, 3)[0] / 1e9
    for layers, batch, rows, epochs in JOBS:
        job = (*make_data(layers, rows, np.float32), layers, batch, epochs)
        runs = [time_estimator(kind, *job) for kind in (tw.MLPClassifier, neural_network.MLPClassifier)]
        (ours, sklearn, torch, jax), losses = zip(*runs, time_torch(*job), time_jax(*job), strict=True)
        flops = rows * epochs * layers[1] * (4 * layers[0] + 6 * layers[2])
        ratios = sklearn / ours, torch / ours, jax / ours
        table.append(
            [layers, batch, 1e3 * ours, *ratios, flops / ours / 1e9, " ".join(f"{x:.3f}" for x in losses)]
        )
    header = ["layers", "batch", "ms", "× scikit-learn", "× PyTorch", "× JAX", "GFLOP/s", "losses"]
    print_table(f"Whole fits by Adam in float32; sgemm reaches {peak:.0f} GFLOP/s", header, table)


def others():
    table = []
    for name, layers, batch, rows, epochs, dtype, solver in [
        ("per example", (64, 100, 10), 1, 1000, 2, np.float64, "sgd"),
        ("float64", (784, 128, 10), 200, 2000, 4, np.float64, "adam"),
        ("float32", (784, 128, 10), 200, 2000, 4, np.float32, "adam"),
        ("wide and deep", (256, 1024, 1024, 10), 256, 1024, 2, np.float32, "adam"),
        ("L-BFGS", (30, 32, 2), "auto", 2000, 40, np.float64, "lbfgs"),
    ]:
        job = (*make_data(layers, rows, dtype), layers, batch, epochs, solver)
        ours, theirs = (
            time_estimator(kind, *job) for kind in (tw.MLPClassifier, neural_network.MLPClassifier)
        )
        table.append([name, layers, 1e3 * ours[0], theirs[0] / ours[0], ours[1], theirs[1]])
    X, y = make_data((30, 2), 50_000, np.float64)
    units = [kind(max_iter=10, tol=None) for kind in (tw.Perceptron, linear_model.Perceptron)]
    ours, theirs = (best_time(lambda unit=unit: unit.fit(X, y), 2)[0] for unit in units)
    table.append(
        ["perceptron", (30, 1), 1e3 * ours, theirs / ours, *(1 - unit.score(X, y) for unit in units)]
    )
    print_table("Other training", ["job", "layers", "ms", "× scikit-learn", "loss", "its loss"], table)

    # Without a penalty, the moments of units that have died fade into denormal numbers.
    X, y = make_data((30, 2), 576, np.float32)
    model = tw.MLPClassifier((32,), solver="adam", batch_size=32, alpha=0, n_iter_no_change=10**6)
    short, long = (
        best_time(lambda n=n: model.set_params(max_iter=n).fit(X, y), 1)[0] / n for n in (300, 6000)
    )
    print(f"\nAn epoch takes {1e6 * short:.0f} µs in a fit of 300, and {1e6 * long:.0f} µs in one of 6,000")


def predict():
    X, y = make_data((64, 10), 2000, np.float32)
    models = [
        kind(solver="adam", max_iter=2).fit(X, y) for kind in (tw.MLPClassifier, neural_network.MLPClassifier)
    ]
    table = []
    for rows, repeats in ((X[:1], 200), (np.tile(X, (500, 1)), 1)):
        ours, theirs = (best_time(lambda m=m, rows=rows: m.predict(rows), repeats)[0] for m in models)
        peaks = []
        for model in models:
            tracemalloc.start()
            model.predict(rows)
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
        table.append([len(rows), 1e3 * ours, theirs / ours, *peaks])
    print_table("predict, 64-100-10", ["rows", "ms", "× scikit-learn", "MB", "its MB"], table)


def encoder():
    from thalweg.neural.classic import classic_network, train_classically

    def solves(seed):
        network = classic_network([8, 3, 8], seed)
        train_classically(network, np.eye(8), np.eye(8), rate=1.0, epochs=None)
        return np.array_equal(network.predict(np.eye(8)) > 0.5, np.eye(8))

    times, solved = zip(*(best_time(lambda seed=seed: solves(seed), 1) for seed in range(100)), strict=True)
    row = [sum(solved), 1e3 * float(np.median(times)), 1e3 * max(times)]
    print_table("The 8-3-8 encoder", ["solved of 100", "median ms", "slowest ms"], [row])


def accuracy():
    names = ("breast_cancer", "wine", "digits")
    sets = {name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in names}
    sets["diabetes"] = datasets.load_diabetes(return_X_y=True, scaled=False)
    if (mnist := Path(__file__).parents[2] / "shared" / "data" / "mnist5k.npz").exists():
        sets["mnist5k"] = np.load(mnist)["X"], np.load(mnist)["y"]
    table = []
    for name, (X, y) in sets.items():
        model = (tw.MLPRegressor if name == "diabetes" else tw.MLPClassifier)(random_state=0)
        folds = cross_validate(model, X, y, cv=KFold(5, shuffle=True, random_state=0))
        table.append([name, f"{folds['test_score'].mean():.3f}", np.median(folds["fit_time"])])
    print_table("Defaults on raw data, shuffled 5-fold", ["data", "score", "seconds for a fit"], table)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    SECTIONS = {section.__name__: section for section in (adam, others, predict, encoder, accuracy)}
    for chosen in sys.argv[1:] or SECTIONS:
        SECTIONS[chosen]()
