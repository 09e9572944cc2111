"""The disk cache of compiled kernels.

Numba's own cache is keyed on the caller's file alone, so it keeps a helper's old code after an
edit or an upgrade, and its shared index can be torn by two processes. Here the folder is keyed on
every source file, and each specialization is one self-checking file with no index.
"""

import contextlib
import functools
import hashlib
import itertools
import os
import pickle
import shutil
import sys
import time
import zlib
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import types
from numba.core.bytecode import FunctionIdentity
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

_UNUSED_FOLDER_SECONDS = 30 * 24 * 3600

# Numba tells symbols apart by a counter that starts at 1 in every process, so two cached kernels
# from different processes could share a name, and one would run in place of the other.
FunctionIdentity._unique_ids = itertools.count(int.from_bytes(os.urandom(5)))


def digest(*parts: object) -> str:
    """A short, stable name for whatever `parts` print as."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@functools.cache
def cache_folder() -> Path:
    """Where the kernels of exactly these sources are kept."""
    sources = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        sources.update(path.read_bytes())
    stamp = digest(sources.digest(), numba.__version__, np.__version__, sys.version, numba.config.BOUNDSCHECK)
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir()
    return Path(root, "thalweg", f"kernels-{stamp}")


def _lasting_name(kind: types.Type) -> str | None:
    """A name that means the same type in every process; None if our sources do not fix its meaning."""
    if not isinstance(kind, types.BaseTuple):
        plain = (types.Array, types.Number, types.Boolean, types.NoneType, types.UnicodeType)
        return str(kind) if isinstance(kind, plain) else None
    owner = getattr(kind, "instance_class", tuple)
    members = [_lasting_name(member) for member in kind]
    if None in members or owner.__module__.partition(".")[0] not in ("builtins", "thalweg"):
        return None
    return f"{owner.__module__}.{owner.__qualname__}{members}"


@functools.cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("thalweg: compiling for this machine (a few seconds, first use only)", file=sys.stderr)


def _remove_unused_folders(current: Path) -> None:
    for folder in current.parent.glob("kernels-*"):
        if time.time() - folder.stat().st_mtime > _UNUSED_FOLDER_SECONDS:
            shutil.rmtree(folder)


class KernelCache:
    """Takes the place of a Numba dispatcher's cache. A file that cannot be read or written is a miss."""

    def __init__(self, name: str, announce: bool = True) -> None:
        self._name = name
        self._announce = announce

    def _path(self, signature: Any, context: Any) -> Path | None:
        name = _lasting_name(types.Tuple(getattr(signature, "args", signature)))
        if name is None:
            return None
        return cache_folder() / f"{self._name}-{digest(name, context.codegen().magic_tuple())}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        path = self._path(signature, context)
        if path is None:
            return None
        try:
            payload = pickle.loads(zlib.decompress(path.read_bytes()))
        except (OSError, zlib.error):
            if self._announce or not path.parent.exists():
                _announce_compiling()
            return None
        # Running cached code needs Numba's runtime, but not the slow import of its whole compiler.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *payload)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path = self._path(signature, compiled.target_context)
        if path is None or compiled.library.has_dynamic_globals:
            return
        with contextlib.suppress(OSError):
            is_new = not path.parent.exists()
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f"{path.name}.{os.getpid()}")
            draft.write_bytes(zlib.compress(pickle.dumps(compiled._reduce()), level=1))
            draft.replace(path)
            if is_new:
                _remove_unused_folders(path.parent)
