"""Writing a file so that it is either whole or untouched."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once the block has ended without an error.

    An existing file keeps its permissions, and a symbolic link keeps pointing at the file.
    """
    given = Path(path)
    if given.exists() and not given.is_file():
        # A pipe or a device has no contents to lose, and must not be replaced by a file.
        with given.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(given))
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    if mode is not None and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(given))
    draft = target.with_name(f".thalweg-{os.urandom(8).hex()}.part")
    try:
        # A private file's new contents are private from the first byte.
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode or 0o666)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if mode is not None:
            draft.chmod(mode)
        draft.replace(target)
    except OSError as error:
        if str(error.filename) == str(draft):
            raise OSError(error.errno, error.strerror, str(given)) from None
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
