"""`save` and `load`: one format for every model."""

import importlib
import os
from typing import Any

import thalweg
from thalweg.storage.container import Container, Record, UnreadableFile

# Storable classes that are not public names. A file gives a name, and never a module to import.
_HOMES = {"TableModel": "thalweg.assess.table_model", "GroupedCurves": "thalweg.fit.curves.groups"}


def _storable_class(name: str) -> Any:
    if name not in _HOMES and name not in dir(thalweg):
        return None
    found = getattr(importlib.import_module(_HOMES.get(name, "thalweg")), name)
    return found if hasattr(found, "_from_stored") else None


def _pack(model: Any) -> Record:
    name = type(model).__name__
    if _storable_class(name) is not type(model):
        raise TypeError(
            f"a {type(model).__module__}.{name} cannot be saved: "
            "a model file holds only thalweg's own models and plain data, never code"
        )
    return Record(name, model._stored())


def _unpack(record: Record) -> Any:
    model_class = _storable_class(record.name)
    if model_class is None:
        raise UnreadableFile(
            f"the file holds a {record.name!r}, a kind of model that thalweg {thalweg.__version__} "
            "does not have; it may come from a newer release"
        )
    return model_class._from_stored(record.fields)


_MODEL_FILE = Container("model", 1, _pack, _unpack)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file that `load` and `thalweg predict` read.

    The file holds numbers and names, never code, and opens in every later release. It is written
    atomically: after an error, what was at `path` is still there.

    Parameters
    ----------
    model
        Any fitted model of this package.
    path : str or path-like
        Used as given; no suffix is added.
    """
    if not hasattr(model, "_stored"):
        raise TypeError(f"save(model, path) takes a thalweg model first, not a {type(model).__name__}")
    _MODEL_FILE.write(path, model)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model written by `save` or by `thalweg fit --save`. It predicts exactly as it did before.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or needs a newer release.
    """
    model = _MODEL_FILE.read(path)
    if not hasattr(model, "_stored"):
        raise UnreadableFile(f"{path} is damaged: it holds no model")
    return model
