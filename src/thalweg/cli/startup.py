"""Setting up the process for commands, which import large libraries and print the user's own names."""

import atexit
import gc
import io
import sys


def prepare_process() -> None:
    """Call this before the heavy imports."""
    # Otherwise the collector walks every imported module, over and over and again at exit.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
