"""Reading a column of numbers from text. A number that could be read two ways is never guessed."""

import re
from dataclasses import dataclass

import polars as pl

from thalweg.tables import spelling
from thalweg.tables.options import DECIMAL_MARKS
from thalweg.tables.spelling import quoted
from thalweg.tables.units import Measured, split_unit

_OTHER = {".": ",", ",": "."}
_MARK_NAMES = {mark: word for word, mark in DECIMAL_MARKS.items()}
_REMEDIES = "correct it, name it with --missing, or read the column with --text"
_PLAINLY = dict(zip("−–－０１２３４５６７８９．，", "---0123456789.,", strict=True)) | {"∞": "inf"}


@dataclass(frozen=True)
class Fault:
    """The first cell that keeps a column from being numbers."""

    index: int
    reason: str


def matches(cells: pl.Series, pattern: str) -> pl.Series:
    """A mask of the cells that match a pattern from end to end."""
    return cells.str.contains(f"^(?:{pattern})$").fill_null(False)


def without(values: pl.Series, mask: pl.Series) -> pl.Series:
    """`values` with null under the mask."""
    return values.set(mask.fill_null(False), None) if mask.any() else values


class Numerals:
    """A column's stripped text, respelt so that only the meaning of its points and commas is left open."""

    def __init__(self, text: pl.Series) -> None:
        self.text, self.cells, self.notes = text, text, list[str]()
        # For each decimal mark, how many cells can be read with it alone.
        self.votes = dict.fromkeys(_OTHER, 0)
        self._measured: Measured | None = None
        self._plain = _plain_numbers(text)
        if self._plain is not None:
            self.votes["."] = int(self._plain.dtype.is_float())
            return
        if text.str.contains("[^-+0-9.,eE]|[-.]$").any():
            cells = without(text, text.str.to_lowercase().is_in(list(spelling.MISSING_NUMBER)))
            self.cells = _respelt(self._without_unit(cells.str.replace_many(_PLAINLY)))
        if self.cells.str.contains_any(list(_OTHER)).any():
            valid = {mark: matches(self.cells, _decimal(mark)) for mark in _OTHER}
            self.votes = {mark: int((valid[mark] & ~valid[other]).sum()) for mark, other in _OTHER.items()}

    def _without_unit(self, cells: pl.Series) -> pl.Series:
        if (measured := split_unit(cells)) is None:
            return cells
        self.notes.append(f"the unit {quoted(measured.unit)} dropped from numbers")
        self._measured = measured
        return measured.cells

    @property
    def unit(self) -> str | None:
        """What was dropped from every number, if anything."""
        return self._measured.unit if self._measured else None

    def outnumber_words(self) -> bool:
        """Whether there are as many numbers as words, or more different ones."""
        if self._plain is not None:
            return True
        cells = self.cells.drop_nulls()
        like = matches(cells, spelling.NUMBER_LIKE)
        if like.all() or not like.any():
            return like.any() or not self.text.count()
        words = cells.filter(~like & ~matches(cells, spelling.BOUND))
        return like.sum() >= len(words) or cells.filter(like).n_unique() > words.n_unique()

    def read(self, given: str | None, table_mark: str | None, assumed: bool) -> pl.Series | Fault:
        """The numbers, by the decimal mark `given`, else the column's own, else the table's if it has one.

        The table's mark is `assumed` if no number in the table shows it.
        """
        if self._measured and self._measured.odd.any():
            index, unit = self._measured.odd.arg_true()[0], quoted(self._measured.unit)
            return Fault(index, f"{quoted(self.text[index])} is not a number of {unit}; {_REMEDIES}")
        if self._plain is not None and given != ",":
            return self._plain
        own = max(self.votes, key=self.votes.__getitem__) if any(self.votes.values()) else None
        known = given or own or table_mark
        mark, cells = known or ".", self.cells
        doubtful = pl.repeat(False, len(cells), eager=True)
        if not known or (assumed and not (given or own) and _suggests_thousands(cells)):
            doubtful = matches(cells, spelling.could_be_thousands(".,"))
        if cells.str.contains(group := _OTHER[mark], literal=True).any():
            grouped = matches(cells, _grouped(f"[{group}]", mark))
            either = matches(cells, spelling.could_be_thousands(group))
            # A lone 1,234 among 1.233 and 1.235 is as likely a slip as a thousand.
            if not given and not (grouped & ~either).any():
                doubtful |= either
            spoiled = cells.str.replace(group, "?", literal=True)
            cells = cells.str.replace_all(group, "", literal=True).zip_with(grouped, spoiled)
            self.notes.append(f"{_MARK_NAMES[group]}s between thousands")
        if mark == "," and cells.str.contains(",", literal=True).any():
            cells = cells.str.replace(",", ".", literal=True)
            self.notes.append("decimal commas")
        values = cells.cast(pl.Float64, strict=False)
        if (wrong := doubtful | (values.is_null() & cells.is_not_null())).any():
            index = wrong.arg_true()[0]
            return Fault(index, self._reason(index, doubtful[index], mark))
        if values.count() and (values == values.round()).all():
            integers = cells.cast(pl.Int64, strict=False)
            return integers if integers.count() == values.count() else values
        return values

    def _reason(self, index: int, doubtful: bool, mark: str) -> str:
        cell, numeral = quoted(self.text[index]), self.cells[index]
        if doubtful:
            small, large = float(numeral.replace(",", ".")), re.sub("[.,]", "", numeral)
            return f"{cell} could be {small:g} or {large}; say which with --decimal point or --decimal comma"
        if re.fullmatch(_decimal(_OTHER[mark]), numeral):
            return f"{cell} is not a number where the decimal mark is a {_MARK_NAMES[mark]}"
        return f"{cell} is not a number; {_REMEDIES}"


