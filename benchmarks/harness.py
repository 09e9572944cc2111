"""What all benchmarks share: one thread, fair timing, and a table that can be pasted into the docs.

Import this before NumPy, so that the thread and BLAS settings take effect.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence

# These pin OpenBLAS to an older processor, which would flatter us against peers that rely on it.
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)
for _name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ.setdefault(_name, "1")


def best_time(job: Callable[[], object], repeats: int = 5) -> tuple[float, object]:
    """The shortest of several runs after one to warm up, and the job's last result."""
    result, times = job(), []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def process_time(arguments: Sequence[str], *, cold: bool = False) -> float:
    """Seconds for a whole Python process, with the compile cache warm or empty."""

    def run() -> None:
        with tempfile.TemporaryDirectory() as empty:
            environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
            environment.pop("PYTHONDONTWRITEBYTECODE", None)
            subprocess.run(
                [sys.executable, *arguments], env=environment, check=True, stdout=subprocess.DEVNULL
            )

    return best_time(run, repeats=1 if cold else 5)[0]


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a Markdown table; floats get three significant digits."""
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(
            "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row) + " |"
        )
