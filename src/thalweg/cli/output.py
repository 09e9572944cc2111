"""How every command speaks: results on standard output, everything else on standard error."""

import json
import math
import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

UNTRUSTWORTHY, BAD_INPUT, INTERRUPTED = 1, 2, 130

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object, for programs.")]
SeedOption = Annotated[int | None, typer.Option(help="Makes the run repeatable.")]


def notify(text: str) -> None:
    """Tell the user something that is not a result."""
    print(f"thalweg: {text}", file=sys.stderr)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(result: Mapping[str, Any]) -> None:
    """Print strict JSON: arrays become lists, and numbers that are not finite become null."""
    print(json.dumps(_plain(result), indent=2))