def _suggests_thousands(cells: pl.Series) -> bool:
    """Whether the whole numbers would dwarf all others, as 980 does 1.234 and 12.500 read as decimals."""
    either = cells.filter(matches(cells, spelling.could_be_thousands(".,")))
    if either.is_empty():
        return False
    whole = cells.filter(matches(cells, "-?[0-9]{3}")).cast(pl.Int64).abs()
    decimals = either.str.replace(",", ".", literal=True).cast(pl.Float64).abs()
    return bool((whole > 2 * decimals.top_k(1).item()).any())


def _plain_numbers(text: pl.Series) -> pl.Series | None:
    """The quick way: whole numbers, or decimals among whose first a point is beyond doubt."""
    first = [cell for cell in text.head(20).to_list() if cell and "." in cell]
    if first and all(re.fullmatch(spelling.could_be_thousands("."), cell) for cell in first):
        return None
    values = text.cast(pl.Float64 if first else pl.Int64, strict=False)
    return values if values.count() == text.count() > 0 else None


def _respelt(cells: pl.Series) -> pl.Series:
    """Respell accountants' negatives, Fortran's exponents and spaced thousands."""
    if not cells.str.contains(f"[(dD]|-$|{spelling.GROUP_SPACE}").any():
        return cells
    cells = cells.str.replace(r"^\(([0-9][0-9.,]*)\)$|^([0-9][0-9.,]*)-$", "-${1}${2}")
    cells = cells.str.replace(r"^([-+]?[0-9]*\.[0-9]*)[dD]([-+]?[0-9]+)$", "${1}e${2}")
    spaced = matches(cells, _grouped(spelling.GROUP_SPACE, ".,"))
    return cells.str.replace_all(spelling.GROUP_SPACE, "").zip_with(spaced, cells)


def _grouped(group: str, mark: str) -> str:
    """The pattern of thousands in threes, or in India's twos and a three."""
    middle = f"(?:(?:{group}[0-9]{{3}})*|(?:{group}[0-9]{{2}})+)"
    return f"[-+]?[1-9][0-9]{{0,2}}{middle}{group}[0-9]{{3}}(?:[{mark}][0-9]*)?"


def _decimal(mark: str) -> str:
    """The pattern of the numbers with a point or a comma in them, where `mark` is the decimal one."""
    return f"[-+]?[0-9]*[{mark}][0-9]*(?:[eE][-+]?[0-9]+)?|{_grouped(f'[{_OTHER[mark]}]', mark)}"
