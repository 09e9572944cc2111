"""Reduces all rows to a small triangular factor, and finds the terms that depend on others."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from thalweg.fit.regression.basis import ROUNDING, Basis
from thalweg.numerics.jit import Bools, Floats, Ints

# The normal equations lose as many digits as the variance inflation factor has, which standard errors feel.
_MOST_INFLATION = 1e4
# A term is dependent if the others give it to 13 digits; spreadsheets keep 15.
_DEPENDENT = 1e-13
_PANEL = 8
_PROBED_ROWS_PER_TERM = 20


class Data(NamedTuple):
    """The rows of a fit. `targets` has a row for each target, and every weight is positive."""

    X: NDArray[Any]
    targets: Floats
    weights: Floats
    centres: Floats  # taken from the targets before factoring, and returned to the intercept after
    units: Floats  # powers of two that the targets were divided by, so that their squares stay in range

    @classmethod
    def prepare(cls, X: NDArray[Any], y: Floats, weights: Floats, centre: bool) -> "Data":
        targets = np.array(y.reshape(len(y), -1).T, order="C")
        units = np.ldexp(0.5, np.frexp(np.abs(targets).max(axis=1))[1])
        targets /= units[:, None]
        centres = targets @ (weights / weights.sum()) if centre else np.zeros(len(targets))
        return cls(X, targets, weights, centres, units)

    def subset(self, rows: slice | Bools) -> "Data":
        """Some of the rows."""
        return self._replace(X=self.X[rows], targets=self.targets[:, rows], weights=self.weights[rows])

    def weighted_blocks(self, basis: Basis) -> Iterator[tuple[Floats, Floats]]:
        """The terms and the centred targets of some rows at a time, times the roots of their weights."""
        weighted = (self.weights != 1.0).any()
        for rows, extended in basis.blocks(self.X):
            terms, targets = extended[0], self.targets[:, rows] - self.centres[:, None]
            if weighted:
                roots = np.sqrt(self.weights[rows])
                terms *= roots
                targets *= roots
            yield terms.T, targets.T


class Factor(NamedTuple):
    """Z = Q R for the weighted terms Z, and Q'y. R has a row for each independent term."""

    basis: Basis
    rows: int
    total_weight: float
    R: Floats
    projections: Floats
    independent: Ints  # R[:, independent] is triangular; lower powers come first
    inverse: Floats  # of that triangle
    noise: Floats  # the size of each term's rounding errors

    @property
    def rank(self) -> int:
        return self.independent.size

    def truncated(self, degree: int) -> "Factor":
        """The factor of a lower degree, which is a corner of this one."""
        basis = self.basis.truncated(degree)
        rank = np.count_nonzero(self.independent < basis.size)
        return self._replace(
            basis=basis,
            R=self.R[:rank, : basis.size],
            projections=self.projections[:rank],
            independent=self.independent[:rank],
            inverse=self.inverse[:rank, :rank],
            noise=self.noise[: basis.size],
        )

    def relations(self) -> tuple[Ints, Floats]:
        """The dependent terms, and M such that Z[:, dependent] = Z[:, independent] M."""
        dependent = np.delete(np.arange(self.basis.size), self.independent)
        triangle = self.R[:, self.independent]
        multiples = blas.dtrsm(1.0, triangle, self.R[:, dependent])
        # In other units, rounding errors here could pass for a strong relation.
        multiples[np.abs(multiples) * lengths(triangle)[:, None] <= self.noise[dependent]] = 0.0
        return dependent, multiples


def lengths(matrix: Floats) -> Floats:
    """The length of each column."""
    return np.sqrt(np.einsum("ij,ij->j", matrix, matrix))


def invert(triangle: Floats) -> Floats:
    """The inverse of an upper triangular matrix, which may be empty."""
    return lapack.dtrtri(triangle)[0] if triangle.size else triangle


def pivoted_qr(matrix: Floats, others: Floats) -> tuple[Floats, Ints, Floats]:
    """R and the order of the columns in matrix[:, order] = Q R, and Q' others for the square Q."""
    packed, order, reflectors, _, _ = lapack.dgeqp3(matrix, lwork=3 * matrix.shape[1] + 1)
    size = reflectors.size
    rotated = lapack.dormqr("L", "T", packed[:, :size], reflectors, others, 64 * (others.shape[1] + 65))[0]
    return np.triu(packed[:size]), order - 1, rotated


def _noise(basis: Basis, sizes: Floats) -> Floats:
    """Rounding is relative to a column's values, which can be far larger than their spread."""
    noise = _DEPENDENT * sizes
    if basis.intercept and basis.degree:
        offsets = np.abs(basis.nodes[:, 0]) * basis.scales[:, 0]
        noise[1:] += ROUNDING * sizes[0] * offsets[basis.columns]
    noise[noise == 0.0] = 1.0
    return noise


