"""Which character separates a text table's cells."""

import re

from thalweg.tables.options import WHITESPACE

_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"')
_DECIMAL_COMMA = re.compile(r"(?<![^\s;|])[-+−]?[\d.]*\d,\d+(?:[eE][-+]?\d+)?(?![^\s;|])")
_NUMBER = re.compile(r"(?<!\S)[-+]?[\d.,]*\d\.?(?:[eEdD][-+]?\d+)?(?!\S)")
_DECLARATION = re.compile(r'"?sep=([\t -~])"?[,;\t]*\r?\n', re.IGNORECASE)
# No cell holds this, so every line is one cell.
ONE_COLUMN = "\x1f"


def declared_separator(head: str) -> str | None:
    """The separator in a first line such as `sep=;`, which Excel obeys."""
    match = _DECLARATION.match(head)
    return match[1] if match else None


def find_separator(head: str) -> str:
    """The separator of the table that begins with `head`."""
    lines = [
        line for line in _QUOTED.sub("q", head).split("\n") if line.strip() and not line.startswith("# ")
    ]
    body = lines[len(lines) // 2 :][-30:]
    found = [mark for mark in "\t;|," if 2 * sum(mark in line for line in body) >= max(1, len(body))]
    counts = [len(line.split()) for line in body]
    spaced = bool(body) and 2 * sum(
        bool(_NUMBER.search(line)) and count > 1 for line, count in zip(body, counts, strict=True)
    ) > len(body)
    if "," in found and not any("," in _DECIMAL_COMMA.sub("", line) for line in body):
        above = [line for line in lines if re.search(r"[^\W\deE]|^[eE]", line)]
        if len(found) > 1 or spaced or (above and "," not in above[-1]):
            found.remove(",")
    if not found:
        in_header = [mark for mark in "\t;|," if lines and mark in lines[0] and len(lines) < 3]
        if in_header:
            return in_header[0]
        aligned = len({len(line.split()) for line in lines}) == 1 and counts[0] > 1
        if (
            spaced
            and len(lines[0].split()) == 1
            and all(re.fullmatch(r"-?\d{1,3}( \d{3})*([.,]\d+)?", line.strip()) for line in lines[1:])
        ):
            return ONE_COLUMN
        return WHITESPACE if spaced or aligned else ONE_COLUMN
    if found == ["\t"] and _tabs_only_align(body):
        return WHITESPACE
    if len(found) == 1:
        return found[0]
    # Imported only when there is a choice to make: it takes longer than reading most tables.
    import clevercsv

    sample = "\n".join(line[:2000] for line in lines[-30:])
    dialect = clevercsv.Detector().detect(sample, delimiters=found)
    return dialect.delimiter if dialect and dialect.delimiter else found[0]


def _tabs_only_align(body: list[str]) -> bool:
    """Whether the rows agree on their number of words, but not on their number of tabs."""
    return len({line.count("\t") for line in body}) > 1 and len({len(line.split()) for line in body}) == 1
