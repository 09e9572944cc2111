"""The order of work for a set of curves: find starts, converge, and apply any robust loss."""

import dataclasses

import numpy as np

from thalweg.fit.curves import starts
from thalweg.fit.curves.design import LONG, SCOUTING, SCREENING, THOROUGH, Design, Effort
from thalweg.fit.curves.judge import AT_BOUND, FAILED, FEW_POINTS, FLAT, OK
from thalweg.fit.curves.loop import AGREEMENT, Fits
from thalweg.fit.curves.losses import SQUARED, TUNING
from thalweg.numerics.jit import Floats, Ints
from thalweg.optimize.methods.levenberg_marquardt import CAUTIOUS

# A longer curve is first fitted on a sample of this many points, and a start is sought on fewer still.
_SAMPLE_SIZE, _SEARCH_SAMPLE_SIZE = 10_000, 400
_MOST_ROUNDS = 24
_SCALE_ROUNDS = 4
_NORMAL_MEDIAN_DEVIATION = 0.6744897501960817


def solve(design: Design, start: Floats, seed: int, *, in_detail: bool = False) -> Fits:
    """Fit every curve by least squares. `start` is NaN for the parameters that have none."""
    is_single = len(design.y) == 1 and in_detail
    if design.y.shape[1] <= _SAMPLE_SIZE:
        return _solve(design, start, seed, THOROUGH if is_single else SCREENING, in_detail)
    sample = _solve(_sampled(design, _SAMPLE_SIZE, seed), start, seed, THOROUGH, in_detail=False)
    return _converge(design, LONG, sample, np.arange(len(design.y)), in_detail)


def _solve(design: Design, start: Floats, seed: int, effort: Effort, in_detail: bool) -> Fits:
    count, has_start = len(design.y), not np.isnan(start).any()
    given = design.coordinates(start)[None].repeat(count, axis=0) if has_start else None
    if design.model.rule:
        candidates = starts.from_rule(
            design, start, tries=3 if effort is THOROUGH else design.model.rule.tries
        )
        return design.fit(effort, given, candidates, in_detail=in_detail)

    # With no start this fits nothing, and leaves every curve failed.
    fits = design.fit(effort, given, in_detail=in_detail)
    if not fits.outcomes["verdict"].any():
        return fits
    if given is not None:
        rows = _unsound(fits)
        again = design.fit(
            dataclasses.replace(effort, damping=CAUTIOUS), given[rows], rows=rows, in_detail=in_detail
        )
        _keep_better(fits, rows, again)
        start = np.where(design.lower == design.upper, start, np.nan)
    rows = _unsound(fits)
    if rows.size and effort is SCREENING:
        rows = _try_common_pool(design, start, seed, fits, rows, in_detail)
    for row in rows:
        found = _search_smooth(_sampled(design.of_curve(row), _SEARCH_SAMPLE_SIZE, seed), start, seed)
        _keep_better(fits, row[None], _converge(design, effort, found, row[None], in_detail))
    return fits


def _unsound(fits: Fits) -> Ints:
    """The rows that another start might improve."""
    verdicts = fits.outcomes["verdict"]
    return ((verdicts != OK) & (verdicts != AT_BOUND) & (fits.outcomes["cause"] != FEW_POINTS)).nonzero()[0]


def _sampled(design: Design, most: int, seed: int) -> Design:
    points = design.y.shape[1]
    if points <= most:
        return design
    return design.at_points(np.sort(np.random.default_rng(seed).choice(points, most, replace=False)))


def _converge(design: Design, effort: Effort, found: Fits, rows: Ints, in_detail: bool) -> Fits:
    """Carry on from fits that were rough or on a sample, keeping their count of starts."""
    fits = design.fit(effort, found.coordinates, rows=rows, in_detail=in_detail)
    for field in ("starts", "agreeing"):
        fits.outcomes[field] = found.outcomes[field]
    return fits


def _keep_better(fits: Fits, rows: Ints, others: Fits) -> None:
    old, new = fits.outcomes[rows], others.outcomes
    is_better = ~(new["value"] >= old["value"] * (1.0 - AGREEMENT)) & ~np.isnan(new["value"])
    is_same = ~is_better & (new["value"] <= old["value"] * (1.0 + AGREEMENT))
    replace = is_better | (is_same & (old["verdict"] == FAILED))
    for array, other in zip(fits, others, strict=True):
        if len(array):
            array[rows[replace]] = other[replace]
    fits.outcomes["starts"][rows] = old["starts"] + new["starts"]
    fits.outcomes["agreeing"][rows] = old["agreeing"] * ~is_better + new["agreeing"] * (is_better | is_same)


