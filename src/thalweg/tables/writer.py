"""Writing tables whose text a spreadsheet will not run."""

import os
import sys
from pathlib import Path

import polars as pl

from thalweg.storage.atomic import atomic_write

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_EXTENSIONS = (*_SEPARATORS, ".parquet")
_SIGNED_NUMBER = r"^\s*[-+]([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?\s*$|^[-+]$"
# A spreadsheet that expects another separator starts a new cell after a semicolon or a tab.
_FORMULA = r"(^|[;\t])([\s\"]*[-+=@＝＋－＠])|^([\t\r])"
_BATCH_ROWS = 50_000


def check_destination(path: str | os.PathLike[str] | None) -> None:
    """Refuse a file name that `write_table` would, so that a command can do so before its work."""
    if path is not None and os.fspath(path) != "-" and Path(path).suffix.lower() not in _EXTENSIONS:
        raise ValueError(f"cannot write a table to {path}: its name must end in {', '.join(_EXTENSIONS)}")


def write_table(frame: pl.DataFrame, path: str | os.PathLike[str] | None) -> None:
    """Write CSV, TSV or Parquet by the extension, atomically. None or "-" is CSV on standard output.

    In CSV and TSV, text that a spreadsheet would take for a formula gets an apostrophe in front.
    """
    check_destination(path)
    if path is None or os.fspath(path) == "-":
        sys.stdout.flush()
        frame = _inert(frame)
        # Python does the writing, so that a closed pipe raises its usual error.
        for start in range(0, max(1, frame.height), _BATCH_ROWS):
            sys.stdout.buffer.write(
                frame.slice(start, _BATCH_ROWS).write_csv(include_header=not start).encode()
            )
        sys.stdout.buffer.flush()
        return
    extension = Path(path).suffix.lower()
    with atomic_write(path) as file:
        if extension in _SEPARATORS:
            _inert(frame).write_csv(file, separator=_SEPARATORS[extension])
        else:
            frame.write_parquet(file)


def _inert(frame: pl.DataFrame) -> pl.DataFrame:
    names = _inert_text(pl.Series(frame.columns, dtype=pl.String))
    taken, columns = set(frame.columns), []
    for column, name in zip(frame, names, strict=True):
        while name != column.name and name in taken:
            name = f"'{name}"
        taken.add(name)
        is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
        columns.append((_inert_text(column.cast(pl.String)) if is_text else column).alias(name))
    return pl.DataFrame(columns)


def _inert_text(text: pl.Series) -> pl.Series:
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    if not risky.any():
        return text
    return text.str.replace_all(_FORMULA, "${1}'${2}${3}").zip_with(risky.fill_null(False), text)
