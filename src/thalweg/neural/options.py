"""How to train: the options that `Network.fit` and the MLP estimators share, under scikit-learn's names."""

import math
from dataclasses import dataclass
from typing import Any

from thalweg.neural.descent import ADAPTIVE, CONSTANT, COSINE, INVERSE_SCALING
from thalweg.numerics.arguments import flag, one_of, positive_number, real_number, whole_number

MINIBATCH_SOLVERS = ("adam", "sgd")
SCHEDULES = {"constant": CONSTANT, "invscaling": INVERSE_SCALING, "adaptive": ADAPTIVE, "cosine": COSINE}


def read_solver(solver: Any) -> Any:
    """Either "auto", a minibatch solver's name, or one of the engine's method objects."""
    if isinstance(solver, str) and solver in ("auto", *MINIBATCH_SOLVERS):
        return solver
    from thalweg.optimize import methods  # noqa: F401 (registers the methods)
    from thalweg.optimize.protocol import Method

    if isinstance(solver, Method):
        return solver
    one_of("solver", solver, dict.fromkeys(["auto", *MINIBATCH_SOLVERS, "lbfgs", *Method.registry]))
    return Method.registry["l-bfgs" if solver == "lbfgs" else solver]()


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked options. `MLPClassifier` describes each."""

    solver: Any = "auto"
    max_iter: int | None = None
    batch_size: int | str = "auto"
    shuffle: bool = True
    learning_rate: str = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    alpha: float = 0.0
    weight_decay: float = 0.0
    dropout: float = 0.0
    tol: float = 1e-4
    n_iter_no_change: float = 10
    target_loss: float | None = None
    early_stopping: bool | str = "auto"
    validation_fraction: float = 0.1
    n_restarts: int = 0
    max_fun: int = 15_000
    verbose: bool | int = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "solver", read_solver(self.solver))
        one_of("learning_rate", self.learning_rate, SCHEDULES)
        exempt = {"max_iter": (None,), "batch_size": ("auto", "full"), "n_iter_no_change": (math.inf,)}
        counts = {"max_iter": 1, "batch_size": 1, "n_iter_no_change": 1, "n_restarts": 0, "max_fun": 1}
        for name, least in counts.items():
            if getattr(self, name) not in exempt.get(name, ()):
                object.__setattr__(self, name, whole_number(name, getattr(self, name), least))
        for name in ("learning_rate_init", "epsilon"):
            positive_number(name, getattr(self, name))
        for name in ("power_t", "alpha", "weight_decay", "tol"):
            real_number(name, getattr(self, name), 0.0)
        real_number("momentum", self.momentum, 0.0, 1.0)
        for name in ("beta_1", "beta_2", "dropout", "validation_fraction"):
            if real_number(name, getattr(self, name), 0.0, 1.0) == 1.0:
                raise ValueError(f"{name} must be below 1")
        if self.target_loss is not None:
            real_number("target_loss", self.target_loss)
        flag("shuffle", self.shuffle)
        flag("nesterovs_momentum", self.nesterovs_momentum)
        if self.early_stopping != "auto":
            flag("early_stopping", self.early_stopping)
        if not isinstance(self.solver, str) and self.needs_minibatches:
            raise ValueError(
                f"dropout and weight_decay need solver='adam' or 'sgd'; with {self.solver.name!r}, use alpha"
            )

    @property
    def needs_minibatches(self) -> bool:
        return bool(self.dropout or self.weight_decay)

    def rows_in_batch(self, rows: int) -> int:
        """The batch size for that many training rows."""
        if self.batch_size == "full":
            return rows
        return min(rows, 200 if self.batch_size == "auto" else int(self.batch_size))
