"""Whether the best point is a local minimum, decided by probing around it.

A method's own test of convergence says only that it has stopped moving. The check asks the
objective, and every probe counts as an evaluation, so a lower point that it finds is kept.
"""

from thalweg.optimize.check.krylov import check_by_krylov
from thalweg.optimize.check.quadratic import check_by_quadratic
from thalweg.optimize.check.site import Finding, Verdict
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import Task
from thalweg.optimize.run import Run

# The most parameters for which a whole Hessian is measured, and for which that is the cheaper way
# when exact gradients are at hand.
_DENSE_LIMIT = 100
_DENSE_FIRST_LIMIT = 30


def check(run: Run, problem: Problem) -> Task[Verdict]:
    """Probe around the best point of `run`."""
    count = problem.x0.size
    if count > (_DENSE_FIRST_LIMIT if run.exact_order else _DENSE_LIMIT):
        verdict = yield from check_by_krylov(run, problem)
        if count > _DENSE_LIMIT or (
            verdict.finding in (Finding.MINIMUM, Finding.LOWER) and verdict.is_smooth
        ):
            return verdict
    return (yield from check_by_quadratic(run, problem))
