"""The Nelder-Mead simplex, with the dimension-dependent coefficients of Gao and Han (2012)."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from thalweg.numerics.arguments import positive_number
from thalweg.numerics.dense import copy
from thalweg.numerics.jit import Floats, Ints, Scalars, kernel, scalars
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import (
    CONTINUE,
    FINISHED,
    ITERATED,
    Batch,
    LocalMethod,
    Report,
    ask,
    new_batch,
    tell,
)

_BUILD, _REFLECT, _EXPAND, _CONTRACT_OUTSIDE, _CONTRACT_INSIDE = range(5)

_new_scalars = scalars(
    phase=int,
    value=float,
    reflected_value=float,
    expansion=float,
    contraction=float,
    shrinkage=float,
    until_review=int,
    iterations=int,
    limit=int,
    tolerance=float,
    last_step=float,
)


class Simplex(NamedTuple):
    vertices: Floats
    values: Floats
    ranking: Ints
    # The vertices are summed as offsets from an anchor, so that the running sum keeps its digits.
    anchor: Floats
    offset_sum: Floats
    reflected: Floats
    floor: Floats
    now: Scalars


@dataclass(frozen=True, kw_only=True)
class NelderMead(LocalMethod):
    """A simplex that crawls downhill by comparing values. For up to about 20 parameters.

    Parameters
    ----------
    step
        The edges of the first simplex, relative to the size of each parameter.
    x_tolerance
        Stop once the simplex is smaller than this, relatively.
    max_iterations
        Stop, without success, after this many moves.
    """

    name: ClassVar[str] = "nelder-mead"
    step: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        positive_number("step", self.step)

    def check_fits(self, problem: Problem) -> None:
        self._refuse_dense_matrix(problem)

    def start(self, problem: Problem) -> tuple[Any, Batch]:
        x0, free = problem.x0, problem.free
        edges = self.step * np.maximum(problem.size, 0.1 * np.abs(x0))
        if problem.measured:
            # A restart must not repeat the simplex that stalled.
            edges *= problem.generator.choice((-1.0, 1.0), x0.size) * problem.generator.uniform(
                0.5, 1.5, x0.size
            )
        forward, backward = problem.clip(x0 + edges), problem.clip(x0 - edges)
        ends = np.where(np.abs(forward - x0) >= 0.5 * np.abs(backward - x0), forward, backward)
        vertices = np.tile(x0, (free.size + 1, 1))
        vertices[1 + np.arange(free.size), free] = ends[free]
        dimension = max(free.size, 2)
        now = _new_scalars(
            value=np.inf,
            expansion=1.0 + 2.0 / dimension,
            contraction=0.75 - 0.5 / dimension,
            shrinkage=1.0 - 1.0 / dimension,
            limit=self.iteration_limit(problem),
            tolerance=self.x_tolerance,
            last_step=np.inf,
        )
        count = len(vertices)
        vectors = np.zeros((3, x0.size))
        state = Simplex(vertices, np.empty(count), np.arange(count), *vectors, 0.1 * problem.size, now)  # type: ignore[call-arg]
        return state, new_batch(vertices.copy())

    def report(self, state: Any) -> Report:
        return self._report_step(state.vertices[state.ranking[0]], state.now[0], "simplex size")


@ask.register(Simplex)
def _ask(state: Simplex, batch: Batch) -> None:
    now = state.now[0]
    if now.phase == _BUILD:
        batch.request[0].count = state.values.size
        return
    batch.request[0].count = 1
    reach = 1.0
    if now.phase == _EXPAND:
        reach = now.expansion
    elif now.phase != _REFLECT:
        reach = now.contraction if now.phase == _CONTRACT_OUTSIDE else -now.contraction
    others = state.values.size - 1
    worst, trial, weight = state.vertices[state.ranking[others]], batch.points[0], (1.0 + reach) / others
    for i in range(trial.size):
        offset = worst[i] - state.anchor[i]
        trial[i] = state.anchor[i] + (weight * (state.offset_sum[i] - offset) - reach * offset)


@kernel
def _rank(state: Simplex, position: int) -> None:
    """Move the vertex at `position` of the ranking up past those that are worse."""
    ranking = state.ranking
    vertex = ranking[position]
    while position > 0 and state.values[ranking[position - 1]] > state.values[vertex]:
        ranking[position] = ranking[position - 1]
        position -= 1
    ranking[position] = vertex


@kernel
def _review(state: Simplex) -> float:
    """Anchor the sum at the best vertex again, and return the relative size of the simplex."""
    best, widest = state.vertices[state.ranking[0]], state.reflected
    copy(state.anchor, best)
    for i in range(best.size):
        state.offset_sum[i] = widest[i] = 0.0
    for vertex in range(state.values.size):
        for i in range(best.size):
            offset = state.vertices[vertex, i] - best[i]
            state.offset_sum[i] += offset
            widest[i] = max(widest[i], abs(offset))
    size = 0.0
    for i in range(best.size):
        size = max(size, widest[i] / (abs(best[i]) + state.floor[i]))
    return size


@kernel
def _shrink(state: Simplex, batch: Batch) -> None:
    best = state.vertices[state.ranking[0]]
    for position in range(state.values.size):
        vertex = state.vertices[state.ranking[position]]
        for i in range(best.size):
            batch.points[position, i] = best[i] + state.now[0].shrinkage * (vertex[i] - best[i])


@tell.register(Simplex)
def _tell(state: Simplex, batch: Batch) -> int:
    now, values, ranking = state.now[0], state.values, state.ranking
    trial, value, last = batch.points[0], batch.values[0], values.size - 1
    phase, worst = now.phase, ranking[last]
    if phase == _REFLECT:
        now.reflected_value = value
        if value < values[ranking[0]]:
            copy(state.reflected, trial)
            now.phase = _EXPAND
            return CONTINUE
        if not value < values[ranking[last - 1]]:
            now.phase = _CONTRACT_OUTSIDE if value < values[worst] else _CONTRACT_INSIDE
            return CONTINUE
    elif phase == _EXPAND:
        if not value < now.reflected_value:
            trial, value = state.reflected, now.reflected_value
    elif phase != _BUILD and not (
        value <= now.reflected_value if phase == _CONTRACT_OUTSIDE else value < values[worst]
    ):
        _shrink(state, batch)
        now.phase = _BUILD
        return CONTINUE

    if phase == _BUILD:
        for vertex in range(values.size):
            copy(state.vertices[vertex], batch.points[vertex])
            values[vertex], ranking[vertex] = batch.values[vertex], vertex
            _rank(state, vertex)
        now.until_review = 0
    else:
        for i in range(trial.size):
            state.offset_sum[i] += trial[i] - state.vertices[worst, i]
            state.vertices[worst, i] = trial[i]
        values[worst] = value
        _rank(state, last)
        now.until_review -= 1
    now.phase = _REFLECT
    is_first = now.value == np.inf
    now.value = values[ranking[0]]
    if now.until_review == 0:
        now.until_review = values.size
        now.last_step = _review(state)
    now.iterations += not is_first
    if now.value == np.inf or now.last_step <= now.tolerance or now.iterations >= now.limit:
        return FINISHED
    return CONTINUE if is_first else ITERATED
