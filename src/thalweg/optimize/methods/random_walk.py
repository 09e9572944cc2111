"""A random walk that only goes downhill."""

from dataclasses import dataclass
from typing import Any, ClassVar

from thalweg.optimize.methods._walk import WalkingMethod
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import Batch, Report


@dataclass(frozen=True, kw_only=True)
class RandomWalk(WalkingMethod):
    """Step along one random coordinate, and keep the step only if it helps.

    Parameters
    ----------
    step
        The longest step, for all parameters or for each. By default it adapts for each parameter.
    patience
        Stop after this many fruitless steps in a row; by default 100 for each parameter.
    steps
        The most steps to take: by default what `max_evals` allows, or 5,000 for each parameter.
    polish
        Whether to refine and check the best point afterwards.
    """

    name: ClassVar[str] = "random-walk"
    patience: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._count_option("patience", 1)

    def start(self, problem: Problem) -> tuple[Any, Batch]:
        patience, steps = self.patience or 100 * problem.free.size, self._planned_steps(problem)
        return self._new_walk(problem, [0.0], [steps], jump_share=0.0, reach=10.0, patience=patience)

    def report(self, state: Any) -> Report:
        now = state.now[0]
        return Report(f"the walk took {now['steps']} steps, the last {now['fruitless']} of them fruitless")
