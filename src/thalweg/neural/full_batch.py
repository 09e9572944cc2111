"""Training by one of the engine's methods, on the loss over all rows."""

import dataclasses
import math

import numpy as np

from thalweg.neural.graph import CROSS_ENTROPY, Graph
from thalweg.neural.learner import Learner
from thalweg.neural.objective import Objective, loss_at_offset
from thalweg.neural.options import Options
from thalweg.neural.progress import TrainingBar
from thalweg.neural.propagation import Examples
from thalweg.numerics.jit import Floats, Ints
from thalweg.optimize.api import run_method
from thalweg.optimize.protocol import StochasticMethod
from thalweg.optimize.result import Interrupted, Result, Status

_USUAL_ITERATIONS = 500


class _Watcher:
    """The engine's callback: records each iteration, remembers the weights to keep, and says when to stop."""

    def __init__(
        self,
        graph: Graph,
        learner: Learner,
        objective: Objective,
        held_out: Ints,
        options: Options,
        bar: TrainingBar,
    ) -> None:
        self.graph, self.objective, self.held_out = graph, objective, held_out
        self.options, self.bar = options, bar
        self.history, self.earlier = learner.history, len(learner.history.loss)
        self.start, self.free = learner.weights.astype(np.float64), graph.free_weights()
        # A random search goes for long without a gain, so only its budget ends it.
        self.is_random = isinstance(options.solver, StochasticMethod)
        self.limit = options.max_iter or (None if self.is_random else _USUAL_ITERATIONS)
        self.best_offset, self.best_rank = np.zeros(self.free.size), (math.inf, math.inf)
        self.last_gain, self.loss_then = 0, math.inf
        self.ending = ""

    def weights_at(self, offset: Floats) -> Floats:
        weights = self.start.copy()
        weights[self.free] += offset
        return weights

    def __call__(self, result: Result) -> bool:
        history, options = self.history, self.options
        history.loss.append(result.fun)
        done, watched, hits = len(history.loss) - self.earlier, result.fun, 0.0
        if len(self.held_out):
            loss, right = self.objective.without_gradient(self.weights_at(result.x), self.held_out)
            history.validation_loss.append(loss)
            if self.graph.wiring.loss == CROSS_ENTROPY:
                history.validation_accuracy.append(right / len(self.graph.outputs))
            if options.early_stopping:
                watched, hits = loss, right
        if (-hits, watched) <= self.best_rank:
            self.best_offset, self.best_rank, history.kept = result.x, (-hits, watched), len(history.loss) - 1
        if watched < self.loss_then - options.tol * max(watched, options.tol):
            self.last_gain, self.loss_then = done, watched
        if options.verbose:
            print(f"Iteration {len(history.loss)}, loss = {result.fun:.8f}")
        self.bar.update(done, self.limit, result.fun)
        if options.target_loss is not None and result.fun <= options.target_loss:
            self.ending = "target"
        elif done - self.last_gain > options.n_iter_no_change and not self.is_random:
            self.ending = "converged"
        elif done == self.limit:
            self.ending = "max_iter"
        return bool(self.ending)


def train_by_engine(
    graph: Graph,
    learner: Learner,
    examples: Examples,
    rows: Ints,
    held_out: Ints,
    options: Options,
    bar: TrainingBar,
) -> None:
    """Move `learner` on. The engine works in float64, whatever the precision of the weights."""
    method = options.solver
    learner.hand_to(method.name)
    objective = Objective(graph, Examples(*(np.asarray(array, np.float64) for array in examples)))
    watcher = _Watcher(graph, learner, objective, held_out, options, bar)
    if watcher.is_random:
        method = dataclasses.replace(method, polish=False)
    moving = watcher.start, watcher.free, watcher.start.copy(), objective.gradient
    try:
        result = run_method(
            loss_at_offset,
            np.zeros(watcher.free.size),
            method,
            args=(objective.fixed, *moving, rows, float(options.alpha)),
            jac=True,
            seed=int(learner.stream[0]) + watcher.earlier,
            max_evals=options.max_fun,
            callback=watcher,
        )
        if not math.isfinite(result.fun) or result.status in (Status.DIVERGED, Status.UNBOUNDED):
            raise ValueError(f"training diverged: {result.message}")
        if len(learner.history.loss) == watcher.earlier or result.fun < learner.history.loss[-1]:
            watcher(result)
    except Interrupted:
        raise KeyboardInterrupt from None
    finally:
        learner.weights[:] = watcher.weights_at(watcher.best_offset)
        learner.examples_seen += len(rows) * (len(learner.history.loss) - watcher.earlier)
    is_spent = result.status in (Status.MAX_EVALS, Status.MAX_ITERATIONS) and not watcher.is_random
    learner.history.ending = watcher.ending or ("max_iter" if is_spent else "converged")
