"""How often a default call claims a wrong answer, on the problems of tests/awkward.py."""

from harness import print_table  # isort: skip

import dataclasses
import sys
import warnings
from collections import Counter
from pathlib import Path

import scipy.optimize

import thalweg as tw

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from awkward import CASES

OUTCOMES = ("right, and says so", "no minimum, and says so", "gives up, and says so", "claims a wrong answer")


def outcome(minimize, case):
    try:
        result = minimize(case.fun, case.x0, bounds=case.bounds)
    except (ValueError, OverflowError):
        return OUTCOMES[2]
    if result.success:
        # The tests' tolerances are tighter than SciPy's defaults aim for.
        case = dataclasses.replace(case, tolerance=min(1e3 * case.tolerance, max(case.tolerance, 0.01)))
        return OUTCOMES[0] if case.is_solved(result.x) else OUTCOMES[3]
    return OUTCOMES[1] if case.answer is None else OUTCOMES[2]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rows = []
    for name, minimize in (("thalweg", tw.minimize), ("SciPy", scipy.optimize.minimize)):
        counts = Counter(outcome(minimize, case) for case in CASES)
        rows.append([name, *(counts[kind] for kind in OUTCOMES)])
    print_table(f"{len(CASES)} awkward problems, default settings", ["library", *OUTCOMES], rows)
