"""Giving each column its type: numbers, text, or numbers with a fault."""

import contextlib
import math
import random
import re
from collections.abc import Collection, Iterable

import polars as pl

from thalweg.tables import spelling
from thalweg.tables.grid import Grid
from thalweg.tables.layout import SAMPLE_ROWS
from thalweg.tables.numerals import Fault, Numerals, matches, without
from thalweg.tables.options import Options

_PROBED_CELLS = 2000


class Columns:
    """The typed `values` of named cells. A column with one of the `faults` is left as text."""

    def __init__(
        self, cells: dict[str, pl.Series], settled: Collection[str], grid: Grid, options: Options
    ) -> None:
        """Text in the `settled` columns stays text, whatever it holds."""
        self._options = options
        self.values = {name: _cleaned(column, options.missing) for name, column in cells.items()}
        self.faults: dict[str, Fault] = {}
        self.notes: list[str] = []
        self.units: dict[str, str] = {}
        unread = {
            name: numerals
            for name, text in self.values.items()
            if name not in settled and _may_be_numbers(text)
            if (numerals := Numerals(text)).outnumber_words()
        }
        shown = {mark for numerals in unread.values() for mark, count in numerals.votes.items() if count}
        self._mark = None if len(shown) > 1 else next(iter(shown), grid.decimal)
        self._mark_is_assumed = grid.may_group and not shown
        for name, numerals in unread.items():
            if isinstance(read := self.read(numerals), Fault):
                self.faults[name] = read
            else:
                self.values[name] = read
                self.notes += numerals.notes
                self.units |= {name: numerals.unit} if numerals.unit else {}

    def read(self, numerals: Numerals) -> pl.Series | Fault:
        """Numbers, by this table's decimal mark and missing values."""
        read = numerals.read(self._options.decimal, self._mark, self._mark_is_assumed)
        return read if isinstance(read, Fault) else _cleaned(read, self._options.missing)


def _cleaned(cells: pl.Series, missing: Iterable[str]) -> pl.Series:
    """Null for what is missing, and text in one spelling where the eye sees no difference."""
    if cells.dtype == pl.String:
        # A long column of labels is judged by its few different ones.
        repetitive = len(cells) > _PROBED_CELLS and cells.head(SAMPLE_ROWS).n_unique() < SAMPLE_ROWS / 3
        if repetitive and (labels := cells.unique()).equals(_cleaned(labels.head(_PROBED_CELLS), missing)):
            return cells
        cells = cells.str.strip_chars()
        if cells.str.len_bytes().sum() != cells.str.len_chars().sum():
            cells = cells.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)
        return without(cells, cells.is_in([*spelling.MISSING, *missing]))
    if cells.dtype.is_float() and math.isnan(cells.sum()):
        cells = without(cells, cells.is_nan())
    for word in missing:
        with contextlib.suppress(ValueError):
            cells = without(cells, cells == float(word.replace(",", ".")))
    return cells


def _may_be_numbers(text: pl.Series) -> bool:
    """False for codes such as 007, and, quickly, for a long column in which a sample finds no number."""
    if text.dtype != pl.String:
        return False
    if text.count() > _PROBED_CELLS:
        probe = text.drop_nulls().gather(sorted(random.Random(0).sample(range(text.count()), _PROBED_CELLS)))
        if not matches(Numerals(probe).cells, spelling.NUMBER_LIKE).any():
            return False
    first = filter(None, text.head(SAMPLE_ROWS).to_list())
    has_code = any(cell[0] == "0" and re.fullmatch(spelling.CODE, cell) for cell in first)
    return not has_code or text.str.contains_any([".", ","]).any()
