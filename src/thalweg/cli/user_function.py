"""Loading `file.py:function`, and reporting its errors without a traceback."""

import contextlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.numerics.arguments import one_of
from thalweg.optimize.evaluators import is_compiled


@contextlib.contextmanager
def load_function(
    file: str, name: str | None, parameters: tuple[str, ...] | None, count: int
) -> Iterator[Callable[..., Any]]:
    """The function, made to take a vector of `count` values. Errors inside the block name its line."""
    path = Path(file).resolve()
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {file}")
    if not name:
        raise ValueError(f"name the function to minimize, as in {file}:energy")
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(f"_user_{path.stem}", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
        one_of(f"function in {file}:", name, [key for key, value in vars(module).items() if callable(value)])
        yield _taking_vector(getattr(module, name), parameters, count)
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        if not lines and isinstance(error, ValueError | TypeError):
            raise
        place = f"{file}, line {lines[-1]}" if lines else file
        raise ValueError(f"{place}: {type(error).__name__}: {error}") from None


def _taking_vector(function: Any, names: tuple[str, ...] | None, count: int) -> Callable[..., Any]:
    """Accept f(x, y), f(p) with p[0], and f(p) with p["x"]."""
    arguments = inspect.signature(function).parameters
    if names and len(names) > 1 and set(names) <= set(arguments):
        return lambda x: function(**dict(zip(names, x.tolist(), strict=True)))
    required = [argument for argument in arguments.values() if argument.default is argument.empty]
    if 1 < len(required) == count and not names:
        return lambda x: function(*x.tolist())
    if not names or is_compiled(function):
        return function

    positions = {name: i for i, name in enumerate(names)}

    class NamedVector(np.ndarray):
        def __getitem__(self, key: Any) -> Any:
            return np.asarray(self)[positions[key] if isinstance(key, str) else key]

    return lambda x: function(x.view(NamedVector))
