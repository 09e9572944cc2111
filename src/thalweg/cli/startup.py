"""Trimming the fixed cost of a command that imports scikit-learn."""

import atexit
import gc


def relax_collector() -> None:
    """Keep the garbage collector from walking every imported module, over and over and again at exit."""
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
