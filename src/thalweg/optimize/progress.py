"""A progress bar on standard error, which appears only once a run has proved to be long."""

import math
from typing import TYPE_CHECKING

from thalweg.optimize.run import UNLIMITED, Run

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.1


class ProgressBar:
    """Call `update` as often as convenient, and `close` at the end."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._due = _QUIET_SECONDS
        self._bar: Progress | None = None

    def update(self) -> None:
        run = self._run
        if run.elapsed < self._due:
            return
        self._due = run.elapsed + _REFRESH_SECONDS
        self._bar = self._bar or self._open()
        done = max(run.nfev / max(run.limits.max_evals, 1), run.elapsed / run.limits.max_time)
        text = f"best {run.sign * run.best:.8g} after {run.nfev:,} evaluations"
        self._bar.update(self._bar.task_ids[0], completed=done, description=text, refresh=True)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _open(self) -> "Progress":
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True)
        bar = Progress(
            console=console, auto_refresh=False, transient=console.is_terminal, redirect_stdout=False
        )
        limits = self._run.limits
        bar.add_task(
            "minimizing", total=1.0 if limits.max_evals < UNLIMITED or limits.max_time < math.inf else None
        )
        bar.start()
        return bar
