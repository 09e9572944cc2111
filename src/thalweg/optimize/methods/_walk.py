"""The Metropolis walk through a list of temperatures.

Random walk, Metropolis sampling and annealing are this one kernel at zero, constant and falling
temperature.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from thalweg.numerics.arguments import positive_number
from thalweg.numerics.dense import copy
from thalweg.numerics.jit import Floats, Ints, Scalars, scalars
from thalweg.numerics.random import Stream, new_stream, uniform
from thalweg.optimize.methods._moves import adapt, new_coordinate_move, propose
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import (
    CONTINUE,
    FINISHED,
    ITERATED,
    Batch,
    StochasticMethod,
    Task,
    ask,
    new_batch,
    tell,
)
from thalweg.optimize.run import UNLIMITED, Run

# exp(-37) is below the smallest uniform number, so a steeper rise needs no exponential.
_HOPELESS_RISE = 37.0
_STEPS_PER_PARAMETER = 5_000
_TEMPERATURE_PROBES = 64

_new_scalars = scalars(
    value=float,
    started=bool,
    steps=int,
    level=int,
    adapt_until=int,
    fruitless=int,
    patience=int,
    next_record=int,
    thin=int,
    recorded=int,
)


class Walk(NamedTuple):
    move: Any
    stream: Stream
    x: Floats
    # Level k runs at temperatures[k] until ends[k] steps have been taken.
    temperatures: Floats
    ends: Ints
    accepted: Ints
    chain: Floats
    chain_values: Floats
    now: Scalars


@dataclass(frozen=True, kw_only=True)
class WalkingMethod(StochasticMethod):
    """The options that the three walks share."""

    step: float | Sequence[float] | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._count_option("steps", 1)
        if self.step is not None:
            for step in np.ravel(self.step).tolist():
                positive_number("step", step)

    def check_fits(self, problem: Problem) -> None:
        if self.step is not None and np.shape(self.step) not in ((), problem.x0.shape):
            raise ValueError(f"step must be one number, or one for each of the {problem.x0.size} parameters")

    def _planned_steps(self, problem: Problem) -> int:
        # One evaluation of the budget goes to the start.
        within_budget = None if problem.budget is None else max(problem.budget - 1, 1)
        if self.steps and within_budget:
            return min(self.steps, within_budget)
        return self.steps or within_budget or _STEPS_PER_PARAMETER * problem.free.size

    def _new_walk(
        self,
        problem: Problem,
        temperatures: Any,
        ends: Any,
        *,
        jump_share: float,
        reach: float,
        adapt_until: int = UNLIMITED,
        patience: int = UNLIMITED,
        records: range = range(0),
    ) -> tuple[Walk, Batch]:
        """`records` numbers the steps, from 1, after which the point is added to the chain."""
        now = _new_scalars(
            adapt_until=adapt_until if self.step is None else 0,
            patience=patience,
            next_record=records.start,
            thin=records.step,
        )
        move = new_coordinate_move(
            problem, self.step, jump_share=jump_share if self.step is None else 0.0, reach=reach
        )
        size = problem.x0.size
        levels = np.array(temperatures, np.float64), np.array(ends, np.int64), np.zeros(len(ends), np.int64)
        chain = np.empty((len(records), size)), np.empty(len(records))
        state = Walk(move, new_stream(problem.generator), problem.x0.copy(), *levels, *chain, now)
        return state, new_batch(np.empty((1, size)))


def acceptance_by_level(state: Walk) -> Floats:
    """The share of steps accepted at each level that the walk has reached."""
    tried = np.diff(np.minimum(state.ends, state.now["steps"][0]), prepend=0)
    return np.divide(state.accepted, tried, out=np.full(tried.size, np.nan), where=tried > 0)


def typical_rise(run: Run, problem: Problem) -> Task[float]:
    """The median change of value in long jumps from the start: a temperature in the objective's units."""
    start_value = run.best
    count = max(1, min(_TEMPERATURE_PROBES, (problem.budget or UNLIMITED) // 10, 2**22 // problem.x0.size))
    rows, columns = np.arange(count), problem.generator.choice(problem.free, count)
    jumps = np.tile(problem.x0, (count, 1))
    jumps[rows, columns] = problem.scatter(count, 0.5 * problem.span)[rows, columns]
    changes = np.abs((yield from run.values(jumps)) - start_value)
    changes = changes[(changes > 0.0) & (changes < np.inf)]
    return float(np.median(changes)) if changes.size else abs(start_value) or 1.0


@ask.register(Walk)
def _ask(state: Walk, batch: Batch) -> None:
    copy(batch.points[0], state.x)
    if state.now[0].started:
        propose(state.move, state.stream, batch.points[0])


@tell.register(Walk)
def _tell(state: Walk, batch: Batch) -> int:
    now, value = state.now[0], batch.values[0]
    if not now.started:
        now.started, now.value = True, value
        return CONTINUE
    while now.steps >= state.ends[now.level]:
        now.level += 1
    rise, temperature = value - now.value, state.temperatures[now.level]
    accepted = rise < 0.0
    if not accepted and rise < _HOPELESS_RISE * temperature:
        accepted = uniform(state.stream) < math.exp(-rise / temperature)
    if accepted:
        now.value = value
        copy(state.x, batch.points[0])
    state.accepted[now.level] += accepted
    now.fruitless = 0 if accepted else now.fruitless + 1
    if now.steps < now.adapt_until:
        adapt(state.move, accepted, rise)
    now.steps += 1
    if now.steps == now.next_record and now.recorded < state.chain_values.size:
        copy(state.chain[now.recorded], state.x)
        state.chain_values[now.recorded] = now.value
        now.recorded += 1
        now.next_record += now.thin
    return FINISHED if now.steps >= state.ends[-1] or now.fruitless >= now.patience else ITERATED
