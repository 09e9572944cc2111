"""What a method is: options, a state, and the two kernels `ask` and `tell`.

A method never calls the objective. The driver moves each asked point into the bounds, evaluates
it, and turns NaN into +inf, so that a method can rank values with `<` alone. When a budget ends
in the middle of a batch, the points evaluated so far count towards the best, and `tell` is not called.
"""

import dataclasses
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from thalweg.numerics.arguments import flag, one_of, real_number, whole_number
from thalweg.numerics.jit import Floats, Generic, Scalars, scalars
from thalweg.optimize.problem import Problem

if TYPE_CHECKING:
    from thalweg.optimize.run import Run

Answer = TypeVar("Answer")
# Python code that needs evaluations: it yields whenever the run has points waiting for them.
Task: TypeAlias = Generator[None, None, Answer]

# What `tell` returns.
CONTINUE, ITERATED, FINISHED = 0, 1, 2

_DENSE_LIMIT = 10_000

_new_request = scalars(count=int, order=int, ceiling=float)


class Batch(NamedTuple):
    """The points that a method asks for and, once they are evaluated, the answers.

    Derivatives up to `request.order` are filled in for the points whose value is below
    `request.ceiling`, so a rejected trial never pays for them. A Hessian needs a batch of one.
    For a sum of squares, `gradients` may instead hold the residuals, and `hessian` their derivatives.
    """

    points: Floats
    values: Floats
    gradients: Floats
    hessian: Floats
    request: Scalars


def new_batch(points: Floats, order: int = 0, width: int | None = None) -> Batch:
    """A batch around the rows of `points`, which it does not copy."""
    rows, size = points.shape
    width = width or size
    return Batch(
        points,
        np.empty(rows),
        np.empty((rows, width if order > 0 else 0)),
        np.empty((size, width) if order > 1 else (0, 0)),
        _new_request(count=rows, order=order, ceiling=np.inf),
    )


@Generic
def ask(state: Any, batch: Batch) -> None:
    """Fill the first rows of `batch.points`; set `batch.request[0].count` if it is not all of them."""


@Generic
def tell(state: Any, batch: Batch) -> None:
    """Take the answers to the last `ask`, and return CONTINUE, ITERATED or FINISHED."""


@dataclass(frozen=True)
class Report:
    """What a method has to say once it has stopped."""

    reason: str
    # Whether an iteration limit stopped it, rather than its own test of convergence.
    exhausted: bool = False
    # Its last point and value, which win a tie: derivatives see further than rounded values.
    final: tuple[Floats, float] | None = None
    # The units in which it found the parameters comparable.
    scale: Floats | None = None
    # Become attributes of the result.
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Method:
    """The options of an algorithm. A subclass that sets `name` can be chosen by that name."""

    registry: ClassVar[dict[str, type["Method"]]] = {}
    name: ClassVar[str]
    # The highest derivative that it asks for.
    order: ClassVar[int] = 0
    takes_residuals: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            Method.registry[cls.name] = cls

    def with_options(self, options: Mapping[str, Any]) -> Self:
        """A copy with some options replaced."""
        known = [option.name for option in dataclasses.fields(self)]
        for name in options:
            if not known:
                raise ValueError(
                    f"method {self.name!r} has no options, such as {name!r}; to limit it, use max_evals"
                )
            one_of(f"{self.name} option", name, known)
        return dataclasses.replace(self, **options)

    def check_fits(self, problem: Problem) -> None:
        """Refuse, before any evaluation, a problem that these options do not suit."""

    def start(self, problem: Problem) -> tuple[Any, Batch]:
        """Allocate the state, a named tuple of arrays, and the batch that it will fill."""
        raise NotImplementedError

    def report(self, state: Any) -> Report:
        """Describe `state`, whether or not it has finished."""
        raise NotImplementedError

    def _count_option(self, name: str, least: int) -> None:
        if getattr(self, name) is not None:
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least))


@dataclass(frozen=True, kw_only=True)
class LocalMethod(Method):
    """A method that converges on one minimum. It is started again if the check finds a lower point."""

    x_tolerance: float = 1e-9
    max_iterations: int | None = None

    def __post_init__(self) -> None:
        real_number("x_tolerance", self.x_tolerance, 0.0, 1.0)
        self._count_option("max_iterations", 1)

    def iteration_limit(self, problem: Problem) -> int:
        """`max_iterations`, or a default that only a hopeless run reaches."""
        return self.max_iterations or 100_000 + 1_000 * problem.x0.size

    def _refuse_dense_matrix(self, problem: Problem) -> None:
        if problem.x0.size > _DENSE_LIMIT:
            raise ValueError(
                f"method {self.name!r} keeps a square matrix, and takes at most {_DENSE_LIMIT:,} "
                f"parameters; for {problem.x0.size:,} use 'l-bfgs'"
            )

    def _report_step(self, x: Floats, now: Any, measure: str = "step", scale: Floats | None = None) -> Report:
        """The report of a state whose scalars hold `value`, `last_step`, `iterations` and `limit`."""
        reason, exhausted = f"{self.name} could go no further", False
        if now["last_step"] <= self.x_tolerance:
            reason = f"relative {measure} {now['last_step']:.1e} <= {self.x_tolerance:g}"
        elif now["iterations"] >= now["limit"]:
            reason, exhausted = f"{self.name} used its {now['limit']} iterations", True
        return Report(reason, exhausted, (x, float(now["value"])), scale)


@dataclass(frozen=True, kw_only=True)
class StochasticMethod(Method):
    """A method that spends a budget on a random search. Its best point is then polished and checked."""

    polish: bool = True

    def __post_init__(self) -> None:
        flag("polish", self.polish)

    def tuned(self, run: "Run", problem: Problem) -> Task[Self]:
        """A copy with the defaults that depend on the objective's values filled in."""
        yield from ()
        return self
