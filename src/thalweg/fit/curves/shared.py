"""Parameters that all curves have in common.

The shared ones are fitted by an outer Levenberg-Marquardt, in which every trial fits each curve's
own parameters. So the work grows with the number of curves, not with its cube.
"""

import dataclasses

import numpy as np

from thalweg.fit.curves.design import Design, Effort
from thalweg.fit.curves.judge import AT_BOUND, FAILED, NOT_CONVERGED, OK, REDUNDANT, UNIDENTIFIABLE
from thalweg.fit.curves.loop import Fits
from thalweg.fit.least_squares import inverse_gram
from thalweg.numerics.jit import Floats, Ints
from thalweg.optimize.api import run_method
from thalweg.optimize.methods import LevenbergMarquardt

_INNER = Effort(200, 1e-20, 200)


class _Profile:
    """The total loss as a function of the shared coordinates alone."""

    def __init__(self, design: Design, separate: Fits, shared: Ints, start: Floats) -> None:
        self.design, self.shared = design, shared
        self.own = np.setdiff1d((design.lower < design.upper).nonzero()[0], shared)
        slope, plateaus = design.model.index_of("slope"), design.model.ordered
        if slope in shared and np.isin(plateaus, self.own).all():
            # One slope must serve rising and falling curves, so the fewer are written the other way round.
            is_contrary = (
                separate.coordinates[:, slope] * (np.nansum(np.sign(separate.coordinates[:, slope])) + 0.5)
                < 0.0
            )
            separate.coordinates[is_contrary, slope] *= -1.0
            separate.coordinates[np.ix_(is_contrary, plateaus)] = separate.coordinates[
                np.ix_(is_contrary, plateaus[::-1])
            ]
        is_sound = separate.outcomes["verdict"] == OK
        sound = separate.coordinates[is_sound if is_sound.any() else ~np.isnan(separate.outcomes["value"])]
        if not len(sound) and np.isnan(start).any():
            raise ValueError(
                "no curve could be fitted alone, so the shared parameters have no start; give p0"
            )
        self.typical = np.median(sound, axis=0) if len(sound) else design.coordinates(start)
        self.starts = np.where(is_sound[:, None], separate.coordinates, self.typical)
        self.rows = np.isfinite(design.y).sum(axis=1) > self.own.size

    def fit(self, values: Floats) -> Fits:
        """Fit every curve's own parameters, with the shared ones at `values`."""
        point = self.typical.copy()
        point[self.shared] = values
        lower, upper = self.design.lower.copy(), self.design.upper.copy()
        lower[self.shared] = upper[self.shared] = self.design.parameters(point)[self.shared]
        design = dataclasses.replace(self.design, lower=lower, upper=upper)
        fits = design.fit(_INNER, self.starts, in_detail=True)
        # What a shared step does to each curve's own parameters, and the curvature that is left after that.
        hessians, own, shared = np.nan_to_num(fits.hessians), self.own, self.shared
        self.own_inverses = np.linalg.pinv(
            _unit_diagonal(hessians[:, own][:, :, own]), rcond=1e-13, hermitian=True
        )
        self.own_inverses = self.own_inverses / _diagonal_products(hessians[:, own][:, :, own])
        coupling = hessians[:, own][:, :, shared]
        self.responses = self.own_inverses @ coupling
        self.hessian = (hessians[:, shared][:, :, shared] - coupling.mT @ self.responses).sum(axis=0)
        self.gradient = np.nan_to_num(fits.gradients)[:, shared].sum(axis=0)
        return fits

    def __call__(self, values: Floats) -> float:
        return float(self.fit(values).outcomes["value"][self.rows].sum())


def _diagonal_products(matrices: Floats) -> Floats:
    roots = np.sqrt(matrices.diagonal(axis1=1, axis2=2))
    roots = np.where(roots > 0.0, roots, 1.0)
    return roots[:, :, None] * roots[:, None, :]


def _unit_diagonal(matrices: Floats) -> Floats:
    return matrices / _diagonal_products(matrices)


def share(design: Design, separate: Fits, shared: Ints, start: Floats) -> tuple[Fits, int]:
    """The joint fit, started from `separate` ones, with errors from the pooled variance; and its freedom."""
    profile = _Profile(design, separate, shared, start)
    lower, upper = design.coordinates(np.array((design.lower, design.upper)))[:, shared]
    result = run_method(
        profile,
        profile.typical[shared],
        LevenbergMarquardt(max_iterations=300),
        bounds=np.column_stack((lower, upper)),
        jac=lambda _: profile.gradient,
        hess=lambda _: profile.hessian,
    )
    fits, own = profile.fit(result.x), profile.own
    outcomes = fits.outcomes
    dof = int((outcomes["points"] - own.size)[profile.rows].sum()) - shared.size
    if dof < 1:
        raise ValueError("the curves have too few points for their own and the shared parameters")
    pooled = float(np.nansum(outcomes["variance"] * (outcomes["points"] - own.size))) / dof
    variance = 1.0 if design.sigma_is_absolute else pooled
    inverse = 2.0 * inverse_gram(profile.hessian)
    is_lost = np.isinf(inverse.diagonal())
    finite = np.where(np.isinf(inverse), 0.0, inverse)

    lift = np.zeros((len(design.y), design.lower.size, shared.size))
    lift[:, shared], lift[:, own] = np.eye(shared.size), -profile.responses
    covariances = lift @ finite @ lift.mT
    covariances[:, own[:, None], own] += 2.0 * profile.own_inverses
    fits.covariances[:] = variance * covariances
    is_unknown = ~np.isfinite(fits.errors)
    fits.errors[~is_unknown] = np.sqrt(fits.covariances.diagonal(axis1=1, axis2=2))[~is_unknown]
    fits.errors[:, shared[is_lost]] = np.inf
    outcomes["variance"] = pooled

    is_inside = (lower < result.x) & (result.x < upper)
    gain = 0.25 * (profile.gradient * is_inside) @ finite @ (profile.gradient * is_inside)
    is_ok = outcomes["verdict"] == OK
    if is_lost.any():
        outcomes[["verdict", "cause", "culprit"]][is_ok] = UNIDENTIFIABLE, REDUNDANT, shared[is_lost.argmax()]
    elif not is_inside.all():
        outcomes[["verdict", "culprit"]][is_ok] = AT_BOUND, shared[is_inside.argmin()]
    elif not gain <= 1e-8 * result.fun + 1e-26 * np.nansum(outcomes["tss"]):
        outcomes[["verdict", "cause"]][is_ok] = FAILED, NOT_CONVERGED
    return fits, dof
