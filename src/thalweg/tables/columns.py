"""Whether a column holds numbers or text, and what its numbers are. Nothing in doubt is guessed."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from thalweg.tables import spelling
from thalweg.tables.layout import SAMPLE_ROWS
from thalweg.tables.options import DECIMAL_MARKS
from thalweg.tables.spelling import quoted

_OTHER = {".": ",", ",": "."}
_MARK_NAMES = {mark: word for word, mark in DECIMAL_MARKS.items()}
_WITH_UNIT = re.compile(r"([$€£]?) ?-?[0-9][0-9.,]*(\s?[%$€£]|\s?°[CF]?|\s[^\W\d][^\s\d]{0,9})?")
_CORRECTION = "correct it, or name it with --missing, or read the column with --text"


@dataclass(frozen=True)
class Fault:
    """The first cell that keeps a column from being numbers."""

    index: int
    reason: str


@dataclass(frozen=True)
class Column:
    """A column's values: text if it has a fault."""

    values: pl.Series
    fault: Fault | None = None
    notes: tuple[str, ...] = ()


def as_text(cells: pl.Series, missing: Iterable[str]) -> pl.Series:
    """Stripped text, with null for what is missing."""
    text = cells.cast(pl.String).str.strip_chars()
    return _without(text, text.is_in([*spelling.MISSING, *missing]))


def tidy_numbers(values: pl.Series, missing: Iterable[str]) -> pl.Series:
    """Null for NaN, and for a number such as -999 that stands for a missing value."""
    if values.dtype.is_float():
        values = _without(values, values.is_nan())
    for word in missing:
        with contextlib.suppress(ValueError):
            values = _without(values, values == float(word.replace(",", ".")))
    return values


def _without(values: pl.Series, mask: pl.Series) -> pl.Series:
    return values.set(mask.fill_null(False), None) if mask.any() else values


def _matches(cells: pl.Series, pattern: str) -> pl.Series:
    return cells.str.contains(f"^(?:{pattern})$").fill_null(False)


def _grouped(group: str, decimal: str) -> str:
    """Thousands in threes, or in India's twos and a three."""
    return f"[-+]?[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{3}})*|(?:{group}[0-9]{{2}})+){group}[0-9]{{3}}(?:[{decimal}][0-9]*)?"


