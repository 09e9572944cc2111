"""What `thalweg fit` was asked to do."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thalweg.tables.table import Table


@dataclass(frozen=True)
class CurveFlags:
    """The flags that only a nonlinear curve takes; None where one was not given."""

    x: str | None
    by: str | None
    start: Any
    bounds: Any
    fixed: Any
    shared: str | None
    sigma: str | None
    loss: str | None
    profile: bool | None
    output: Path | None
    workers: int | None


@dataclass(frozen=True)
class Request:
    """The command's arguments. `settings` holds the model's own flags, and only those that were given."""

    table: "Table"
    target: str
    features: list[str]
    exclude: list[str]
    text: list[str]
    model: str | None
    task: str | None
    settings: dict[str, Any]
    curve: CurveFlags
    split: str | None
    test: str | None
    folds: int | None
    seed: int
    save: Path | None
    as_json: bool
    open_table: Callable[..., "Table"]