def _by_normal_equations(data: Data, basis: Basis) -> Factor | None:
    """The fastest way, for terms that are far from dependent; None for others."""
    gram, moments = np.zeros((basis.size, basis.size), order="F"), np.zeros((basis.size, len(data.targets)))
    for terms, targets in data.weighted_blocks(basis):
        gram = blas.dsyrk(1.0, terms, 1.0, gram, trans=1, overwrite_c=1)
        moments += terms.T @ targets
    sizes = np.sqrt(gram.diagonal())
    R, failed = lapack.dpotrf(gram, overwrite_a=1)
    if failed:
        return None
    inverse, noise = invert(R), _noise(basis, sizes)
    sensitivity = lengths(inverse.T)
    if not ((sizes * sensitivity).max() <= _MOST_INFLATION**0.5 and (noise * sensitivity).max() < 1.0):
        return None
    return Factor(
        basis, len(data.X), data.weights.sum(), R, inverse.T @ moments, np.arange(basis.size), inverse, noise
    )


def _compress(data: Data, basis: Basis) -> Floats:
    """The terms and targets side by side, rotated into no more rows than columns."""
    width = basis.size + len(data.targets)
    blocks = (np.concatenate(block, axis=1) for block in data.weighted_blocks(basis))
    if len(data.X) <= width:
        return np.concatenate(list(blocks))
    triangle = np.zeros((width, width), order="F")
    for block in blocks:
        triangle = lapack.dtpqrt(0, min(_PANEL, width), triangle, block, overwrite_a=1, overwrite_b=1)[0]
    return triangle


def _triangularize(matrix: Floats, basis: Basis, noise: Floats) -> Ints:
    """Rotate `matrix` in place, pivoting among the terms of each power in turn. Returns the independent ones.

    The terms are its first columns, one for each entry of `noise`.
    """
    matrix[:, : noise.size] /= noise
    independent: list[int] = []
    start = 0
    for degree in range(basis.degree + 1):
        rest, end = matrix[len(independent) :], min(basis.size_at(degree), noise.size)
        if end > start and len(rest):
            R, order, rest[:, end:] = pivoted_qr(rest[:, start:end], rest[:, end:])
            rank = np.count_nonzero(np.minimum.accumulate(np.abs(R.diagonal())) > 1.0)
            rest[:, start:end] = 0.0
            rest[:rank, start + order] = R[:rank]
            independent.extend((start + order[:rank]).tolist())
        start = end
    matrix[:, : noise.size] *= noise
    return np.array(independent, np.int64)


def _rotate_wide(matrix: Floats, basis: Basis, noise: Floats) -> tuple[Floats, Ints] | None:
    """If a few leading terms clearly span all rows, the others need no pivoting, only their rotation."""
    rows, few = len(matrix), 3 * len(matrix) // 2 + 2
    if basis.size < 2 * few:
        return None
    leading = np.concatenate([matrix[:, :few], np.eye(rows)], axis=1)
    independent = _triangularize(leading, basis, noise[:few])
    if independent.size < rows:
        return None
    if (
        leading[np.arange(rows), independent] ** 2 * _MOST_INFLATION**2
        < lengths(leading[:, independent]) ** 2
    ).any():
        return None
    rotated = leading[:, few:] @ matrix
    rotated[:, :few] = leading[:, :few]
    return rotated, independent


def _by_reflections(data: Data, basis: Basis) -> Factor:
    """Householder's QR, for any terms."""
    matrix = _compress(data, basis)
    noise = _noise(basis, lengths(matrix[:, : basis.size]))
    matrix, independent = _rotate_wide(matrix, basis, noise) or (matrix, _triangularize(matrix, basis, noise))
    R, projections = matrix[: independent.size, : basis.size], matrix[: independent.size, basis.size :]
    # Standardizing would blow the rounding errors of a constant up into a predictor.
    varying = R[basis.intercept :]
    varying[:, lengths(varying) <= noise] = 0.0
    inverse = invert(R[:, independent])
    return Factor(basis, len(data.X), data.weights.sum(), R, projections, independent, inverse, noise)


def factorize(data: Data, basis: Basis) -> Factor:
    """The factor of these rows in this basis."""
    rows = len(data.X)
    # A sample shows cheaply whether the normal equations are worth forming.
    step = rows // (_PROBED_ROWS_PER_TERM * basis.size)
    if rows < basis.size or (
        step > 10 and not _by_normal_equations(data.subset(slice(0, rows, step)), basis)
    ):
        return _by_reflections(data, basis)
    return _by_normal_equations(data, basis) or _by_reflections(data, basis)
