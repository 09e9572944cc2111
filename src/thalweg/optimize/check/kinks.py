"""The test for a minimum at a kink, where every probe may rise although a ridge still leads down.

The point is stationary if zero lies in the convex hull of the gradients around it (Clarke). If the
gradients sampled so far leave zero outside, the nearest point of their hull gives a direction that
either descends or crosses to a new face. See Burke, Lewis and Overton (2005).
"""

import numpy as np

from thalweg.numerics.jit import Floats
from thalweg.optimize.check.site import Finding, Site
from thalweg.optimize.protocol import Task

# In units of the site's steps: where gradients are sampled, and the step that differences them.
_RADIUS, _DIFFERENCE = 1e-3, 1e-6
# The shortest mixture of gradients must fall below this share of the longest gradient.
_STATIONARY = 1e-5
_MULTIPLES = np.array([0.1, 1.0, 30.0, 1e3, 3e4])


def _gradient(site: Site, offset: Floats, differences: Floats) -> Task[Floats]:
    """Forward differences beside the site, per unit of each of the signed steps `differences`."""
    centre = site.problem.clip(site.x + offset)
    points = np.vstack((centre, centre + np.diag(differences)[differences != 0.0]))
    values = yield from site.run.values(points)
    taken = (points[1:] - centre).sum(axis=0)[differences != 0.0]
    return (values[1:] - values[0]) * np.abs(differences[differences != 0.0]) / taken


def surround_kink(site: Site, steps: Floats, rise: float, tolerance: float) -> Task[Finding]:
    """`steps` each raise the objective by about `rise`, and are zero for fixed parameters."""
    from scipy.optimize import nnls

    coarsening = max(1.0, site.noise / (_STATIONARY * _DIFFERENCE * rise)) if rise else np.inf
    if not coarsening < 1e3:
        return Finding.UNCERTAIN
    radius, generator = coarsening * _RADIUS * steps, site.problem.generator
    differences = site.inward(3.0 * radius) * (_DIFFERENCE / _RADIUS / 3.0)
    free = steps != 0.0
    count = int(free.sum())
    # A bound within reach may push back with any strength.
    walls = np.vstack(
        (-np.eye(count)[(site.room_below <= radius)[free]], np.eye(count)[(site.room_above <= radius)[free]])
    )
    gradients = np.empty((0, count))
    heading = np.zeros(steps.size)
    for _ in range(20 + 6 * count):
        offset = site.inward(radius * (heading + 0.1 * generator.uniform(-1.0, 1.0, steps.size)))
        gradients = np.vstack((gradients, (yield from _gradient(site, offset, differences))))
        longest = np.abs(gradients).max()
        if not longest < np.inf:
            return Finding.EDGE
        if not np.abs(gradients[-1]).max() > 0.0:
            return Finding.UNCERTAIN
        pulls = np.vstack((gradients / longest, walls))
        weights_sum_to_one = np.arange(len(pulls)) < len(gradients)
        weights, _ = nnls(
            np.vstack((pulls.T, weights_sum_to_one)), np.eye(count + 1)[-1], maxiter=100 * len(pulls)
        )
        nearest = weights @ pulls
        if np.abs(nearest).max() <= _STATIONARY:
            return Finding.LOWER if site.drop > tolerance else Finding.MINIMUM
        heading[free] = -nearest / np.abs(nearest).max()
        yield from site.rises(np.multiply.outer(_MULTIPLES, radius * heading))
        if site.drop > tolerance:
            break
    return Finding.LOWER
