"""The container of every stored file: a ZIP archive of one JSON manifest and NumPy's .npy arrays.

Nothing in it is code. In the manifest, what JSON cannot say is a one-key object, as {"tuple": [1, 2]}.
"""

import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

import thalweg
from thalweg.storage.atomic import atomic_write

MAX_BYTES = 4 * 2**30
MAX_MANIFEST_BYTES = 64 * 2**20
MAX_DEPTH = 64

_MANIFEST = "manifest.json"
_ARRAY_KINDS = "biufU"
# zipfile answers damage with any of these, according to which field was hit.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, LookupError, ValueError)


class Record(NamedTuple):
    """An object as stored: the name of its class, and what rebuilds it."""

    name: str
    fields: dict[str, Any]


class UnreadableFile(ValueError):
    """A file that is foreign, damaged, too large, or from a later release."""


@dataclass(frozen=True)
class Container:
    """One kind of stored file. `pack` and `unpack` translate the objects that are not plain data."""

    kind: str
    version: int
    pack: Callable[[Any], Record]
    unpack: Callable[[Record], Any]

    def write(self, path: str | os.PathLike[str], content: Any) -> None:
        """Store `content` atomically. Equal contents give equal bytes."""
        arrays: dict[str, np.ndarray] = {}
        header = {"format": f"thalweg {self.kind}", "version": self.version, "release": thalweg.__version__}
        manifest = json.dumps(header | {"content": self._encode(content, arrays, 0)}).encode()
        _check_size(path, len(manifest), len(manifest) + sum(array.nbytes for array in arrays.values()))
        with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)

    def read(self, path: str | os.PathLike[str]) -> Any:
        """What `write` stored."""
        with Path(path).open("rb") as stream:
            if stream.read(2) != b"PK":
                raise self._foreign(path)
            try:
                return self._read_archive(path, stream)
            except UnreadableFile:
                raise
            except (*_DAMAGE, TypeError, AttributeError, MemoryError) as error:
                cause = "it is cut short or altered" if isinstance(error, zipfile.BadZipFile) else error
                raise UnreadableFile(f"{path} is damaged: {cause}") from error

    def _foreign(self, path: object) -> UnreadableFile:
        return UnreadableFile(f"{path} is not a thalweg {self.kind} file")

    def _read_archive(self, path: object, stream: BinaryIO) -> Any:
        size = stream.seek(0, os.SEEK_END)
        _check_size(path, 0, size)
        with zipfile.ZipFile(stream) as archive:
            members = {member.filename: member for member in archive.infolist()}
            if _MANIFEST not in members:
                raise self._foreign(path)
            _check_size(path, members[_MANIFEST].file_size, size)
            manifest = json.loads(archive.read(_MANIFEST))
            if not isinstance(manifest, dict) or manifest.get("format") != f"thalweg {self.kind}":
                raise self._foreign(path)
            if manifest["version"] > self.version:
                raise UnreadableFile(
                    f"{path} was written by a newer thalweg ({manifest.get('release')}, format version "
                    f"{manifest['version']}); this one reads up to version {self.version}, so upgrade it"
                )
            if sum(member.file_size for member in members.values()) > size + MAX_MANIFEST_BYTES:
                raise ValueError("its parts claim to be far larger than the whole")

            def read_array(name: str) -> np.ndarray:
                # Reading the member whole checks its CRC before NumPy believes its header.
                checked = io.BytesIO(archive.read(members.pop(name)))
                return _plain_array(np.lib.format.read_array(checked, allow_pickle=False))

            return self._decode(manifest["content"], read_array, 0)

    def _encode(self, value: Any, arrays: dict[str, np.ndarray], depth: int) -> Any:
        def inner(item: Any) -> Any:
            return self._encode(item, arrays, _deeper(depth))

        match value.item() if isinstance(value, np.generic) else value:
            case float(number) if not math.isfinite(number):
                return {"float": str(number)}
            case (None | bool() | int() | float() | str()) as plain:
                return plain
            case np.ndarray() if value.dtype == object and value.ndim == 1:
                return {"items": inner(value.tolist())}
            case np.ndarray():
                name = f"{len(arrays)}.npy"
                arrays[name] = _plain_array(value)
                return {"array": name}
            case list():
                return [inner(item) for item in value]
            case tuple() if type(value) is tuple:
                return {"tuple": [inner(item) for item in value]}
            case dict():
                return {"dict": [[inner(key), inner(item)] for key, item in value.items()]}
        name, fields = self.pack(value)
        return {"object": [name, {key: inner(item) for key, item in fields.items()}]}

    def _decode(self, node: Any, read_array: Callable[[str], np.ndarray], depth: int) -> Any:
        def inner(item: Any) -> Any:
            return self._decode(item, read_array, _deeper(depth))

        match node:
            case None | bool() | int() | float() | str():
                return node
            case list():
                return [inner(item) for item in node]
            case {"float": str(text)}:
                return float(text)
            case {"items": list(items)}:
                return np.fromiter(inner(items), object)
            case {"array": str(name)}:
                return read_array(name)
            case {"tuple": list(items)}:
                return tuple(inner(item) for item in items)
            case {"dict": list(pairs)}:
                return {inner(key): inner(item) for key, item in pairs}
            case {"object": [str(name), dict(fields)]}:
                return self.unpack(Record(name, {key: inner(item) for key, item in fields.items()}))
        raise ValueError("its manifest has an entry of no known kind")


def _plain_array(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in _ARRAY_KINDS:
        raise TypeError(f"an array of {array.dtype} cannot be stored")
    return array


def _deeper(depth: int) -> int:
    if depth >= MAX_DEPTH:
        raise ValueError(f"the contents are nested more than {MAX_DEPTH} deep")
    return depth + 1


def _check_size(path: object, manifest: int, total: int) -> None:
    if manifest > MAX_MANIFEST_BYTES or total > MAX_BYTES:
        raise UnreadableFile(
            f"{path} is too large: a stored file holds up to {MAX_BYTES >> 30} GiB, "
            f"of which {MAX_MANIFEST_BYTES >> 20} MiB outside arrays"
        )
