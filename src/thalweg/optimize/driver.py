"""The compiled heart of a run: the one place that takes values, keeps the books and decides to stop.

An evaluator is a plain server. It calls `resume` with the last value and is told what to compute
next at `ledger.x`. Whether it is a Python loop or a compiled one, the same machine code runs here.
"""

from typing import Any, NamedTuple

import numpy as np

from thalweg.numerics.dense import clip, copy, multiply
from thalweg.numerics.jit import Floats, Ints, Scalars, entry, kernel, scalars
from thalweg.numerics.native import bind, call_bound, clock_ns
from thalweg.optimize.protocol import CONTINUE, FINISHED, Batch, ask, tell

# What the driver waits for.
NOTHING, VALUE, GRADIENT, HESSIAN, START = 0, 1, 2, 3, 4
# Why it stopped waiting.
DONE, OUT_OF_BUDGET, AT_TARGET, ESCAPED = 0, 1, 2, 3

HISTORY_ROWS = 1024
_HISTORY_POINT_LIMIT = 20
# The clock costs as much as a cheap evaluation, so while evaluations are quick it is read less often.
_QUICK_NS = 5_000
_QUICK_STRIDE = 16

_new_books = scalars(
    awaiting=int,
    ending=int,
    row=int,
    method=int,  # the handle of the method's turn; 0 for a fixed list of points
    sign=float,  # -1 to maximize
    paired=bool,  # the gradient arrives together with the value
    watched=bool,  # pause after every iteration
    nfev=int,
    njev=int,
    nhev=int,
    nit=int,
    budget=int,
    target=float,
    horizon=float,  # a coordinate beyond it has escaped to infinity
    best=float,
    best_as_given=float,  # before NaN is ranked as +inf, and before the sign
    best_nfev=int,
    improvements=int,
    history_stride=int,
    history_rows=int,
    pause_at=int,
    clock=int,
    clock_stride=int,
    clock_countdown=int,
)


class Ledger(NamedTuple):
    """A run's books, and the buffers through which it talks to the evaluator."""

    now: Scalars
    x: Floats
    gradient: Floats
    best_x: Floats
    lower: Floats
    upper: Floats
    # The row after the last recorded one is free for the current best.
    history_nfev: Ints
    history_fun: Floats
    history_x: Floats


def new_ledger(x0: Floats, lower: Floats, upper: Floats, width: int, **settings: Any) -> Ledger:
    """Empty books, with `x0` as the best point until one is evaluated."""
    return Ledger(
        _new_books(best=np.inf, best_as_given=np.nan, history_stride=1, clock_stride=1, **settings),
        np.empty(x0.size),
        np.empty(width),
        x0.copy(),
        lower,
        upper,
        np.empty(HISTORY_ROWS + 1, np.int64),
        np.empty(HISTORY_ROWS + 1),
        np.empty((HISTORY_ROWS + 1, x0.size if x0.size <= _HISTORY_POINT_LIMIT else 0)),
    )


@kernel
def _remember_best(ledger: Ledger, point: Floats, value: float) -> None:
    now = ledger.now[0]
    now.best_as_given = value
    now.best_nfev = now.nfev
    copy(ledger.best_x, point)
    now.improvements += 1
    if (now.improvements - 1) & (now.history_stride - 1):
        return
    if now.history_rows == HISTORY_ROWS:
        now.history_rows //= 2
        now.history_stride *= 2
        for row in range(now.history_rows):
            ledger.history_nfev[row] = ledger.history_nfev[2 * row]
            ledger.history_fun[row] = ledger.history_fun[2 * row]
            copy(ledger.history_x[row], ledger.history_x[2 * row])
    ledger.history_nfev[now.history_rows] = now.nfev
    ledger.history_fun[now.history_rows] = value
    copy(ledger.history_x[now.history_rows], point)
    now.history_rows += 1


@kernel
def _admit(ledger: Ledger, batch: Batch) -> bool:
    """Move the asked points into the bounds; False if one of them is not a usable number."""
    horizon = ledger.now[0].horizon
    usable = True
    for row in range(batch.request[0].count):
        point = batch.points[row]
        for i in range(point.size):
            coordinate = clip(point[i], ledger.lower[i], ledger.upper[i])
            usable &= abs(coordinate) < horizon
            point[i] = coordinate
    return usable


@kernel
def _is_time_to_pause(now: Any) -> bool:
    now.clock_countdown -= 1
    if now.clock_countdown > 0:
        return False
    time = clock_ns()
    now.clock_stride = _QUICK_STRIDE if time - now.clock < _QUICK_NS * now.clock_stride else 1
    now.clock_countdown = now.clock_stride
    now.clock = time
    return time >= now.pause_at


@kernel
def _end(now: Any, ending: int) -> int:
    now.ending = ending
    now.awaiting = NOTHING
    return NOTHING


@kernel
def _step(ledger: Ledger, batch: Batch, answer: float) -> int:
    """Take what was awaited and return what to compute next, or NOTHING to hand control to Python."""
    now = ledger.now[0]
    request = batch.request[0]
    received = now.awaiting
    if received == VALUE:
        now.nfev += 1
        value = now.sign * answer if answer == answer else np.inf
        batch.values[now.row] = value
        if value < now.best or now.nfev == 1:
            now.best = value
            _remember_best(ledger, batch.points[now.row], answer)
        if now.best <= now.target:
            return _end(now, AT_TARGET)
        if request.order == 0 or not value < request.ceiling:
            received = NOTHING
        elif now.paired:
            received = GRADIENT
    if received == GRADIENT:
        now.njev += 1
        multiply(ledger.gradient, now.sign)
        copy(batch.gradients[now.row], ledger.gradient)
    elif received == HESSIAN:
        now.nhev += 1
        for row in range(batch.hessian.shape[0]):
            multiply(batch.hessian[row], now.sign)

    pause = False
    if received != NOTHING and received <= request.order:
        now.awaiting = received + 1
    else:
        now.row += 1
        if received == START or now.row == request.count:
            if now.method:
                outcome = call_bound(now.method, np.float64(received == START))
                now.nit += outcome != CONTINUE
                pause = now.watched and outcome != CONTINUE
                if outcome == FINISHED:
                    return _end(now, DONE)
            elif received != START:
                return _end(now, DONE)
            if not _admit(ledger, batch):
                return _end(now, ESCAPED)
            now.row = 0
        if now.nfev >= now.budget:
            return _end(now, OUT_OF_BUDGET)
        now.awaiting = VALUE
    # A fresh copy for every call, because a compiled objective may write to its argument.
    copy(ledger.x, batch.points[now.row])
    return NOTHING if _is_time_to_pause(now) or pause else now.awaiting


@kernel
def _turn(state: Any, batch: Batch, is_first: float) -> int:
    outcome = CONTINUE if is_first else tell(state, batch)
    if outcome != FINISHED:
        ask(state, batch)
    return outcome


@entry
def bind_method(closure: Ints, state: Any, batch: Batch) -> int:
    """A handle through which the driver lets a method `tell` and `ask`."""
    return bind(closure, _turn, (state, batch))


@entry
def bind_driver(closure: Ints, ledger: Ledger, batch: Batch) -> int:
    """A handle for `resume`, with which the driver works through `batch`."""
    return bind(closure, _step, (ledger, batch))


@entry
def resume(handle: int, answer: float) -> int:
    """Hand the driver the awaited value; a gradient or Hessian is already in its buffer."""
    return call_bound(handle, answer)
