"""Simulated annealing."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from thalweg.numerics.arguments import one_of, positive_number, real_number
from thalweg.numerics.jit import Floats, Ints
from thalweg.optimize.methods._walk import WalkingMethod, acceptance_by_level, typical_rise
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import Batch, Report, Task
from thalweg.optimize.run import Run

_LEVELS = 200


@dataclass(frozen=True, kw_only=True)
class Annealing(WalkingMethod):
    """A Metropolis walk that cools through 200 temperatures, so it can leave a poor valley early on.

    The result has `temperatures` and `acceptance_rates`, with one entry for each level reached.

    Parameters
    ----------
    schedule
        "geometric" or "linear" fall from `temperature` to `cooling * temperature`; "logarithmic" is
        temperature / ln(e + step). A function `schedule(temperature, progress)`, with progress from
        0 to 1, gives your own.
    temperature
        At the start. By default the typical change of the objective in a long jump from `x0`.
    cooling
        The last temperature as a share of the first.
    step
        The longest step, for all parameters or for each. By default steps adapt to the temperature,
        and one in five is a long jump.
    steps
        The steps to take: by default what `max_evals` allows, or 5,000 for each parameter.
    polish
        Whether to refine and check the best point afterwards.
    """

    name: ClassVar[str] = "annealing"
    schedule: str | Callable[[float, float], float] = "geometric"
    temperature: float | None = None
    cooling: float = 1e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.schedule):
            one_of("schedule", self.schedule, ("geometric", "linear", "logarithmic"))
        if self.temperature is not None:
            positive_number("temperature", self.temperature)
        real_number("cooling", positive_number("cooling", self.cooling), 0.0, 1.0)

    def tuned(self, run: Run, problem: Problem) -> Task[Self]:
        temperature = self.temperature or (yield from typical_rise(run, problem))
        return dataclasses.replace(self, temperature=temperature)

    def _temperatures(self, ends: Ints) -> Floats:
        first, progress = float(self.temperature or 0.0), np.linspace(0.0, 1.0, ends.size)
        if callable(self.schedule):
            given = [self.schedule(first, share) for share in progress.tolist()]
            return np.array([real_number("the temperature from schedule", value, 0.0) for value in given])
        if self.schedule == "geometric":
            return first * self.cooling**progress
        if self.schedule == "linear":
            return first * (1.0 - (1.0 - self.cooling) * progress)
        return first / np.log(np.e + ends - ends[0])

    def start(self, problem: Problem) -> tuple[Any, Batch]:
        steps = self._planned_steps(problem)
        levels = min(_LEVELS, steps)
        ends = np.rint(np.arange(1, levels + 1) * (steps / levels)).astype(np.int64)
        return self._new_walk(problem, self._temperatures(ends), ends, jump_share=0.2, reach=1.0)

    def report(self, state: Any) -> Report:
        now = state.now[0]
        temperatures = state.temperatures[: now["level"] + 1]
        details = {
            "temperatures": temperatures,
            "acceptance_rates": acceptance_by_level(state)[: temperatures.size],
        }
        reason = f"cooled from {temperatures[0]:.3g} to {temperatures[-1]:.3g} in {now['steps']} steps"
        return Report(reason, details=details)
