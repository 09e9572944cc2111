"""Scoring many candidate starts at once, with the parameters that enter linearly solved exactly.

Arrays have the candidates along their last axis, so every loop over them vectorizes.
"""

from typing import NamedTuple

import numpy as np

from thalweg.fit.curves.curve import Curve, call_model, place
from thalweg.numerics.dense import copy
from thalweg.numerics.jit import Floats, Ints, kernel, summing_kernel


class Pool(NamedTuple):
    # In the loop's coordinates, one candidate to a column.
    candidates: Floats
    linear: Ints
    # Of two equally good candidates, the one whose first listed parameter is the smaller wins.
    ordered: Ints
    # For each linear parameter its column of the model, and last the part that has none.
    bases: Floats
    gram: Floats
    scores: Floats


def new_pool(candidates: Floats, linear: Ints, ordered: Ints, points: int) -> Pool:
    """A pool of the columns of `candidates`, for curves of this many points."""
    count, terms = candidates.shape[1], linear.size + 1
    buffers = np.empty((points, terms, count)), np.empty((terms, terms, count)), np.empty(count)
    return Pool(candidates, linear, ordered, *buffers)


@kernel
def take_candidate(pool: Pool, k: int, coordinates: Floats) -> None:
    for j in range(coordinates.size):
        coordinates[j] = pool.candidates[j, k]


@kernel
def fill_bases(pool: Pool, curve: Curve, coordinates: Floats) -> None:
    """Evaluate the model for every candidate. This does not depend on y, so all curves share it."""
    last = pool.linear.size
    for k in range(pool.scores.size):
        take_candidate(pool, k, coordinates)
        place(curve, coordinates)
        for j in pool.linear:
            curve.parameters[j] = 0.0
        call_model(curve)
        copy(curve.centre, curve.predicted)
        for term in range(last):
            j = pool.linear[term]
            if not curve.now[0].has_jacobian:
                curve.parameters[j] = 1.0
                call_model(curve)
                curve.parameters[j] = 0.0
                for i in range(curve.y.size):
                    curve.jacobian[j, i] = curve.predicted[i] - curve.centre[i]
            for i in range(curve.y.size):
                pool.bases[i, term, k] = curve.jacobian[j, i]
        for i in range(curve.y.size):
            pool.bases[i, last, k] = curve.centre[i]


@summing_kernel
def _fill_gram(pool: Pool, curve: Curve) -> None:
    """The products between each candidate's columns and what is left of y for them to explain."""
    last, count = pool.linear.size, pool.scores.size
    for a in range(last + 1):
        for b in range(a, last + 1):
            total = pool.gram[a, b]
            for k in range(count):
                total[k] = 0.0
            for i in range(curve.y.size):
                weight, y = curve.weights[i] ** 2, curve.y[i]
                if weight > 0.0:
                    left, right = pool.bases[i, a], pool.bases[i, b]
                    left_y, right_y = y if a == last else 0.0, y if b == last else 0.0
                    for k in range(count):
                        total[k] += weight * (left_y - left[k]) * (right_y - right[k])


@kernel
def score(pool: Pool, curve: Curve) -> None:
    """Solve for each candidate's linear parameters, and set its score to the sum of squares."""
    _fill_gram(pool, curve)
    gram, last, count = pool.gram, pool.linear.size, pool.scores.size
    for a in range(last):
        for k in range(count):
            # A little extra on the diagonal keeps twin columns from dividing by rounding error.
            gram[a, a, k] = gram[a, a, k] * (1.0 + 1e-11) + 1e-300
    for pivot in range(last):
        for a in range(pivot + 1, last + 1):
            for b in range(a, last + 1):
                for k in range(count):
                    gram[a, b, k] -= gram[pivot, a, k] / gram[pivot, pivot, k] * gram[pivot, b, k]
    for a in range(last - 1, -1, -1):
        solution = pool.candidates[pool.linear[a]]
        for k in range(count):
            solution[k] = -gram[a, last, k] / gram[a, a, k]
        for b in range(a):
            for k in range(count):
                gram[b, last, k] += gram[b, a, k] * solution[k]
    for k in range(count):
        value = abs(gram[last, last, k])
        if pool.ordered.size and pool.candidates[pool.ordered[0], k] > pool.candidates[pool.ordered[1], k]:
            value *= 1.01
        pool.scores[k] = value if value < np.inf else np.inf


@kernel
def pop_best(pool: Pool, coordinates: Floats) -> bool:
    """Take the best candidate not yet taken; False if no valid one is left."""
    best = 0
    for k in range(pool.scores.size):
        if pool.scores[k] < pool.scores[best]:
            best = k
    value = pool.scores[best]
    for k in range(pool.scores.size):
        # The same score means the same curve, written another way or saturated.
        if not pool.scores[k] > value * (1.0 + 1e-6):
            pool.scores[k] = np.inf
    take_candidate(pool, best, coordinates)
    return value < np.inf
