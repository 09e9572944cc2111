"""A bar on a terminal's standard error, which appears only once training has proved to be long."""

import sys
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.1


class TrainingBar:
    """A context manager. `stage` says what the epochs that `update` reports are for."""

    def __init__(self) -> None:
        self.stage = "training"
        self._due = time.perf_counter() + _QUIET_SECONDS
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()

    def update(self, done: float, total: int | None, loss: float) -> None:
        """Show that `done` of at most `total` epochs have run."""
        if time.perf_counter() < self._due or sys.stderr is None or not sys.stderr.isatty():
            return
        self._due = time.perf_counter() + _REFRESH_SECONDS
        if not self._bar:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            self._bar = Progress(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
            self._bar.add_task("", total=None)
            self._bar.start()
        text = f"{self.stage}: epoch {int(done):,}, loss {loss:.4g}"
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, description=text, refresh=True)
