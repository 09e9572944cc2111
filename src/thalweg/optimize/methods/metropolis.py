"""The Metropolis algorithm at one temperature, which is also a sampler."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from thalweg.numerics.arguments import positive_number
from thalweg.optimize.methods._walk import WalkingMethod, acceptance_by_level, typical_rise
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import Batch, Report, Task
from thalweg.optimize.run import Run

# Unless `thin` says otherwise, a longer chain is thinned to this many numbers (80 MB).
_CHAIN_NUMBERS = 10_000_000


@dataclass(frozen=True, kw_only=True)
class Metropolis(WalkingMethod):
    """Accept a step that raises the value by ΔE with probability exp(-ΔE / temperature).

    After the burn-in the walk samples the density exp(-f / temperature) inside the bounds. The
    result has `chain` (a point to a row), `chain_energy` (f there, or -f when maximizing),
    `acceptance_rate` and `temperature`.

    Parameters
    ----------
    temperature
        In the units of the objective: 1 samples a negative log density. By default a tenth of the
        typical change in a long jump from the start, which suits a search.
    step
        The longest step, for all parameters or for each. By default it adapts during the burn-in,
        and one step in ten is a long jump.
    steps
        The steps to take, burn-in included: by default what `max_evals` allows, or 5,000 for each
        parameter.
    burn_in
        The steps left out of the chain; by default the first tenth.
    thin
        Keep every `thin`-th point. By default all, up to ten million numbers.
    polish
        Whether to refine and check the best point afterwards. The chain is not affected.
    """

    name: ClassVar[str] = "metropolis"
    temperature: float | None = None
    burn_in: int | None = None
    thin: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.temperature is not None:
            positive_number("temperature", self.temperature)
        self._count_option("burn_in", 0)
        self._count_option("thin", 1)

    def tuned(self, run: Run, problem: Problem) -> Task[Self]:
        temperature = self.temperature or 0.1 * (yield from typical_rise(run, problem))
        return dataclasses.replace(self, temperature=temperature)

    def start(self, problem: Problem) -> tuple[Any, Batch]:
        steps = self._planned_steps(problem)
        burn_in = min(steps // 10 if self.burn_in is None else self.burn_in, steps)
        thin = self.thin or max(1, math.ceil((steps - burn_in) * (problem.x0.size + 1) / _CHAIN_NUMBERS))
        return self._new_walk(
            problem,
            [self.temperature] * 2,
            [burn_in, steps],
            jump_share=0.1,
            reach=math.inf,
            adapt_until=burn_in,
            records=range(burn_in + thin, steps + 1, thin),
        )

    def report(self, state: Any) -> Report:
        now = state.now[0]
        details = {
            "chain": state.chain[: now["recorded"]],
            "chain_energy": state.chain_values[: now["recorded"]],
            "acceptance_rate": float(acceptance_by_level(state)[1]),
            "temperature": self.temperature,
        }
        return Report(
            f"the walk took {now['steps']} steps at temperature {self.temperature:.3g}", details=details
        )
