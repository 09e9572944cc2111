"""A quadratic model of the objective around a site, measured along given directions."""

from typing import NamedTuple

import numpy as np

from thalweg.numerics.jit import Floats
from thalweg.optimize.check.site import Site
from thalweg.optimize.protocol import Task


class Model(NamedTuple):
    """A quadratic in its principal axes, scaled so that each line it came from has curvature 1."""

    axes: Floats
    slopes: Floats
    curvatures: Floats
    # Curvatures below this are lost in the error of the measurement.
    resolution: float

    def newton_step(self) -> tuple[Floats, float]:
        """The step to the minimum over the axes whose curvature is resolved, and the drop it promises."""
        moves = (
            -self.slopes * (self.curvatures > self.resolution) / np.maximum(self.curvatures, self.resolution)
        )
        return moves @ self.axes, -0.5 * float(moves @ self.slopes)

    def principal_directions(self, steps: Floats) -> Floats:
        """The axes, each as long as it can be with no parameter moving further than `steps`."""
        return self.axes / (np.abs(self.axes) / steps).max(axis=1)[:, None]


def _cross_terms(site: Site, directions: Floats, curvatures: Floats) -> Task[Floats]:
    """A matrix that, added to its transpose, is the Hessian off its diagonal."""
    count = len(directions)
    half = np.zeros((count, count))
    if count > 1 and site.run.exact_order:
        batch = yield from site.run.evaluate(site.x + np.concatenate((directions, -directions)), order=1)
        if batch.values.max() < np.inf:
            half = 0.25 * (batch.gradients[:count] - batch.gradients[count:]) @ directions.T
    elif count > 1:
        i, j = np.less.outer(np.arange(count), np.arange(count)).nonzero()
        diagonals = 0.5 * (directions[i] + directions[j])
        rises = yield from site.rises(np.concatenate((diagonals, -diagonals)))
        half[i, j] = 2.0 * (rises[: i.size] + rises[i.size :]) - 0.5 * (curvatures[i] + curvatures[j])
    return half


def measure_model(site: Site, directions: Floats, derivatives: Floats) -> Task[Model]:
    """Complete the `derivatives` that a survey found along `directions` with the terms between them."""
    slopes, curvatures, _, fourths = derivatives.T
    root, shares = np.sqrt(curvatures), site.equalizing_shares(curvatures)
    half = yield from _cross_terms(site, directions * shares[:, None], curvatures * shares**2)
    half = half / (root * shares) / (root * shares)[:, None]
    hessian = np.where(np.isfinite(half + half.T), half + half.T, 0.0)
    hessian.flat[:: root.size + 1] = 1.0
    values, vectors = np.linalg.eigh(hessian)
    error = float(((np.abs(fourths) + 4.0 * site.noise) / curvatures).max(initial=0.0))
    to_axes = vectors.T / root
    return Model(to_axes @ directions, to_axes @ slopes, values, min(max(10.0 * error, 1e-5), 0.3))
