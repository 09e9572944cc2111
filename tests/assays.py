"""A small table with numbers and a category, and its least-squares fit worked out by NumPy."""

import numpy as np
import polars as pl

STRAINS = ["mutant", "rescue", "wild"]


def assay(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    dose, heat, strain = rng.uniform(0, 5, rows), rng.normal(30, 3, rows), rng.permutation(rows) % 3
    growth = 1 + 2 * dose - 0.5 * heat + np.array([0, 3, 4])[strain] + rng.normal(0, 0.3, rows)
    return pl.DataFrame({"dose": dose, "strain": np.array(STRAINS)[strain], "heat": heat, "growth": growth})


def design(frame):
    strain = frame["strain"].to_numpy()
    return np.column_stack(
        [np.ones(len(frame)), frame["dose"], strain == "rescue", strain == "wild", frame["heat"]]
    )


def coefficients(frame):
    return np.linalg.lstsq(design(frame), frame["growth"].to_numpy())[0]


def predicted(training, unseen):
    return design(unseen) @ coefficients(training)
