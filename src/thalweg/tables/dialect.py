"""Which character separates a text table's cells."""

import re

from thalweg.tables.options import WHITESPACE

# No cell holds this, so every line is one cell.
ONE_COLUMN = "\x1f"

_MARKS = "\t;|,"
_JUDGED_CHARACTERS = 2000
_QUOTED = re.compile(r'(?<![^\s,;|])"[^"]*(?:""[^"]*)*"')
_DECIMAL_COMMA = re.compile(r"(?<![^\s;|])[-+−]?\d+(?:\.\d{3})*,\d+(?:[eE][-+]?\d+)?(?![^\s;|])")
_NUMBER = re.compile(r"(?<!\S)[-+]?[\d.,]*\d\.?(?:[eEdD][-+]?\d+)?(?!\S)")
_SPACED_THOUSANDS = re.compile(r"-?\d{1,3}( \d{3})*([.,]\d+)?")
_DECLARATION = re.compile(r'"?sep=([\t -~])"?[,;\t]*\r?\n', re.IGNORECASE)


def declared_separator(head: str) -> str | None:
    """The separator in a first line such as `sep=;`, which Excel obeys."""
    match = _DECLARATION.match(head)
    return match[1] if match else None


def find_separator(head: str, decimal: str | None) -> str:
    """The separator of the table that begins with `head`."""
    lines = _QUOTED.sub("q", head).split("\n")
    lines = [_shortened(line) for line in lines if line.strip() and not line.startswith("# ")]
    # Titles are at the top and footnotes at the bottom.
    body = lines[len(lines) // 3 :][:40]
    found = [mark for mark in _MARKS if 2 * sum(mark in line for line in body) >= max(1, len(body))]
    spaced = 2 * sum(len(line.split()) > 1 and bool(_NUMBER.search(line)) for line in body) > len(body)
    # Where every comma could be a decimal mark, it is one if something else says so too.
    inside_numbers = not any("," in _DECIMAL_COMMA.sub("", line) for line in lines[len(lines) // 2 :][:40])
    # "Day 1,5" looks spaced too, but its header has a comma between words.
    blanks_separate = spaced and not any(re.search(r"[^\d\s],\S", line) for line in lines)
    if inside_numbers and (len(found) > 1 or blanks_separate or decimal == "," or _has_one_name(head)):
        found = [mark for mark in found if mark != ","]
    if not found:
        thousands = all(_SPACED_THOUSANDS.fullmatch(line.strip()) for line in lines[1:])
        if thousands and not _has_blanks(lines[:1]):
            return ONE_COLUMN
        aligned = len({len(line.split()) for line in lines}) == 1 and _has_blanks(lines)
        return WHITESPACE if spaced or aligned else ONE_COLUMN
    if found == ["\t"] and _tabs_only_align(body):
        return WHITESPACE
    # A mark that the header lacks is part of the cells.
    found = [mark for mark in found if all(mark in line for line in lines)] or found
    if len(found) == 1:
        return found[0]
    # Imported only when there is a choice to make: that takes longer than reading most tables.
    import clevercsv

    dialect = clevercsv.Detector().detect("\n".join(body), delimiters=found)
    return dialect.delimiter if dialect and dialect.delimiter else found[0]


def _shortened(line: str) -> str:
    """A long line's beginning, not ending halfway through a number."""
    return line if len(line) <= _JUDGED_CHARACTERS else line[:_JUDGED_CHARACTERS].rstrip(",eE+-")


def _has_blanks(lines: list[str]) -> bool:
    return any(len(line.split()) > 1 for line in lines)


def _has_one_name(head: str) -> bool:
    """Whether the line just above the first number has no comma."""
    parts = re.split(r"(?m)^(?=[-+−]?\d)", head, maxsplit=1)
    above = parts[0].splitlines()[-1] if parts[0] else ""
    return bool(above.strip()) and "," not in above


def _tabs_only_align(body: list[str]) -> bool:
    """Whether the rows agree on their number of words, but not on their number of tabs."""
    whole = [line for line in body if len(line) < _JUDGED_CHARACTERS // 2]
    tabs = {line.rstrip().count("\t") for line in whole}, {line.count("\t") for line in whole}
    return all(len(counts) > 1 for counts in tabs) and len({len(line.split()) for line in whole}) == 1
