"""A model at given x with given bounds: sets the compiled loop to work on any number of curves."""

import dataclasses
import functools
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from thalweg.fit.curves import judge, loop
from thalweg.fit.curves.loop import Fits, Fitter, fit_rows, new_fits
from thalweg.fit.curves.losses import SQUARED
from thalweg.fit.curves.model import Data, Model
from thalweg.fit.curves.pool import new_pool
from thalweg.numerics.jit import Floats, Ints
from thalweg.numerics.progress import ProgressBar
from thalweg.optimize.methods.levenberg_marquardt import BOLD, new_damped

# About this many points are fitted between two returns to Python, which is when Ctrl-C is seen.
_POINTS_AT_A_TIME = 40_000
_MOST_NUMBERS_KEPT = 20_000
_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Effort:
    """How hard to converge: the iterations, the relative gain to stop at, and when to leave a flat curve."""

    iterations: int
    gain: float
    flat_patience: int
    damping: float = BOLD
    # A parameter to hold where each given start puts it, or -1.
    held: int = -1


THOROUGH = Effort(5_000, 1e-26, 5_000)
# With a million points, this is still only a hundred-thousandth of a standard error.
LONG = Effort(500, 1e-16, 500)
SCREENING = Effort(200, 1e-13, 5)
SCOUTING = Effort(150, 1e-9, 150)


@dataclass(frozen=True)
class Candidates:
    """Starts to score, one to a column in the loop's coordinates, and how many of them to descend from."""

    values: Floats
    linear: Ints
    tries: int


