"""From a table's columns to the numbers that an estimator takes."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

MAX_LEVELS = 1000
MAX_CELLS = 2**30

# In AA, Aa and AaBb, case is the meaning.
_GENOTYPE = re.compile(r"(?:([a-z])/?\1 ?)+", re.IGNORECASE)


class Encoded(NamedTuple):
    """`terms` holds the rows that are `usable`; `unknown` holds each column's cells of no known level."""

    terms: pl.DataFrame
    usable: NDArray[np.bool_]
    unknown: list[pl.Series]


@dataclass(frozen=True)
class Encoding:
    """A column of numbers is one term. A column of text is a 0/1 term for each level but the first.

    If `is_coded`, a column of text is instead one term: the position of its level.
    """

    columns: list[str]
    levels: dict[str, list[str]]
    is_coded: bool = False

    @classmethod
    def learn(cls, rows: pl.DataFrame) -> Self:
        """The encoding of these training rows, which have no missing values."""
        text = [name for name, dtype in rows.schema.items() if dtype == pl.String]
        encoding = cls(rows.columns, {name: rows[name].unique().sort().to_list() for name in text})
        for name, levels in encoding.levels.items():
            if len(levels) > MAX_LEVELS:
                raise ValueError(
                    f'the column "{name}" holds {len(levels):,} different texts, and a predictor may have '
                    f"{MAX_LEVELS:,}; leave it out"
                )
        if not encoding.terms:
            raise ValueError("no predictor varies among the training rows")
        term, count = Counter(encoding.terms).most_common(1)[0]
        if count > 1:
            raise ValueError(f'"{term}" names both a column and a level of another; rename the column')
        if rows.height * len(encoding.terms) > MAX_CELLS:
            raise ValueError(
                f"{rows.height:,} rows of {len(encoding.terms):,} terms would take more than "
                f"{8 * MAX_CELLS >> 30} GiB; leave out the text columns with the most levels"
            )
        return encoding

    @cached_property
    def terms(self) -> list[str]:
        """Such as "dose" and "state[treated]"."""
        return [term for name in self.columns for term in self._terms_of(name)]

    def _terms_of(self, name: str) -> list[str]:
        is_spread = name in self.levels and not self.is_coded
        return [f"{name}[{level}]" for level in self.levels[name][1:]] if is_spread else [name]

    def apply(self, rows: pl.DataFrame) -> Encoded:
        """Encode the rows that have a number or a known level in every column."""
        usable, terms, unknown = np.ones(rows.height, bool), [], []
        for column in rows[self.columns]:
            if column.name in self.levels:
                levels = self.levels[column.name]
                values = _positions(column.cast(pl.String), levels)
                if len(strangers := column.filter(values.is_null() & column.is_not_null())):
                    unknown.append(strangers)
                names = enumerate(self._terms_of(column.name), 1)
                spread = [(values == position).cast(pl.Float64).alias(term) for position, term in names]
                terms += [values.cast(pl.Float64)] if self.is_coded else spread
            else:
                values = column if column.dtype == pl.Float64 else column.cast(pl.Float64)
                terms.append(values)
            if values.has_nulls():
                usable &= values.is_not_null().to_numpy()
        frame = pl.DataFrame(terms)
        return Encoded(frame if usable.all() else frame.filter(usable), usable, unknown)


def level_key(text: str) -> str:
    """The same for spellings that differ only in case, spacing, character width or a closing full stop."""
    plain = " ".join(unicodedata.normalize("NFKC", text).split()).removesuffix(".")
    return plain if _GENOTYPE.fullmatch(plain) else plain.casefold()


def _positions(text: pl.Series, levels: list[str]) -> pl.Series:
    """Each cell's place among `levels`, in any spelling, unless spelling is what tells two levels apart."""
    key = level_key if len(set(map(level_key, levels))) == len(levels) else str
    places = {key(level): place for place, level in enumerate(levels)}
    known = {cell: places[key(cell)] for cell in text.drop_nulls().unique() if key(cell) in places}
    return text.replace_strict(known, default=None, return_dtype=pl.Int32)
