"""What a run returns."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from thalweg.numerics.jit import Floats, Ints


class Status(enum.StrEnum):
    """Why a run ended. Only `converged` and `target` are successes."""

    CONVERGED = "converged"
    TARGET = "target"
    MAX_EVALS = "max_evals"
    MAX_TIME = "max_time"
    MAX_ITERATIONS = "max_iterations"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    UNBOUNDED = "unbounded"
    DIVERGED = "diverged"
    INVALID = "invalid"
    FLAT = "flat"
    UNVERIFIED = "unverified"
    RUNNING = "running"


@dataclass(frozen=True, eq=False)
class History:
    """How the best value improved. Long runs are thinned evenly; the first and last rows always stay.

    Attributes
    ----------
    nfev, fun
        The evaluation at which each improvement came, and its value.
    x
        Its point, one to a row; None for more than 20 parameters.
    """

    nfev: Ints
    fun: Floats
    x: Floats | None

    def __len__(self) -> int:
        return len(self.nfev)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The best point of a run, and how far to trust it.

    Attributes
    ----------
    x
        The best point evaluated: an array, or a dict if `x0` or `bounds` was one.
    fun
        The objective at `x`. NaN if nothing was evaluated.
    status, message
        Why the run ended, as a word and as a sentence.
    nfev, njev, nhev
        Calls of the objective (finite differences and the check included), its gradient and its Hessian.
    nit
        Iterations, steps or generations, over all the methods that ran.
    history
        The best value against evaluations.
    seed
        Repeats this run exactly when passed as `seed`.
    method
        The name of the method.
    names
        The parameters' names, in order, if they have any.
    details
        What is particular to the method, such as `chain`. Each entry is also an attribute.
    """

    x: Any
    fun: float
    status: Status
    message: str
    nfev: int
    njev: int
    nhev: int
    nit: int
    history: History
    seed: int
    method: str
    names: tuple[str, ...] | None
    details: Mapping[str, Any]

    @property
    def success(self) -> bool:
        """Whether the target was reached or `x` was verified as a local (not a global) optimum."""
        return self.status in (Status.CONVERGED, Status.TARGET)

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["details"][name]
        except KeyError:
            raise AttributeError(f"this result has no attribute {name!r}") from None

    def __repr__(self) -> str:
        shown = ("success", "message", "fun", "x", "nfev", "nit", "method", "seed")
        return "\n".join(f"{name:>7}: {getattr(self, name)}" for name in shown)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run. `result` holds the best point found until then."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return f"best value so far {self.result.fun:.10g} at {self.result.x}"
