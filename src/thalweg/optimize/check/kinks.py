"""The test for a minimum at a kink, where every probe may rise although a ridge still leads down.

The point is stationary if zero lies in the convex hull of the gradients around it (Clarke). If the
gradients sampled so far leave zero outside, the nearest point of their hull gives a direction that
either descends or crosses to a new face. See Burke, Lewis and Overton (2005).
"""

import numpy as np

from thalweg.numerics.jit import Floats
from thalweg.optimize.check.site import EPSILON, Finding, Site
from thalweg.optimize.protocol import Task

# In units of the site's steps: where gradients are sampled, and the step that differences them.
_RADIUS, _DIFFERENCE = 1e-3, 1e-6
# The shortest mixture of gradients of unit length must fall below this.
_STATIONARY = 1e-5
_MULTIPLES = np.array([0.1, 1.0, 30.0, 1e3, 3e4])


def _gradient(site: Site, offset: Floats, differences: Floats) -> Task[Floats | None]:
    """Differences beside the site, per length of the signed steps; None if a kink runs between them."""
    free = differences != 0.0
    centre = site.problem.clip(site.x + offset)
    points = centre + np.vstack((np.zeros(free.size), np.diag(differences)[free], differences / free.sum()))
    values = yield from site.run.values(points)
    taken = ((points[1:] - centre) / np.abs(differences))[:, free]
    gradient = (values[1:-1] - values[0]) / taken.diagonal()
    mismatch = abs(values[-1] - values[0] - gradient @ taken[-1])
    return None if mismatch > 1e-3 * np.abs(gradient).max() + site.noise else gradient


def _nearest_mixture(gradients: Floats, walls: Floats) -> Floats:
    """A multiple of the shortest vector that is a weighted mean of `gradients` plus pushes from `walls`."""
    from scipy.optimize import nnls

    pulls = np.vstack((gradients, walls))
    counts_in_mean = np.arange(len(pulls)) < len(gradients)
    goal = np.append(np.zeros(pulls.shape[1]), 1.0)
    return nnls(np.vstack((pulls.T, counts_in_mean)), goal, maxiter=100 * len(pulls))[0] @ pulls


def surround_kink(site: Site, steps: Floats, rise: float, tolerance: float) -> Task[Finding]:
    """`steps` each raise the objective by `rise` or less, and are zero for fixed parameters."""
    # At a pole the objective keeps most of its rise however near the probe is. At a cusp it keeps far more
    # than in proportion, and its endless slope would hide a floor that leads down along it.
    nearest = np.maximum(1e-6 * steps, 4.0 * EPSILON * np.abs(site.x) * (steps != 0.0))
    rises = yield from site.rises(site.inward(np.array([nearest, -nearest])))
    count = np.count_nonzero(steps)
    if rises.min() > max((2e-5 * count if count > 1 else 1e-2) * rise, 10.0 * site.noise):
        return Finding.EDGE
    coarsening = max(1.0, site.noise / (_STATIONARY * _DIFFERENCE * rise)) if rise else np.inf
    if not coarsening < 1e3:
        return Finding.UNCERTAIN
    radius, generator = coarsening * _RADIUS * steps, site.problem.generator
    differences = site.inward(3.0 * radius) * (_DIFFERENCE / _RADIUS / 3.0)
    free = steps != 0.0
    unit = np.eye(int(free.sum()))
    walls = np.vstack((-unit[(site.room_below <= radius)[free]], unit[(site.room_above <= radius)[free]]))
    gradients, heading = unit[:0], np.zeros(steps.size)
    for _ in range(30 + 8 * len(unit)):
        offset = site.inward(radius * (heading + 0.1 * generator.uniform(-1.0, 1.0, steps.size)))
        gradient = yield from _gradient(site, offset, differences)
        if gradient is None:
            continue
        steepest = np.abs(gradient).max()
        if not 0.0 < steepest < np.inf:
            return Finding.EDGE if steepest else Finding.UNCERTAIN
        # Lengths do not change whether the hull holds zero, and a steep wall must not drown a gentle floor.
        gradients = np.vstack((gradients, gradient / steepest))
        mixture = _nearest_mixture(gradients, walls)
        if np.abs(mixture).max() <= _STATIONARY:
            return Finding.LOWER if site.drop > tolerance else Finding.MINIMUM
        heading[free] = -mixture / np.abs(mixture).max()
        yield from site.rises(np.multiply.outer(_MULTIPLES, radius * heading))
        if site.drop > tolerance:
            break
    return Finding.LOWER if len(gradients) else Finding.UNCERTAIN
