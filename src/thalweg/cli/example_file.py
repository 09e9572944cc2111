"""Files of training examples, one to a line: `Input: 01000000 Output: 01000000`."""

import math
import re
from pathlib import Path

from thalweg.tables.source import as_utf8

_MOST_BYTES = 2**26
_INPUT, _OUTPUT = (re.compile(rf"{word}s?\s*[:=]", re.IGNORECASE) for word in ("input", "output"))
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_BITS = re.compile(r"[01]+")
# No one writes a number as 0100. It is a run of bits with a slip in it, or beside it.
_PADDED = re.compile(r"0[0-9]+")
# An example with misspelled labels, which must not pass for a title.
_LABELLED_NUMBERS = re.compile(r"(?i)i[a-z]+[-+.,;:=0-9\s]+o[a-z]+[-+.,;:=0-9\s]+")
# What a spreadsheet or a typist puts around the numbers.
_WRAPPING = str.maketrans(dict.fromkeys("\"'[]()", " ") | {"−": "-"})
_FORM = '"Input: 0110 Output: 1"'

Rows = list[list[float]]


def read_examples(path: Path, n_inputs: int | None, n_outputs: int | None) -> tuple[Rows, Rows]:
    """The inputs and the outputs. A width that is None is taken from the file."""
    lines: list[int] = []
    inputs: list[list[str]] = []
    outputs: list[list[str]] = []
    for number, line in enumerate(_read_text(path).splitlines(), 1):
        line = line.partition("#")[0].translate(_WRAPPING)
        _, *after_label = _INPUT.split(line)
        sides = _OUTPUT.split(after_label[0]) if len(after_label) == 1 else []
        if len(sides) == 2:
            lines.append(number)
            inputs.append(_split(sides[0]))
            outputs.append(_split(sides[1]))
            continue
        is_title = not lines and not after_label and not _OUTPUT.search(line) and any(map(str.isalpha, line))
        is_title = is_title and not _LABELLED_NUMBERS.fullmatch(line.strip())
        if line.replace(",", "").replace(";", "").strip() and not is_title:
            raise ValueError(f"{path}, line {number}: expected the form {_FORM}, not {line.strip()!r:.60}")
    if not lines:
        raise ValueError(f"{path} holds no examples; each line needs the form {_FORM}")
    return _read_side(path, "input", lines, inputs, n_inputs), _read_side(
        path, "output", lines, outputs, n_outputs
    )


def _read_text(path: Path) -> str:
    with path.open("rb") as stream:
        content = stream.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise ValueError(f"{path} is larger than the limit of {_MOST_BYTES >> 20} MB")
    try:
        return bytes(as_utf8(content, None, str(path))[0]).decode("utf-8-sig")
    except ValueError:
        raise ValueError(f"{path} is not a text file") from None


def _split(side: str) -> list[str]:
    """The words of one side. Between spaces or semicolons, a comma inside a word is a decimal mark."""
    words = [word.strip(",") for word in side.replace(";", " ").split() if word.strip(",")]
    if len(words) > 1 and all(word.count(",") <= 1 for word in words):
        return [word.replace(",", ".") for word in words]
    return [part for word in words for part in word.split(",")]


def _read_side(path: Path, side: str, lines: list[int], rows: list[list[str]], width: int | None) -> Rows:
    # In a column such as 3, 10, 7, the 10 is a number like the others.
    is_column = (
        all(len(words) == 1 for words in rows)
        and not all(_BITS.fullmatch(words[0]) for words in rows)
        and not any(_PADDED.fullmatch(words[0]) for words in rows)
    )
    must_guess = width is None
    reads_bits = width != 1 and not (must_guess and is_column)
    source, table = "--layers says" if width else f"line {lines[0]} has", []
    for number, words in zip(lines, rows, strict=True):
        if reads_bits and len(words) == 1 and _BITS.fullmatch(words[0]):
            words = list(words[0])
        elif must_guess and any(map(_PADDED.fullmatch, words)):
            raise ValueError(
                f"{path}, line {number}: the {side} {' '.join(words)!r:.40} is neither one run of bits "
                "nor plain numbers; join the bits, or drop the leading zeros"
            )
        for word in words:
            if not _NUMBER.fullmatch(word) or not math.isfinite(float(word)):
                raise ValueError(f"{path}, line {number}: the {side} {word!r:.40} is not a finite number")
        if not words:
            raise ValueError(f"{path}, line {number}: the {side} is empty")
        width = width or len(words)
        if len(words) != width:
            raise ValueError(f"{path}, line {number}: {len(words)} {side} value(s), but {source} {width}")
        table.append([float(word) for word in words])
        if side == "output" and not 0.0 <= min(table[-1]) <= max(table[-1]) <= 1.0:
            raise ValueError(f"{path}, line {number}: outputs must lie from 0 to 1, as a sigmoid unit's do")
    return table
