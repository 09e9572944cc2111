"""The caller's overrides of what the reader would work out for itself."""

from collections.abc import Iterable
from dataclasses import dataclass

from thalweg.numerics.arguments import whole_number

WHITESPACE = " "
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": WHITESPACE}
DECIMAL_MARKS = {"point": ".", "comma": ","}


@dataclass
class Options:
    """The arguments of `read_table`, checked and in one spelling. None leaves a choice to the reader."""

    separator: str | None
    decimal: str | None
    encoding: str | None
    header: bool | None
    skip_rows: int | None
    sheet: str | int | None
    missing: Iterable[str]
    text: Iterable[str]

    def __post_init__(self) -> None:
        if self.separator is not None:
            spellings = SEPARATORS | {"\\t": "\t", "whitespace": WHITESPACE}
            self.separator = spellings.get(str(self.separator).lower(), str(self.separator))
            if len(self.separator.encode()) != 1 or self.separator in '"\r\n':
                raise ValueError(
                    f"the separator must be one ASCII character or one of {', '.join(SEPARATORS)}, "
                    f"not {self.separator!r}"
                )
        if self.decimal is not None:
            self.decimal = DECIMAL_MARKS.get(str(self.decimal).lower(), self.decimal)
            if self.decimal not in DECIMAL_MARKS.values():
                raise ValueError(f"the decimal mark must be '.' or ',', not {self.decimal!r}")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError:
                raise ValueError(f"unknown encoding {self.encoding!r}; try utf-8, utf-16 or cp1252") from None
        if not isinstance(self.header, bool | None):
            raise TypeError(f"header must be True, False or None, not {self.header!r}; see also skip_rows")
        if self.skip_rows is not None:
            self.skip_rows = whole_number("skip_rows", self.skip_rows, 0)
        self.missing, self.text = _strings(self.missing), _strings(self.text)


def _strings(given: object) -> tuple[str, ...]:
    """One value or several, as text."""
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(str(item).strip() for item in several if item is not None)
