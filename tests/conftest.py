import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parents[1]

# Seeded and quick. There is no deadline, because a first example may have to compile.
settings.register_profile(
    "thalweg",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("thalweg")

# The tests run one process to a core, so further threads would only fight.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public reference data, which is not part of the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared/data is absent")
    return folder


@pytest.fixture
def interruptible(tmp_path):
    """Starts Python in an empty folder, such that SIGINT reaches it even if this process ignores that."""
    if os.name == "nt":
        pytest.skip("sends SIGINT")
    started = []

    def start(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        # An ignored signal stays ignored in a child, where a handled one gets its default back.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.append(subprocess.Popen([sys.executable, "-u", *arguments], cwd=tmp_path, **pipes))
        signal.signal(signal.SIGINT, before)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def command(tmp_path):
    """Runs `thalweg ...` as a process in an empty folder."""

    def run(*arguments, **options):
        line = [sys.executable, "-m", "thalweg", *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=300, **options)

    return run
