"""Checks and divisions of the rows that a model learns from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from thalweg.numerics.jit import Floats, Ints
from thalweg.numerics.simd import Reals

_MOST_SORTED_ROWS = 256


def refuse_non_finite(
    name: str, table: Reals, columns: Sequence[Any] | None = None, first_row: int = 0
) -> None:
    """Raise if `table` holds NaN or infinity, naming the column and the row."""
    finite = np.isfinite(table)
    if finite.all():
        return
    row, column = np.unravel_index(finite.argmin(), table.shape)
    what = "NaN" if np.isnan(table[row, column]) else "infinity"
    label = column if columns is None else f'"{columns[int(column)]}"'
    raise ValueError(
        f"{name} contains {what} in column {label} (first in row {first_row + row}); "
        "remove those rows or fill them in"
    )


def refuse_masked(**arrays: Any) -> None:
    """Raise if a masked array hides any value, which a conversion would bring back."""
    for name, array in arrays.items():
        if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
            raise ValueError(f"{name} has masked values; remove those rows or fill them in")


def read_sample_weight(sample_weight: Any, rows: int) -> Floats:
    """One finite weight of at least zero for each row."""
    if sample_weight is None:
        return np.ones(rows)
    refuse_masked(sample_weight=sample_weight)
    weights = np.array(sample_weight, np.float64)
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"sample_weight needs shape ({rows},), one number for each row, not {weights.shape}")
    if not (np.isfinite(weights) & (weights >= 0.0)).all():
        raise ValueError("sample_weight must be finite and not negative")
    if not weights.any():
        raise ValueError("every sample_weight is zero, so there is nothing to learn from")
    return np.broadcast_to(weights, rows).copy()


def canonical_rows(inputs: Reals, targets: Reals, weights: Floats) -> tuple[Ints, Floats] | None:
    """For a small table with whole weights: its rows, repeated as the weights say and sorted, and ones.

    On so few rows the draw of batches and folds matters. This way it is the same for any order of the
    rows, and a weight of 3 is exactly three copies.
    """
    if weights.sum() > _MOST_SORTED_ROWS or (weights % 1.0).any():
        return None
    rows = np.repeat(np.arange(len(weights)), weights.astype(np.int64))
    rows = np.array(sorted(rows, key=lambda row: (inputs[row].tobytes(), targets[row].tobytes())))
    return rows, np.ones(len(rows))


def split(targets: Reals, rows: Ints, fraction: float, seed: int, folds: int = 1) -> list[tuple[Ints, Ints]]:
    """(Training rows, held-out rows) for each fold. The held-out rows cover all classes or values evenly."""
    count = max(round(fraction * len(rows)), 1)
    if count >= len(rows):
        raise ValueError(f"{len(rows)} sample(s) are too few to hold out a validation_fraction of {fraction}")
    shuffled = np.random.default_rng(seed).permutation(rows)
    key = targets[:, 0] if targets.shape[1] == 1 else targets.argmax(axis=1)
    ranked = shuffled[np.argsort(key[shuffled], kind="stable")]
    places = [
        ((np.arange(count) + (i + 0.5) / folds) * (len(rows) / count)).astype(int) for i in range(folds)
    ]
    return [(np.sort(np.delete(ranked, held)), np.sort(ranked[held])) for held in places]
