"""One curve inside the compiled loop: from parameters to the loss and its normal equations.

The loop works in coordinates that are the parameters themselves or, for those marked `is_log`,
their logarithms.
"""

import math
from typing import NamedTuple

import numpy as np

from thalweg.fit.curves.losses import SQUARED, loss_terms
from thalweg.numerics.dense import clip, copy, dot
from thalweg.numerics.jit import Bools, Floats, Scalars, entry, kernel, scalars
from thalweg.numerics.native import call_address, call_python
from thalweg.optimize.protocol import Batch

_DIFFERENCE_STEP = 6e-6
_MOST_STEP_CHANGES = 12

new_scalars = scalars(
    address=int,  # of a compiled model, or the id of a Python one
    is_python=bool,
    has_jacobian=bool,
    loss=int,
    loss_scale=float,
)


class Curve(NamedTuple):
    """A model's buffers. The model reads `parameters` and `columns`, and fills `predicted` and `jacobian`."""

    parameters: Floats
    columns: Floats
    predicted: Floats
    jacobian: Floats
    is_log: Bools
    lower: Floats
    upper: Floats
    y: Floats
    # 1 / sigma, or 0 for a missing point; and the same after the loss has weighed each point.
    weights: Floats
    final_weights: Floats
    residuals: Floats
    centre: Floats
    now: Scalars


@kernel
def call_model(curve: Curve) -> None:
    """Fill in `predicted` and, if the model can, `jacobian`."""
    now = curve.now[0]
    if now.is_python:
        call_python(now.address)
    else:
        call_address(
            now.address, now.address, ((curve.parameters, curve.columns, curve.predicted, curve.jacobian),)
        )


@kernel
def _central_difference(curve: Curve, j: int, step: float) -> float:
    """Fill in row `j` of the Jacobian, and return by what factor `step` should change."""
    value, row = curve.parameters[j], curve.jacobian[j]
    ahead = curve.parameters[j] = min(value + step, curve.upper[j])
    call_model(curve)
    copy(row, curve.predicted)
    behind = curve.parameters[j] = max(value - step, curve.lower[j])
    call_model(curve)
    curve.parameters[j] = value
    change = bend = size = 0.0
    for i in range(row.size):
        if abs(curve.centre[i]) < np.inf:
            change += abs(row[i] - curve.predicted[i])
            bend += abs(row[i] - 2.0 * curve.centre[i] + curve.predicted[i])
            size += abs(curve.centre[i])
        row[i] = (row[i] - curve.predicted[i]) / (ahead - behind) if ahead > behind else 0.0
    is_central = curve.lower[j] < behind and ahead < curve.upper[j]
    if not change < np.inf or (is_central and bend > 1e-3 * change + 1e-13 * size):
        return 1e-2
    return 1e2 if change <= 1e-8 * size and ahead - behind > 0.5 * step else 1.0


@kernel
def complete_jacobian(curve: Curve) -> None:
    """After `call_model`, difference the Jacobian of a model that has none, with steps to suit its units."""
    if curve.now[0].has_jacobian:
        return
    copy(curve.centre, curve.predicted)
    for j in range(curve.parameters.size):
        step, last_factor = _DIFFERENCE_STEP * (abs(curve.parameters[j]) or 1.0), 1.0
        for _ in range(_MOST_STEP_CHANGES):
            factor = _central_difference(curve, j, step)
            if factor == 1.0 or (factor > 1.0 and last_factor < 1.0):
                break
            step, last_factor = step * factor, factor
    copy(curve.predicted, curve.centre)


@kernel
def place(curve: Curve, coordinates: Floats) -> None:
    """Set the parameters from the loop's coordinates."""
    for j in range(coordinates.size):
        value = math.exp(coordinates[j]) if curve.is_log[j] else coordinates[j]
        curve.parameters[j] = clip(value, curve.lower[j], curve.upper[j])


@kernel
def _weigh_residuals(curve: Curve) -> float:
    """Fill in `residuals` and `final_weights`, and return the loss."""
    now, residuals = curve.now[0], curve.residuals
    for i in range(residuals.size):
        weight = curve.final_weights[i] = curve.weights[i]
        residual = weight * (curve.y[i] - curve.predicted[i])
        residuals[i] = residual if weight > 0.0 else 0.0
    if now.loss == SQUARED:
        return dot(residuals, residuals)
    total = 0.0
    for i in range(residuals.size):
        loss, weight, _ = loss_terms(now.loss, (residuals[i] / now.loss_scale) ** 2)
        total += loss
        residuals[i] *= math.sqrt(weight)
        curve.final_weights[i] *= math.sqrt(weight)
    return total * now.loss_scale**2


@kernel
def evaluate(curve: Curve, batch: Batch) -> None:
    """Answer a one-point batch with the loss and, below its ceiling, the gradient and 2 J'J."""
    place(curve, batch.points[0])
    call_model(curve)
    value = _weigh_residuals(curve)
    batch.values[0] = value if value < np.inf else np.inf
    if not value < batch.request[0].ceiling:
        return
    complete_jacobian(curve)
    for j in range(curve.parameters.size):
        row, factor = curve.jacobian[j], curve.parameters[j] if curve.is_log[j] else 1.0
        for i in range(row.size):
            slope = row[i] * (factor * curve.final_weights[i])
            row[i] = slope if abs(slope) < np.inf else 0.0
        batch.gradients[0, j] = -2.0 * dot(row, curve.residuals)
        for k in range(j + 1):
            batch.hessian[j, k] = batch.hessian[k, j] = 2.0 * dot(row, curve.jacobian[k])


@entry
def predict(curve: Curve, with_jacobian: bool) -> None:
    """Evaluate the model at `curve.parameters`."""
    call_model(curve)
    if with_jacobian:
        complete_jacobian(curve)
