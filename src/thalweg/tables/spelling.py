"""How numbers and missing values are spelt in files, and counts and names in messages.

Each pattern means the same to `re` and to Polars.
"""

import re
from collections.abc import Iterable

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NULL", "null", "\\N"})
# The further ones could be labels (no treatment, sodium, the minus strand), so they count only among numbers.
MISSING_NUMBER = frozenset(
    {word.lower() for word in MISSING}
    | {"none", "nil", "missing", "n.a.", "-nan", "-", "--", "–", "—", ".", "?"}
)

GROUP_SPACE = "[ '’\u00a0\u2009\u202f]"
_THOUSANDS = f"(?:(?:[.,][0-9]{{2}})*(?:[.,]|{GROUP_SPACE})[0-9]{{3}})*"
_DIGITS = f"(?:[0-9]+{_THOUSANDS}(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eEdD][-+−]?[0-9]+)?"
# Wide on purpose: it tells a value from a name, and leaves reading the value to `numerals`.
NUMBER_LIKE = f"[-+−–($€£ ]*{_DIGITS}[-)%$€£ \u00a0]*|[-+−]?(?i:inf|infinity|∞)"
# A reading past an instrument's range, or a class such as <18.
BOUND = f"[<>≤≥~]=? ?-?{_DIGITS}"
# A whole number padded to three digits or more, such as 007, is a code. 07 is more often a month or an hour.
CODE = "0[0-9]{2,}"
UNIT = (
    r"[%°].?|[pnuµμmcdkMG]?(?:m|g|s|l|L|M|mol|V|A|W|J|Pa|Hz|Da|N|U|K|eV|cal|bar)\^?[23²³]?(?:/.+)?"
    r"|(?i:(?:units?|counts?|cells|h|hrs?|hours?|min|sec|days?|y(?:ea)?rs?|ppm|ppb|a\.?u\.?|od|rfu|rpm"
    r"|deg ?[cf]?|mmhg|usd|eur|lbs?|percent)(?:/.+)?)"
)
# A comment such as `# run 4` (but not #N/A, #12 or #ff0000), or a ruled line.
REMARK = r"#(?:[\s#].*)?|[-=_*`]{3}[-=_*`\s]*"

_is_value = re.compile(f"{NUMBER_LIKE}|{BOUND}").fullmatch


def could_be_thousands(mark: str) -> str:
    """The pattern of 1,234, in which `mark` may be the decimal mark or may group thousands."""
    return f"[-+]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}"


def kind_of(cell: str, missing: Iterable[str] = ()) -> str:
    """One letter for a stripped cell: "n" for a number, "w" for words, and "-" for nothing."""
    if cell.lower() in MISSING_NUMBER:
        return "-"
    if len(cell) < 400 and _is_value(cell):
        return "n"
    return "-" if cell in missing else "w"


def plural(count: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """A user's text for a message: on one line, cut short, and unable to steer the terminal."""
    shown = text if len(text) <= 60 else f"{text[:57]}..."
    return '"' + "".join(c if c.isprintable() else repr(c)[1:-1] for c in shown) + '"'


def listed(names: Iterable[str], most: int = 6) -> str:
    """The first few names, and a count of the rest."""
    names = list(names)
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" if names[most:] else "")