def _try_common_pool(
    design: Design, start: Floats, seed: int, fits: Fits, rows: Ints, in_detail: bool
) -> Ints:
    """Start all of `rows` from one small pool, if the model is simple enough; return those still in doubt."""
    linear = starts.find_linear(design).size
    nonlinear = design.free - linear
    if not linear or nonlinear > 2:
        return rows
    scout = _sampled(design, _SEARCH_SAMPLE_SIZE, seed)
    candidates = starts.at_random(scout, start, 1 + 128 * nonlinear**2, 3, np.random.default_rng(seed))
    found = scout.fit(SCOUTING, candidates=candidates, rows=rows)
    _keep_better(fits, rows, _converge(design, SCREENING, found, rows, in_detail))
    outcomes = fits.outcomes[rows]
    return rows[(outcomes["agreeing"] < min(2, 1 + nonlinear)) & (outcomes["verdict"] != FLAT)]


def _search_smooth(design: Design, start: Floats, seed: int) -> Fits:
    """Search, and pass over an alias: a fit that meets evenly spaced points but swings between them."""
    found = _search(design, start, seed)
    if len(design.data) > 1 or np.isnan(found.outcomes["value"][0]):
        return found
    ((name, x),) = design.data.items()
    ordered = design.at_points(np.argsort(x))
    # Uneven, or the new points would have aliases of their own.
    shares = np.random.default_rng(seed).uniform(0.2, 0.8, x.size - 1)
    x, y, sigma = (
        np.concatenate((values, values[..., :-1] + shares * np.diff(values)), axis=-1)
        for values in (ordered.data[name], ordered.y, ordered.sigma)
    )
    # A smooth fit is also close to the straight lines between neighbouring points.
    filled = dataclasses.replace(design, data={name: x}, y=y, sigma=sigma)
    between = filled.fit(Effort(1, np.inf, 0), found.coordinates).outcomes[0]
    if between["value"] < 2.0 * found.outcomes["value"][0] + 0.1 * between["tss"]:
        return found
    smooth = _converge(design, SCOUTING, _search(filled, start, seed), np.zeros(1, np.int64), in_detail=False)
    return smooth if smooth.outcomes["value"][0] <= found.outcomes["value"][0] * (1.0 + 1e-4) else found


def _search(design: Design, start: Floats, seed: int) -> Fits:
    """Alternate fresh candidates with variations on the best fit, until neither improves on it."""
    generator, first = np.random.default_rng(seed), np.zeros(1, np.int64)
    nonlinear = design.free - starts.find_linear(design).size
    count, tries = (1500, 2 + 2 * min(nonlinear, 4)) if nonlinear else (1, 1)
    best = design.fit(SCOUTING, candidates=starts.at_random(design, start, count, tries, generator))
    fruitless = 0
    for attempt in range(_MOST_ROUNDS):
        before = best.outcomes["value"][0]
        if fruitless >= 2 * nonlinear - 1 + 2 * (best.outcomes["verdict"][0] != OK and nonlinear > 0):
            break
        if attempt % 2 or nonlinear == 1 or np.isnan(before):
            found = design.fit(SCOUTING, candidates=starts.at_random(design, start, count, tries, generator))
        else:
            parameters = design.parameters(best.coordinates[0])
            found = design.fit(
                SCOUTING, candidates=starts.around(design, parameters, count, tries, generator)
            )
            # Variations on a fit are no independent witnesses to it.
            found.outcomes["starts"] = found.outcomes["agreeing"] = found.outcomes["value"] < before * (
                1.0 - AGREEMENT
            )
        _keep_better(best, first, found)
        fruitless = 0 if best.outcomes["value"][0] < before * (1.0 - 1e-4) else fruitless + 1
    return best


def apply_loss(design: Design, fits: Fits, loss: int, scale: float | None) -> tuple[Design, Fits]:
    """Refit detailed `fits` under a robust loss, whose scale, unless given, follows the median residual."""
    for _ in range(0 if loss == SQUARED else 1 if scale else _SCALE_ROUNDS):
        scales = np.full(len(design.y), scale or np.nan)
        if not scale:
            ordered, points = np.sort(np.abs(fits.residuals), axis=1), fits.outcomes["points"]
            # The fit draws as many residuals towards zero as it has parameters, so those are passed over.
            middle = np.minimum((points + design.free - 1) // 2, ordered.shape[1] - 1)
            typical = np.take_along_axis(ordered, middle[:, None], axis=1)[:, 0]
            floor = 1e-12 * np.sqrt(fits.outcomes["tss"]) + 1e-300
            scales = np.maximum(TUNING[loss] * typical / _NORMAL_MEDIAN_DEVIATION, floor)
        design = dataclasses.replace(design, loss=loss, loss_scales=scales)
        fits = _converge(design, LONG, fits, np.arange(len(design.y)), in_detail=True)
    return design, fits
