"""Losses that limit the pull of a wild point. Each is a function of z, the squared scaled residual."""

import math

from thalweg.numerics.arguments import one_of
from thalweg.numerics.jit import kernel

SQUARED, HUBER, SOFT_L1, CAUCHY = range(4)
_CODES = {"squared": SQUARED, "linear": SQUARED, "huber": HUBER, "soft_l1": SOFT_L1, "cauchy": CAUCHY}
# The scale, in standard deviations, at which each keeps 95% efficiency on normal errors.
TUNING = {HUBER: 1.345, SOFT_L1: 1.287, CAUCHY: 2.385}


def read_loss(name: object) -> int:
    """The code of a loss. "linear" is SciPy's name for plain least squares."""
    one_of("loss", name, _CODES)
    return _CODES[str(name)]


@kernel
def loss_terms(loss: int, z: float) -> tuple[float, float, float]:
    """The loss, the weight that it gives the point, and the slope of weight times residual."""
    if loss == CAUCHY:
        weight = 1.0 / (1.0 + z)
        return math.log1p(z), weight, (1.0 - z) * weight * weight
    if loss == SOFT_L1:
        root = math.sqrt(1.0 + z)
        return 2.0 * z / (root + 1.0), 1.0 / root, 1.0 / (root * root * root)
    if loss == HUBER and z > 1.0:
        return 2.0 * math.sqrt(z) - 1.0, 1.0 / math.sqrt(z), 0.0
    return z, 1.0, 1.0
