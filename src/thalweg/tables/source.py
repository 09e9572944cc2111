"""From a path or standard input to bytes: unpacked, within the size limit, and in UTF-8."""

import codecs
import gzip
import io
import mmap
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

MAX_BYTES = 2 * 2**30
MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_LINE_BYTES = 16 * 2**20
# Real tables shrink about 3 to 30 times. Small files may shrink by any factor.
MAX_EXPANSION = 200
_ALWAYS_UNPACKED = 64 * 2**20

UNPACKING_ERRORS = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, RuntimeError)

_LARGE = 2**22
_BLOCK = 2**17  # stays in the processor's cache
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "utf_32": "UTF-32", "cp1252": "Windows-1252"}


class MappedFile(mmap.mmap):
    """A large file's bytes, not copied. Polars is given the `path`, and maps it for itself."""

    path: Path


Content = bytes | MappedFile


def read_content(path: str, name: str) -> Content:
    """The file's content, out of its gzip or zip wrapping. A workbook is left as it is."""
    data: Content
    if path == "-":
        data = _read_within(sys.stdin.buffer, MAX_BYTES, name)
    elif (file := Path(path).expanduser()).is_dir():
        raise ValueError(f"{name} is a folder, not a table")
    elif not file.exists():
        raise FileNotFoundError(f"there is no file {name}")
    elif (size := file.stat().st_size) >= _LARGE:
        _check_size(size, MAX_BYTES, name)
        with file.open("rb") as stream:
            data = MappedFile(stream.fileno(), 0, access=mmap.ACCESS_READ)
        data.path = file.resolve()
    else:
        with file.open("rb") as stream:  # it may be a pipe
            data = _read_within(stream, MAX_BYTES, name)
    try:
        if data[:2] == b"\x1f\x8b":
            data = _read_within(gzip.GzipFile(fileobj=io.BytesIO(data)), _unpacked_limit(data), name)
        return _unzip(data[:], name) if data[:4] == b"PK\x03\x04" else data
    except UNPACKING_ERRORS as error:
        raise ValueError(f"{name} cannot be unpacked; it may be damaged or cut short ({error})") from None


def for_polars(data: Content) -> Path | bytes:
    """What Polars can read without a copy."""
    return data.path if isinstance(data, MappedFile) else data


def check_shape(rows: int, columns: int, name: str, most_cells: int = MAX_CELLS) -> None:
    """Refuse a table before memory is set aside for its cells."""
    if columns > MAX_COLUMNS:
        raise ValueError(f"{name} has {columns:,} columns, past the limit of {MAX_COLUMNS:,}")
    if rows * columns > most_cells:
        raise ValueError(f"{name} has {rows:,} rows of {columns:,}, past the limit of {most_cells:,} cells")


def as_utf8(data: Content, encoding: str | None, name: str) -> tuple[Content, str]:
    """The text in UTF-8, perhaps after a byte-order mark, and the encoding that it came in."""
    # Besides saving time, this keeps a short file's one µ or − from being taken for Windows-1252.
    if encoding is None and _is_utf8(data):
        return data, "UTF-8"
    data = data[:]
    if encoding is None:
        from charset_normalizer import from_bytes

        candidates = [*_ENCODINGS, "utf_16_le", "utf_16_be"] if b"\0" in data else ["cp1252"]
        match = from_bytes(data, cp_isolation=candidates, threshold=1.0, preemptive_behaviour=False).best()
        if match is None:
            raise ValueError(f"{name} is not a table in UTF-8, UTF-16 or Windows-1252; give --encoding")
        encoding = match.encoding
    label = _ENCODINGS.get(encoding.removesuffix("_le").removesuffix("_be"), encoding)
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        raise ValueError(f"{name} is not in {label} ({error}); give another --encoding") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"{name} is damaged or not a text table: line {line} holds a NUL character")
    return text.encode(), label


def count_byte(data: Content, byte: str, start: int) -> int:
    """How often an ASCII character occurs from `start` on. In a large file NumPy counts much faster."""
    if len(data) < _LARGE:
        return data[start:].count(ord(byte))
    import numpy as np

    return sum(int(np.count_nonzero(np.frombuffer(b, np.uint8) == ord(byte))) for b in _blocks(data, start))


def _blocks(data: Content, start: int = 0) -> Iterator[bytes]:
    return (data[i : i + _BLOCK] for i in range(start, len(data), _BLOCK))


def _is_utf8(data: Content) -> bool:
    try:
        return all("\0" not in text for text in codecs.iterdecode(_blocks(data), "utf-8"))
    except UnicodeDecodeError:
        return False


def _unzip(data: bytes, name: str) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(data))
    _check_size(sum(member.file_size for member in archive.infolist()), _unpacked_limit(data), name)
    members = [member for member in archive.namelist() if not member.endswith("/")]
    if {"[Content_Types].xml", "mimetype"} & set(members):
        return data
    members = [member for member in members if not member.startswith("__MACOSX/")]
    if len(members) != 1:
        raise ValueError(f"{name} is an archive of {len(members)} files; unpack the one to read")
    return _read_within(archive.open(members[0]), _unpacked_limit(data), name)


def _unpacked_limit(packed: Content) -> int:
    return min(MAX_BYTES, max(_ALWAYS_UNPACKED, MAX_EXPANSION * len(packed)))


def _read_within(stream: IO[bytes] | io.BufferedIOBase, limit: int, name: str) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(_BLOCK):
        _check_size(content.tell() + len(chunk), limit, name)
        content.write(chunk)
    return content.getvalue()


def _check_size(size: int, limit: int, name: str) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{name} is larger than the limit of {MAX_BYTES / 2**30:g} GiB for a table")
    if size > limit:
        raise ValueError(
            f"{name} unpacks to more than {MAX_EXPANSION} times its size, which is the limit; "
            "if it really is a table, unpack it first"
        )