@dataclass(frozen=True)
class Design:
    """`y` has one curve to a row, and `sigma` one row for all or one for each.

    Logarithms of zero and overflows are ordinary here, so callers turn NumPy's warnings off.
    """

    model: Model
    data: Data
    y: Floats
    sigma: Floats
    lower: Floats
    upper: Floats
    sigma_is_absolute: bool = False
    workers: int = 1
    loss: int = SQUARED
    # For a robust loss, its scale for each curve.
    loss_scales: Floats | None = None

    @functools.cached_property
    def free(self) -> int:
        return int(np.count_nonzero(self.lower < self.upper))

    def coordinates(self, parameters: Floats) -> Floats:
        """Parameters, along the last axis, as the loop sees them."""
        values = parameters.copy()
        for j in self.model.logs:
            values[..., j] = np.log(values[..., j])
        return values

    def parameters(self, coordinates: Floats) -> Floats:
        """The inverse of `coordinates`, kept within the bounds despite rounding."""
        values = coordinates.copy()
        for j in self.model.logs:
            values[..., j] = np.minimum(np.maximum(np.exp(values[..., j]), self.lower[j]), self.upper[j])
        return values

    def at_points(self, points: Ints) -> "Design":
        """The same problem on some of the points."""
        data = {name: values[points] for name, values in self.data.items()}
        y, sigma = self.y.take(points, axis=1), self.sigma.take(points, axis=1)
        return dataclasses.replace(self, data=data, y=y, sigma=sigma)

    def of_curve(self, row: int) -> "Design":
        """The problem of one curve alone, on the points that it has."""
        sigma = self.sigma[row : row + 1] if len(self.sigma) > 1 else self.sigma
        alone = dataclasses.replace(self, y=self.y[row : row + 1], sigma=sigma)
        return alone.at_points(np.isfinite(self.y[row]).nonzero()[0])

    def fit(
        self,
        effort: Effort,
        starts: Floats | None = None,
        candidates: Candidates | None = None,
        rows: Ints | None = None,
        *,
        in_detail: bool = False,
    ) -> Fits:
        """Fit the curves in `rows`, each from its row of `starts` (in coordinates) and from `candidates`."""
        rows = np.arange(len(self.y)) if rows is None else rows
        points = self.y.shape[1]
        fits = new_fits(rows.size, self.lower.size, points, in_detail=in_detail)
        starts = np.empty((rows.size, 0)) if starts is None else starts
        scales = np.empty(0) if self.loss_scales is None else self.loss_scales[rows]
        chunk = max(1, _POINTS_AT_A_TIME // points)
        if rows.size <= chunk:
            self._fit_few(effort, candidates, rows, starts, scales, fits)
            return fits
        local = threading.local()

        @np.errstate(all="ignore")
        def fit_chunk(first: int) -> None:
            part = slice(first, first + chunk)
            if not hasattr(local, "fitter"):
                local.fitter, local.keep = self._new_fitter(effort, candidates)
            self._fit_rows(
                local.fitter,
                rows[part],
                starts[part],
                scales[part],
                Fits._make(array[part] for array in fits),
            )

        firsts = range(0, rows.size, chunk)
        with ThreadPoolExecutor(self.workers) as pool, ProgressBar() as bar:
            chunks = pool.map(fit_chunk, firsts) if self.workers > 1 else map(fit_chunk, firsts)
            for finished, _ in enumerate(chunks, 1):
                if bar.is_due:
                    bar.show(f"fitting {rows.size:,} curves", finished, len(firsts))
        return fits

    def _fit_few(self, effort: Effort, candidates: Candidates | None, *work: Any) -> None:
        """Allocating takes longer than a small fit, so a formula keeps its last buffers for the next."""
        model, points = self.model, self.y.shape[1]
        pool = candidates and (candidates.values.shape, candidates.linear.tobytes(), candidates.tries)
        key = (
            points,
            effort,
            pool,
            self.lower.tobytes(),
            self.upper.tobytes(),
            self.loss,
            self.sigma_is_absolute,
        )
        # Taking them out keeps them from another thread.
        fitter, _keep = model.spare_fitter.pop(key, None), None
        if fitter is None:
            fitter, _keep = self._new_fitter(effort, candidates)
        else:
            fitter.curve.columns[:], fitter.judge.positions[:] = model.columns(self.data), self._positions()
            if candidates:
                fitter.pool.candidates[:], fitter.now["is_filled"] = candidates.values, False
        self._fit_rows(fitter, *work)
        if model.text and fitter.pool.bases.size + points <= _MOST_NUMBERS_KEPT:
            model.spare_fitter = {key: fitter}

    def _positions(self) -> Floats:
        """The x of each point, on the scale on which the location is fitted."""
        x = self.data[self.model.variables[0]]
        return np.log(x) if self.model.index_of("location") in self.model.logs else x.copy()

    def _fit_rows(self, fitter: Fitter, rows: Ints, starts: Floats, scales: Floats, fits: Fits) -> None:
        done, points = 0, self.y.shape[1]
        while done < rows.size:
            fitter.judge.limits[points] = judge.thresholds(points, self.free)
            done = fit_rows(fitter, self.y, self.sigma, rows, starts, scales, fits, done)
            points = int(fits.outcomes["points"][done]) if done < rows.size else 0

    def _new_fitter(self, effort: Effort, candidates: Candidates | None) -> tuple[Fitter, Any]:
        model, size, points = self.model, self.lower.size, self.y.shape[1]
        curve, keep = model.new_curve(
            self.data, self.lower, self.upper, loss=self.loss, forgiving=effort is SCOUTING
        )
        if candidates:
            pool = new_pool(candidates.values.copy(), candidates.linear, model.ordered, points)
        else:
            pool = new_pool(np.empty((size, 0)), _NONE, _NONE, points)
        now = judge.new_scalars(
            free=self.free,
            location=model.index_of("location"),
            sigma_is_absolute=self.sigma_is_absolute,
        )
        squares = np.empty((size, size)), np.empty((size, size))
        the_judge = judge.Judge(
            np.zeros((points + 1, 3)), self._positions(), *squares, np.empty(size), np.empty(points), now
        )
        lower, upper = self.coordinates(np.array((self.lower, self.upper)))
        method, batch = new_damped(
            lower, upper, limit=effort.iterations, gain_tolerance=effort.gain, tolerance=1e-15
        )
        now = loop.new_scalars(
            tries=candidates.tries if candidates else 0,
            flat_patience=effort.flat_patience,
            damping=effort.damping,
            held=effort.held,
        )
        return Fitter(curve, pool, the_judge, method, batch, np.empty(size), np.empty(size), now), keep