class Cells:
    """One column's text, on its way to being typed."""

    def __init__(self, cells: pl.Series, missing: Iterable[str]) -> None:
        self.cells, self.missing, self.unit = cells, missing, ""

    @cached_property
    def text(self) -> pl.Series:
        return as_text(self.cells, self.missing)

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether numbers outnumber words, counted with or without their repeats."""
        if not self.text.str.contains("^[^A-Za-z]|^(?i:inf)").any():
            return self.text.null_count() == len(self.text)
        if (
            _matches(self.text.head(SAMPLE_ROWS), spelling.CODE).any()
            and not self.text.str.contains("[.,]").any()
        ):
            return False
        cells = self.bare.drop_nulls()
        like = _matches(cells, spelling.NUMBER_LIKE)
        if not like.any():
            return False
        return 2 * like.sum() >= len(cells) or cells.filter(like).n_unique() > cells.filter(~like).n_unique()

    @cached_property
    def bare(self) -> pl.Series:
        """The cells with plain signs and exponents, and without a unit that all of them share."""
        cells = self.text
        if not cells.str.contains("[^-+0-9.,eE]|[-.]$").any():
            return cells
        cells = _without(cells, cells.str.to_lowercase().is_in(list(spelling.MISSING_NUMBER)))
        cells = cells.str.normalize("NFC").str.replace_many(
            [*"−–０１２３４５６７８９．，－", "∞"], [*"--0123456789.,-", "inf"]
        )
        present = cells.drop_nulls()
        if len(present) and (match := _WITH_UNIT.fullmatch(present[0])) and (match[1] or match[2]):
            before, after = match[1], match[2] or ""
            if (present.str.starts_with(before) & present.str.ends_with(after)).all():
                self.unit = before + after.strip()
                cells = cells.str.strip_prefix(before).str.strip_suffix(after).str.strip_chars()
        return cells

    @cached_property
    def numerals(self) -> pl.Series:
        """`bare`, with accountants' negatives, Fortran's exponents and spaced thousands written plainly."""
        cells = self.bare
        if not cells.str.contains(f"[(dD]|-$|{spelling.GROUP_SPACE}").any():
            return cells
        cells = cells.str.replace(r"^\(([0-9][0-9.,]*)\)$|^([0-9][0-9.,]*)-$", "-${1}${2}")
        cells = cells.str.replace(r"^([-+]?[0-9]*\.[0-9]*)[dD]([-+]?[0-9]+)$", "${1}e${2}")
        spaced = _matches(cells, _grouped(spelling.GROUP_SPACE, ".,"))
        return cells.str.replace_all(spelling.GROUP_SPACE, "").zip_with(spaced, cells)

    @cached_property
    def votes(self) -> dict[str, int]:
        """For each decimal mark, how many cells can be read with it alone."""
        if not self.numerals.str.contains("[.,]").any():
            return dict.fromkeys(_OTHER, 0)
        valid = {
            mark: _matches(
                self.numerals, f"[-+]?[0-9]*[{mark}][0-9]*(?:[eE][-+]?[0-9]+)?|{_grouped(f'[{group}]', mark)}"
            )
            for mark, group in _OTHER.items()
        }
        return {mark: int((valid[mark] & ~valid[other]).sum()) for mark, other in _OTHER.items()}

    def as_numbers(self, decimal: str | None, table_mark: str | None) -> Column:
        """Read with the `decimal` mark given, else the column's own, else that of the table if it has one."""
        own = max(self.votes, key=self.votes.__getitem__) if any(self.votes.values()) else None
        mark = decimal or own or table_mark or "."
        group, cells, notes = _OTHER[mark], self.numerals, []
        doubtful = pl.repeat(False, len(cells), eager=True)
        if not (decimal or own or table_mark):
            doubtful = _matches(cells, spelling.could_be_thousands(".,"))
        if cells.str.contains(group, literal=True).any():
            grouped = _matches(cells, _grouped(f"[{group}]", mark))
            either = _matches(cells, spelling.could_be_thousands(group))
            # A lone 1,234 among 1.233 and 1.235 is as likely a slip as a thousand.
            if not decimal and not (grouped & ~either).any():
                doubtful |= either
            cells = cells.str.replace_all(group, "", literal=True).zip_with(
                grouped, cells.str.replace(group, "?", literal=True)
            )
            notes.append(f"{_MARK_NAMES[group]}s between thousands")
        if mark == "," and cells.str.contains(",", literal=True).any():
            cells = cells.str.replace(",", ".", literal=True)
            notes.append("decimal commas")
        values = cells.cast(pl.Int64, strict=False)
        if values.null_count() > cells.null_count() or values.null_count() == len(values):
            values = cells.cast(pl.Float64, strict=False)
        wrong = doubtful | (values.is_null() & cells.is_not_null())
        if wrong.any():
            index = wrong.arg_true()[0]
            return Column(self.text, Fault(index, self._reason(index, doubtful[index], mark)))
        if self.unit:
            notes.append(f"the unit {quoted(self.unit)} dropped from numbers")
        return Column(tidy_numbers(values, self.missing), None, tuple(notes))

    def _reason(self, index: int, doubtful: bool, mark: str) -> str:
        cell, numeral = quoted(self.text[index]), self.numerals[index]
        if doubtful:
            small, large = numeral.replace(",", "."), re.sub("[.,]", "", numeral)
            return f"{cell} could be {small} or {large}; say which mark is the decimal one with --decimal"
        if re.fullmatch(f"[-+]?[0-9]*[{_OTHER[mark]}][0-9]+", numeral):
            return f"{cell} is not a number where the decimal mark is a {_MARK_NAMES[mark]}"
        return f"{cell} is not a number; {_CORRECTION}"


def common_mark(columns: Iterable[Cells], usual: str | None) -> str | None:
    """The decimal mark that the table's numbers agree on, or `usual` if none of them shows it."""
    shown = {mark for column in columns for mark, count in column.votes.items() if count}
    return usual if not shown else shown.pop() if len(shown) == 1 else None
