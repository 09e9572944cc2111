"""A progress bar on standard error, which appears only once a job has proved to be long."""

import sys
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.1


class ProgressBar:
    """A context manager. Unless `wanted` says otherwise, it shows on a terminal and nowhere else."""

    def __init__(self, wanted: bool | None = None) -> None:
        self._wanted = sys.stderr is not None and sys.stderr.isatty() if wanted is None else wanted
        self._due = time.perf_counter() + QUIET_SECONDS
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()

    @property
    def is_due(self) -> bool:
        """Whether it is time to `show` again."""
        return self._wanted and time.perf_counter() >= self._due

    def show(self, text: str, done: float, total: float | None) -> None:
        """Draw the bar; with no `total` it only pulses."""
        self._due = time.perf_counter() + _REFRESH_SECONDS
        if not self._bar:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            self._bar = Progress(
                console=console, auto_refresh=False, transient=console.is_terminal, redirect_stdout=False
            )
            self._bar.add_task(text, total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, description=text, refresh=True)
