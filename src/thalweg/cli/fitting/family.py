"""What a family of models must tell `thalweg fit`."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Description(NamedTuple):
    """A fitted estimator in a few words, in full for people, and in full for programs."""

    title: str
    text: str
    fields: dict[str, Any]


class Family(NamedTuple):
    """`build(classify, seed, **settings)` makes an estimator from those of its `settings` that were given."""

    build: Callable[..., Any]
    describe: Callable[[Any], Description]
    settings: tuple[str, ...]
    classifies: bool = False
