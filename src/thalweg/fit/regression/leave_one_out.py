"""Exact leave-one-out errors of a family of models, without refitting.

Each model's hat matrix is U diag(1 - removed) U', for the same orthonormal columns U. Leaving a row out
divides its residual by its slack, which is one minus its leverage. Both are written as what the fullest
model leaves plus what each model removes, so nothing cancels when a penalty is small.
"""

from collections.abc import Callable

import numpy as np

from thalweg.fit.regression.basis import Basis
from thalweg.fit.regression.factor import Data
from thalweg.fit.regression.solve import Estimate
from thalweg.numerics.jit import Floats, Ints

# Below this, one minus the leverage has lost too many digits to the subtraction.
_SMALL_SLACK = 1e-3
# Below this it is rounding error: the row alone determines a coefficient.
_NO_SLACK = 1e-22
# Dividing by less than this leaves too few digits.
LEAST_SLACK = 1e-14


def _remeasure(data: Data, basis: Basis, fullest: Estimate, pivotal: Floats) -> tuple[Floats, Floats]:
    """The slacks and residuals of rows of high leverage, from the other entries in their rows of H.

    As H is a projection, h(1 - h) is the sum of their squares, and H takes the residuals to zero.
    """
    if pivotal.shape[1] == len(data.X) and not fullest.penalty_rows.size:  # H is the identity
        return np.zeros(len(pivotal)), np.zeros((len(pivotal), len(data.targets)))
    entries = pivotal @ fullest.penalty_rows.T
    squares = np.square(entries).sum(axis=1)
    residuals = entries @ (fullest.penalty_rows @ fullest.projections)
    for terms, targets in data.weighted_blocks(basis):
        U = terms @ fullest.root
        entries = pivotal @ U.T
        # A row's own entry is near 1, which leaves no room for another above one half.
        entries[entries > 0.5] = 0.0
        squares += np.square(entries).sum(axis=1)
        residuals -= entries @ (targets - U @ fullest.projections)
    leverages = np.square(pivotal).sum(axis=1)
    slacks, residuals = squares / leverages, residuals / leverages[:, None]
    slacks[slacks < _NO_SLACK] = 0.0
    residuals[slacks == 0.0] = 0.0
    return slacks, residuals


def mean_squared_errors(
    data: Data,
    basis: Basis,
    fullest: Estimate,
    removed: Floats,
    without_slack: Callable[[int, Floats], Floats] | None = None,
) -> Floats:
    """The weighted training and leave-one-out errors, indexed [which, model, target].

    `removed` has a column for each model. Given a row's number and its row of U, `without_slack`
    returns its weighted left-out residuals, [model, target], for use where its leverage is all but 1.
    """
    models, targets_count = removed.shape[1], len(data.targets)
    shifts = (removed[:, :, None] * fullest.projections[:, None]).reshape(
        len(removed), models * targets_count
    )
    totals = np.zeros((2, models, targets_count))

    def add(numbers: Ints, U: Floats, slack: Floats, residual: Floats) -> None:
        slacks = np.square(U) @ removed
        slacks += slack[:, None]
        residuals = (U @ shifts).reshape(len(U), models, targets_count)
        residuals += residual[:, None]
        totals[0] += np.einsum("imt,imt->mt", residuals, residuals)
        if without_slack:
            for i in np.flatnonzero(slack < LEAST_SLACK):
                stuck = slacks[i] < LEAST_SLACK
                residuals[i, stuck], slacks[i, stuck] = without_slack(numbers[i], U[i])[stuck], 1.0
        residuals /= slacks[:, :, None]
        totals[1] += np.einsum("imt,imt->mt", residuals, residuals)

    pivotal, start = [], 0
    for terms, targets in data.weighted_blocks(basis):
        U, numbers = terms @ fullest.root, start + np.arange(len(terms))
        start += len(terms)
        slack, residual = 1.0 - np.einsum("ij,ij->i", U, U), targets - U @ fullest.projections
        small = slack < _SMALL_SLACK
        if small.any():
            pivotal.append((numbers[small], U[small]))
            numbers, U, slack, residual = (part[~small] for part in (numbers, U, slack, residual))
        add(numbers, U, slack, residual)
    if pivotal:
        numbers, U = map(np.concatenate, zip(*pivotal, strict=True))
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            add(numbers, U, *_remeasure(data, basis, fullest, U))
    return np.where(np.isnan(totals), np.inf, totals) / data.weights.sum()
