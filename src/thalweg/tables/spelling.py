"""How numbers and missing values are spelt. Each pattern means the same to `re` and to Polars."""

import re
from collections.abc import Iterable

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NULL", "null", "\\N"})
# These could be real labels (no treatment, sodium, the minus strand), so they count only among numbers.
MISSING_NUMBER = frozenset(
    {word.lower() for word in MISSING}
    | {"none", "nil", "missing", "n.a.", "-nan", "-", "--", "–", "—", ".", "?"}
)

GROUP_SPACE = "[ '’\u00a0\u2009\u202f]"
_EXPONENT = "(?:[eEdD][-+−]?[0-9]+)"
_DIGITS = f"[0-9]+(?:[.,][0-9]+|{GROUP_SPACE}[0-9]{{3}})*[.]?|[.,][0-9]+"
# Wide on purpose: it tells a value from a name, and leaves reading the value to `columns`.
NUMBER_LIKE = f"[-+−–(<>≤≥~$€£ ]*(?:{_DIGITS}){_EXPONENT}?[-)%$€£ \u00a0]*|[-+−]?(?i:inf|infinity|∞)"
# A whole number padded to three digits or more, such as 007, is a code. 07 is more often a month or an hour.
CODE = "0[0-9]{2,}"

_number_like = re.compile(NUMBER_LIKE).fullmatch


def could_be_thousands(mark: str) -> str:
    """The pattern of 1,234, in which `mark` may be the decimal mark or may group thousands."""
    return f"[-+]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}"


def kind_of(cell: str, missing: Iterable[str]) -> str:
    """One letter for a stripped cell: "n" for a number, "w" for words, and "-" for nothing."""
    if cell.lower() in MISSING_NUMBER:
        return "-"
    if _number_like(cell):
        return "n"
    return "-" if cell in missing else "w"


def plural(count: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: object) -> str:
    """A user's text for a message: on one line, cut short, and unable to steer the terminal."""
    shown = str(text) if len(str(text)) <= 60 else f"{str(text)[:57]}..."
    return '"' + "".join(c if c.isprintable() else repr(c)[1:-1] for c in shown) + '"'


def listed(names: Iterable[str], most: int = 6) -> str:
    """The first few names, and a count of the rest."""
    names = list(names)
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" if names[most:] else "")
