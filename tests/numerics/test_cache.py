"""The compile cache, tried on a copy of the package with two small kernels in two files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import thalweg

HELPER = "from thalweg.numerics.jit import kernel\n@kernel\ndef helper(x):\n    return x + {}\n"
CALLER = """
from thalweg.helper import helper
from thalweg.numerics.jit import entry
@entry
def caller(x):
    return helper(x)
print(caller(1), "cached" if caller._cache_hits else "compiled")
"""


@pytest.fixture
def launch(tmp_path):
    package = tmp_path / "thalweg"
    shutil.copytree(Path(thalweg.__file__).parent / "numerics", package / "numerics")
    (package / "__init__.py").touch()
    (package / "helper.py").write_text(HELPER.format(1))
    (package / "caller.py").write_text(CALLER)

    def start(cache="cache"):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
        line = [sys.executable, "-B", "-c", "import thalweg.caller"]
        return subprocess.Popen(line, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True)

    return start


def output(process):
    return process.communicate(timeout=120)[0].strip()


def test_the_cache_survives_races_damage_and_upgrades(launch, tmp_path):
    assert [output(process)[0] for process in (launch(), launch())] == ["2", "2"]
    assert output(launch()) == "2 cached"

    (stored,) = (tmp_path / "cache").rglob("*caller*")
    stored.write_bytes(stored.read_bytes()[:-40])
    assert output(launch()) == "2 compiled"
    assert output(launch()) == "2 cached"

    os.utime(stored.parent, (0, 0))
    (tmp_path / "thalweg" / "helper.py").write_text(HELPER.format(5))
    assert output(launch()) == "6 compiled"
    assert not stored.parent.exists()


def test_a_cache_that_cannot_be_written_is_done_without(launch, tmp_path):
    (tmp_path / "a file").touch()
    assert output(launch("a file/cache")) == "2 compiled"
