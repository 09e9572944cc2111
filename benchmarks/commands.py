"""`thalweg fit` and `predict` beside a script that does the same: python benchmarks/commands.py [SECTION ...]

Whole processes are timed, imports included. The script uses pandas and scikit-learn, with the same folds.
"""

from harness import best_time, print_table, process_time  # isort: skip

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import thalweg as tw

PEER_FIT = """
import pickle, sys, pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
X = pd.read_csv("table.csv")
y = X.pop("y")
encoder = make_column_transformer((OneHotEncoder(drop="first"), ["site"]), remainder="passthrough")
model = make_pipeline(encoder, LinearRegression()).fit(X, y)
unseen = cross_val_predict(model, X, y, cv=KFold(5, shuffle=True, random_state=0))
print(model[-1].coef_, ((unseen - y) ** 2).mean())
pickle.dump(model, open("model.pickle", "wb"))
"""
PEER_PREDICT = """
import pickle, pandas as pd
X = pd.read_csv("table.csv")
X.assign(predicted=pickle.load(open("model.pickle", "rb")).predict(X)).to_csv("out.csv", index=False)
"""
FIT = ["-m", "thalweg", "fit", "table.csv", "--target", "y", "--cv", "5", "--save", "model"]
PREDICT = ["-m", "thalweg", "predict", "model", "table.csv", "-o", "out.csv"]


def write_table(rows, columns):
    rng = np.random.default_rng(rows)
    X, site = rng.normal(size=(rows, columns)).round(5), rng.integers(4, size=rows)
    y = X @ rng.normal(size=columns) + site + rng.normal(size=rows)
    frame = pl.DataFrame(X, schema=[f"x{j}" for j in range(columns)], orient="row")
    names = np.array(["north", "east", "south", "west"])
    frame.with_columns(site=pl.Series(names[site]), y=y.round(5)).write_csv("table.csv")


def peak_megabytes(arguments):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *arguments], env=environment, **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return round(usage.ru_maxrss / 1024)


def compare(rows, columns, repeats):
    write_table(rows, columns)
    lines = []
    for name, ours, peer in (("fit", FIT, ["-c", PEER_FIT]), ("predict", PREDICT, ["-c", PEER_PREDICT])):
        (time, memory), (peer_time, peer_memory) = (
            best_time(lambda arguments=arguments: peak_megabytes(arguments), repeats)
            for arguments in (ours, peer)
        )
        lines.append([name, time, peer_time, memory, peer_memory])
    header = ["command", "seconds", "script, seconds", "peak MB", "script, peak MB"]
    print_table(f"{rows:,} rows of {columns:,} numeric predictors and a category", header, lines)


def small():
    compare(100, 8, repeats=3)


def cold():
    write_table(100, 8)
    rows = [[model, process_time([*FIT, "--model", model], cold=True)] for model in ("linear", "mlp")]
    print_table("The first run, with an empty compile cache", ["model", "seconds"], rows)


def medium():
    compare(100_000, 8, repeats=2)


def large():
    compare(1_000_000, 8, repeats=1)


def wide():
    compare(100, 5000, repeats=1)


def files():
    rng, lines = np.random.default_rng(0), []
    for columns in (8, 1000):
        model = tw.LinearRegression().fit(rng.normal(size=(2000, columns)), rng.normal(size=2000))
        jobs = (
            lambda model=model: tw.save(model, "model"),
            lambda: tw.load("model"),
            lambda model=model: Path("model.pickle").write_bytes(pickle.dumps(model)),
            lambda: pickle.loads(Path("model.pickle").read_bytes()),
        )
        lines.append(
            [columns, *(1000 * best_time(job)[0] for job in jobs), Path("model").stat().st_size // 1000]
        )
    header = ["columns", "save", "load", "pickle, save", "pickle, load", "kB"]
    print_table("A linear model's file, in milliseconds", header, lines)


if __name__ == "__main__":
    sections = {section.__name__: section for section in (small, cold, medium, large, wide, files)}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[1:] or sections:
            sections[name]()
