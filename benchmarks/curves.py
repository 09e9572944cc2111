"""Curve fitting beside SciPy: python benchmarks/curves.py [SECTION ...]

SciPy is always given a good start; thalweg is given none unless the table says so.
"""

from harness import best_time, print_table, process_time  # isort: skip

import functools
import sys
import time
import tracemalloc
import warnings
from pathlib import Path

import numba
import numpy as np
import scipy.optimize

import thalweg as tw

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from screens import CLEAN, FLAT, WILD, simulate

FORMULA = "bottom + (top - bottom) / (1 + (ec50 / x)^hill)"


def sigmoid(x, bottom, top, ec50, hill):
    return bottom + (top - bottom) / (1 + (ec50 / x) ** hill)


def saturation(x, vmax, km):
    return vmax * x / (km + x)


def scipy_loop(doses, responses, truth):
    for y, start in zip(responses, truth, strict=True):
        try:
            scipy.optimize.curve_fit(sigmoid, doses, y, start)
        except RuntimeError:
            continue


def screen():
    rows = []
    for name, shares in (("all clean", (1, 0, 0)), ("15% flat, 15% with a wild well", (0.7, 0.15, 0.15))):
        doses, responses, _, truth = simulate(20_000, seed=11, shares=shares)
        peer = best_time(lambda d=doses, r=responses, t=truth: scipy_loop(d, r[:500], t[:500]), 2)[0] / 500
        for label, model, count, workers in (
            ("built-in", "dose-response", 20_000, 1),
            ("built-in, two threads", "dose-response", 20_000, 2),
            ("formula", FORMULA, 1_000, 1),
        ):
            job = functools.partial(tw.fit_curves, model, doses, responses[:count], workers=workers)
            ours = best_time(lambda job=job: job().table, 3)[0] / count
            rows.append([name, label, 1e6 * ours, 1e6 * peer, peer / ours])
    print_table(
        "A screen of 24-point curves, per curve", ["curves", "model", "µs", "curve_fit, µs", "ratio"], rows
    )


def quality():
    rows = []
    for name, doses in (
        ("12 doses twice, 3-fold apart", None),
        ("8 doses three times, 3.2-fold apart", np.repeat(np.geomspace(1e-9, 3e-6, 8), 3)),
        ("10 doses once, 3.1-fold apart", np.geomspace(1e-9, 3e-5, 10)),
        ("8 doses three times, 5-fold apart", np.repeat(np.geomspace(1e-9, 1e-4, 8), 3)),
        ("8 doses three times, 10-fold apart", np.repeat(np.geomspace(1e-11, 1e-4, 8), 3)),
    ):
        doses, responses, kinds, truth = simulate(50_000, seed=12, doses=doses)
        table = tw.fit_curves("dose-response", doses, responses).table
        is_ok = table["verdict"] == "ok"
        is_off = (np.abs(np.log(table["ec50"] / truth[:, 2])) > np.log(3)) | (kinds == FLAT)
        shares = [*(is_ok[kinds == kind].mean() for kind in (CLEAN, FLAT, WILD)), is_off[is_ok].mean()]
        rows.append([name, *(f"{100 * share:.2f}%" for share in shares)])
    print_table("Verdicts", ["design", "clean ok", "flat ok", "wild well ok", "ok but 3x off"], rows)


def single():
    rows, generator = [], np.random.default_rng(13)
    cases = [
        ("dose-response", FORMULA, sigmoid, [5.0, 95.0, 2.0, 1.3]),
        ("michaelis-menten", "vmax * x / (km + x)", saturation, [95.0, 2.0]),
    ]
    for points in (20, 1_000_000):
        x = np.geomspace(0.01, 100, points)
        repeats = 200 if points < 100 else 1
        for name, formula, function, truth in cases:
            y, start = function(x, *truth) + generator.normal(0, 3, points), np.multiply(truth, 1.2)
            peer = best_time(
                lambda f=function, x=x, y=y, p=start: scipy.optimize.curve_fit(f, x, y, p), repeats
            )[0]
            calls = [(name, None), (formula, start), (numba.njit(function), start), (function, start)]
            times = [
                best_time(lambda c=call, x=x, y=y: tw.fit_curve(c[0], x, y, c[1]), repeats)[0]
                for call in calls
            ]
            rows.append([f"{points:,}", name, 1e3 * peer, *(peer / seconds for seconds in times)])
    header = ["points", "curve", "curve_fit, ms", "built-in", "formula, p0", "njit, p0", "Python, p0"]
    print_table("One fit: how many times faster than curve_fit", header, rows)


def residuals():
    rows = []
    for points in (30, 100_000):
        x = np.geomspace(0.01, 100, points)
        y = sigmoid(x, 5, 95, 2, 1.3) + np.random.default_rng(14).normal(0, 3, points)

        def misfit(p, x, y):
            return p[0] + (p[1] - p[0]) / (1 + (p[2] / x) ** p[3]) - y

        for name, function in (("Python", misfit), ("njit", numba.njit(misfit))):
            ours, theirs = (
                best_time(lambda s=solve, f=function, x=x, y=y: s(f, [0, 80, 1, 1], args=(x, y)), 3)[0]
                for solve in (tw.least_squares, scipy.optimize.least_squares)
            )
            rows.append([f"{points:,}", name, 1e3 * ours, 1e3 * theirs, theirs / ours])
    print_table("least_squares", ["residuals", "function", "ms", "SciPy, ms", "ratio"], rows)


def memory():
    rows = []
    for count in (100_000, 1_000_000):
        doses, responses, _, _ = simulate(count, seed=15)
        tw.fit_curves("dose-response", doses, responses[:9])
        tracemalloc.start()
        start = time.perf_counter()
        tw.fit_curves("dose-response", doses, responses).table  # noqa: B018
        seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append([f"{count:,}", seconds, round(peak / 1e6), peak / responses.nbytes])
    print_table("Many curves", ["curves", "s", "extra MB", "times the data"], rows)


def startup():
    call = "import thalweg as tw; tw.fit_curve({!r}, [1, 2, 4, 8, 16], [3.3, 5.1, 6.6, 8.0, 8.9])"
    first = ["-c", call.format("michaelis-menten")]
    unseen = [
        "-c",
        "import time\n" + call.replace("{!r}", "f'a + b / (1 + (c / x)^d) + {time.time() % 1} * a'"),
    ]
    rows = [[process_time(first), process_time(unseen), process_time(first, cold=True)]]
    print_table("A whole process, in seconds", ["cache warm", "a formula never seen", "cache empty"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sections = {
        section.__name__: section for section in (screen, quality, single, residuals, memory, startup)
    }
    for name in sys.argv[1:] or sections:
        sections[name]()
