"""Reduces all rows to a small triangular factor, and finds the terms that depend on others."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from thalweg.fit.regression.basis import ROUNDING, Basis
from thalweg.numerics.jit import Floats, Ints

# The normal equations lose as many digits as the variance inflation factor has, which standard errors feel.
_MOST_INFLATION = 1e4
# A term is dependent if the others give it to 13 digits; spreadsheets keep 15.
_DEPENDENT = 1e-13
_PANEL = 16


class Data(NamedTuple):
    """The rows of a fit. `targets` has a row for each target, and every weight is positive."""

    X: NDArray[Any]
    targets: Floats
    weights: Floats
    centres: Floats  # taken from the targets before factoring, and returned to the intercept after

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
        R, inverse = self.R[:rank, : basis.size], self.inverse[:rank, :rank]
        return Factor(
            basis, R, self.projections[:rank], self.independent[:rank], inverse, self.noise[: basis.size]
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
    packed, order, reflectors, _, _ = lapack.dgeqp3(matrix, lwork=(_PANEL + 2) * (matrix.shape[1] + 1))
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
    return Factor(basis, R, inverse.T @ moments, np.arange(basis.size), inverse, noise)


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


def _by_reflections(data: Data, basis: Basis) -> Factor:
    """Householder's QR, pivoting among the terms of each power in turn."""
    matrix = _compress(data, basis)
    noise = _noise(basis, lengths(matrix[:, : basis.size]))
    matrix[:, : basis.size] /= noise
    independent: list[int] = []
    start = 0
    for end in map(basis.size_at, range(basis.degree + 1)):
        rest = matrix[len(independent) :]
        if end > start and len(rest):
            R, order, rest[:, end:] = pivoted_qr(rest[:, start:end], rest[:, end:])
            rank = np.count_nonzero(np.minimum.accumulate(np.abs(R.diagonal())) > 1.0)
            rest[:, start:end] = 0.0
            rest[:rank, start + order] = R[:rank]
            independent.extend(start + order[:rank])
        start = end
    R, projections = np.hsplit(matrix[: len(independent)], [basis.size])
    R *= noise
    return Factor(basis, R, projections, np.array(independent, np.int64), invert(R[:, independent]), noise)


def factorize(data: Data, basis: Basis) -> Factor:
    """The factor of these rows in this basis."""
    factor = _by_normal_equations(data, basis) if basis.size <= len(data.X) else None
    return factor or _by_reflections(data, basis)
