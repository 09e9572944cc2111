"""A second look at the verdicts for which standard errors are not to be trusted."""

import dataclasses
import math

import numpy as np
from scipy.special import stdtrit

from thalweg.fit.curves import judge
from thalweg.fit.curves.design import Design, Effort
from thalweg.fit.curves.loop import Fits
from thalweg.fit.curves.starts import find_linear
from thalweg.numerics.jit import Bools, Floats, Ints

_PROBING = Effort(30, 1e-4, 30)
# The one-sided level at which a probe is ruled out.
_LEVEL = 0.05
# A plateau counts as reached at 98% of the way, which is this many slope units from the location.
_PLATEAU = 4.0
# An error of the log location below this is too small for curvature to stretch into a factor of 3.
_SAFE_ERROR = 0.1
# With fewer, one wild well can pass for a step and go unflagged.
_LEAST_DOF_FOR_A_STEP = 8
# The variance inflation above which a parameter leans on the others.
_ENTANGLED = 1e3


def review(design: Design, fits: Fits) -> None:
    """Amend the verdicts in `fits`."""
    location = design.model.index_of("location")
    if location in design.model.logs:
        if design.lower[location] < design.upper[location]:
            _profile_location(design, fits, location)
    else:
        _find_entangled(design, fits)


def _profile_location(design: Design, fits: Fits, j: int) -> None:
    """Decide by refitting whether a location such as an EC50 is known to a factor of 3.

    Its standard error is too small where a plateau was not reached, and too large on a steep curve.
    """
    outcomes, slope = fits.outcomes, design.model.index_of("slope")
    rows = (fits.errors[:, j] > _SAFE_ERROR).nonzero()[0]
    if not rows.size:
        return
    verdicts, start = outcomes["verdict"][rows], fits.coordinates[rows]
    steepness = np.abs(start[:, slope]) if slope >= 0 else np.ones(rows.size)
    positions = np.where(np.isfinite(design.y[rows]), np.log(design.data[design.model.variables[0]]), np.nan)
    reaches = np.array(
        (start[:, j] - np.fmin.reduce(positions, axis=1), np.fmax.reduce(positions, axis=1) - start[:, j])
    )
    is_steep = (verdicts == judge.UNIDENTIFIABLE) & (steepness > 2.0) & ~fits.outliers[rows].any(axis=1)
    is_steep &= outcomes["points"][rows] - design.free >= _LEAST_DOF_FOR_A_STEP
    is_short = (verdicts == judge.OK) & (reaches * steepness < _PLATEAU)
    if slope >= 0:
        start[:, slope] = start[:, slope].clip(-2.0, 2.0)
    # The squared t with which the nearer of the two probes is ruled out.
    evidence = np.full(rows.size, np.inf)
    for side, is_probed in zip((-1.0, 1.0), is_short | is_steep, strict=True):
        if is_probed.any():
            shifted = start[is_probed] + side * math.log(judge.PRECISE_FACTOR) * (
                np.arange(start.shape[1]) == j
            )
            evidence[is_probed] = np.minimum(
                evidence[is_probed], _rise(design, fits, rows[is_probed], shifted, j)
            )
    is_placed = evidence > stdtrit(outcomes["points"][rows] - design.free, _LEVEL) ** 2
    _amend(fits, rows[is_short.any(axis=0) & ~is_placed], judge.UNIDENTIFIABLE, judge.IMPRECISE, j)
    steep = is_steep & is_placed
    _amend(fits, rows[steep], judge.OK, judge.STEEP, slope)
    fits.errors[rows[steep], j] = math.log(judge.PRECISE_FACTOR) / np.sqrt(evidence[steep])


def _rise(design: Design, fits: Fits, rows: Ints, starts: Floats, j: int) -> Floats:
    """How much worse, in variances, the fits are with parameter `j` held where `starts` puts it."""
    held = design.fit(dataclasses.replace(_PROBING, held=j), starts, rows=rows).outcomes["value"]
    outcomes = fits.outcomes[rows]
    return (held - outcomes["value"]) / (1.0 if design.sigma_is_absolute else outcomes["variance"])


def _find_entangled(design: Design, fits: Fits) -> None:
    """A nonlinear parameter whose very sign is unknown, because others trade off against it, is no result."""
    is_vague: Bools = np.abs(fits.coordinates) < 2.0 * fits.errors
    if not is_vague.any():
        return
    is_vague[:, [*find_linear(design), *design.model.logs]] = False
    rows = (is_vague.any(axis=1) & (fits.outcomes["verdict"] == judge.OK)).nonzero()[0]
    errors = np.where(fits.errors[rows] > 0.0, fits.errors[rows], 1.0)
    correlations = fits.covariances[rows] / errors[:, :, None] / errors[:, None, :]
    inflation = np.linalg.pinv(correlations, hermitian=True).diagonal(axis1=1, axis2=2) * is_vague[rows]
    is_entangled = inflation.max(axis=1, initial=0.0) > _ENTANGLED
    _amend(
        fits,
        rows[is_entangled],
        judge.UNIDENTIFIABLE,
        judge.REDUNDANT,
        inflation[is_entangled].argmax(axis=1),
    )


def _amend(fits: Fits, rows: Ints, verdict: int, cause: int, culprit: int | Ints) -> None:
    for field, value in (("verdict", verdict), ("cause", cause), ("culprit", culprit)):
        fits.outcomes[field][rows] = value
