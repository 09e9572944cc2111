"""Ask and tell: for objectives that thalweg cannot call, such as an experiment or a job queue."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from thalweg.numerics.jit import Floats
from thalweg.optimize.evaluators import as_value
from thalweg.optimize.protocol import Method
from thalweg.optimize.result import Result
from thalweg.optimize.run import Supply
from thalweg.optimize.search import Search, read_limits, read_method, read_seed
from thalweg.optimize.space import read_space


class Optimizer:
    """`minimize` turned inside out: you evaluate the points. The same seed gives the same points.

    The arguments are those of `minimize`, with `maximize` to seek the highest value. Derivatives
    come from finite differences, whose probes are asked for like any other points.

    Examples
    --------
    >>> import thalweg as tw
    >>> optimizer = tw.Optimizer([3.0], bounds=[(0, 5)])
    >>> while not optimizer.done:
    ...     points = optimizer.ask()
    ...     optimizer.tell([(x[0] - 2) ** 2 for x in points])
    >>> optimizer.result().x.round(6)
    array([2.])
    """

    def __init__(
        self,
        x0: Any = None,
        *,
        bounds: Any = None,
        method: str | Method = "auto",
        max_evals: float | None = None,
        target: float | None = None,
        seed: int | np.random.Generator | None = None,
        options: Mapping[str, Any] | None = None,
        maximize: bool = False,
    ) -> None:
        space = read_space(x0, bounds)
        chosen = read_method(method, options, space)
        limits, sign = read_limits(max_evals, None, target), -1.0 if maximize else 1.0
        self._search = Search(
            space, chosen, limits, read_seed(seed, chosen, space), sign=sign, supply=Supply()
        )
        self._search.advance()
        self._asked = 0

    @property
    def done(self) -> bool:
        """Whether the run has ended."""
        return self._search.ending is not None

    def ask(self) -> Floats | list[dict[str, float]]:
        """The points to evaluate next: rows of an array, or dicts. They stay the same until `tell`."""
        if self.done:
            raise ValueError(f"the run has ended ({self.result().message}); check `done` before `ask`")
        run = self._search.run
        points = run.awaited_points()
        self._asked = len(points)
        return [run.space.present(point) for point in points] if run.space.by_name else points.copy()

    def tell(self, values: Any) -> None:
        """Give one value for each asked point, in order. Use NaN for an evaluation that failed."""
        if not self._asked:
            raise ValueError("there are no points to tell values for; call `ask` first")
        given = [
            as_value(value, "each of values must be")
            for value in (values if np.iterable(values) else [values])
        ]
        if len(given) != self._asked:
            raise ValueError(f"values has {len(given)} entries for the {self._asked} points asked")
        self._asked = 0
        self._search.run.take_values(given)
        self._search.advance()

    def result(self) -> Result:
        """The best point so far; its status is "running" until the run has ended."""
        return self._search.result()
