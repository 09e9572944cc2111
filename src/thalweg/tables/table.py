"""A table as the commands see it: typed columns that remember where in the file they came from."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import polars as pl

from thalweg.tables.columns import Columns
from thalweg.tables.grid import Grid, blank_rows
from thalweg.tables.identifiers import is_identifier
from thalweg.tables.names import Names
from thalweg.tables.numerals import Fault, Numerals, matches, without
from thalweg.tables.options import Options
from thalweg.tables.spelling import listed, plural, quoted

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Codes that a number would not give back: 007, twenty digits, or the well 2E5.
_CODE_LIKE = r"\s*(0[0-9]+|[0-9]{19,}|[0-9]+E[0-9]+)\s*"


class Table:
    """What `open_table` returns.

    Attributes
    ----------
    frame : polars.DataFrame
        Numbers as numbers, text as String, missing values as null. A column of numbers with a cell that
        cannot be read is here as text, and is an error in `column`, `numbers` and `check`.
    name : str
        The file's name, for messages.
    headers : list of str
        Each column's header. Unlike the names in `frame`, these may repeat.
    """

    def __init__(self, grid: Grid, options: Options, name: str) -> None:
        if not grid.cells.height:
            raise ValueError(f"{name} has no rows of data")
        self.name, self._grid = name, grid
        # A trailing separator leaves a column with neither a header nor values.
        self._positions = [
            j
            for j, column in enumerate(grid.cells)
            if grid.headers[j] or not blank_rows([column], len(column)).all()
        ]
        self._names = Names([grid.headers[j] for j in self._positions], name)
        self.headers = self._names.headers
        cells, text = self._cells(grid), set(map(self._names.resolve, options.text))
        if any(cells[name].dtype != pl.String for name in text):
            written = self._written()
            cells |= {name: written[name].cast(pl.String) for name in text}
        self._columns = Columns(cells, cells.keys() if grid.typed else text, grid, options)
        self._faults = self._columns.faults
        self.frame = pl.DataFrame(self._columns.values)

    @property
    def assumptions(self) -> str:
        """One line that says how the file was read."""
        notes = [f"{plural(self.frame.height, 'row')}, {plural(self.frame.width, 'column')}"]
        notes += self._grid.notes + self._columns.notes
        if self._names.repeated:
            notes.append(f"repeated headers numbered ({listed(self._names.repeated, 3)})")
        if text := [c.name for c in self.frame if c.dtype == pl.String and c.name not in self._faults]:
            notes.append(f"text in {listed(text)}")
        if self._faults:
            notes.append(f"unreadable numbers in {listed(self._faults)}")
        return f"{self.name}: {'; '.join(dict.fromkeys(notes))}"

    def units(self, columns: Iterable[str]) -> dict[str, str]:
        """The unit that was dropped from the cells, for those of `columns` that had one."""
        found = {name: self._columns.units.get(self._names.resolve(name)) for name in columns}
        return {name: unit for name, unit in found.items() if unit}

    def check_units(self, expected: Mapping[str, str]) -> None:
        """Refuse a column whose cells name another unit than `expected` gives for it."""
        for name, unit in self.units(expected).items():
            if unit != expected[name]:
                raise ValueError(
                    f"{self.name}, column {quoted(name)}: the numbers are in {quoted(unit)}, "
                    f"but the model was fitted in {quoted(expected[name])}; convert them"
                )

    def spelt(self, name: str) -> str:
        """Like `column`, for a column that will not be read, and so may hold anything."""
        return self._names.resolve(name)

    def has(self, name: str) -> bool:
        """Whether some column goes by this spelling."""
        return bool(self._names.matching(name))

    def column(self, name: str) -> str:
        """The name in `frame` of the column that a user spelt `name`, provided that it could be read."""
        name = self._names.resolve(name)
        if name in self._faults:
            raise self._error(name, self._faults[name])
        return name

    def check(self) -> None:
        """Raise the error of the first cell that could not be read, in whatever column."""
        if self._faults:
            self.column(min(self._faults, key=lambda name: self._faults[name].index))

    def locate(self, row_index: int, column: str) -> str:
        """Where a cell of `frame` is in the file, as in `plate.csv, row 14, column "dose"`."""
        return f"{self.name}, row {self._grid.rows[int(row_index)]}, column {quoted(column)}"

    def identifier_columns(self) -> list[str]:
        """The columns that only number or name the rows."""
        return [
            column.name
            for column, j in zip(self.frame, self._positions, strict=True)
            if column.name not in self._faults
            and is_identifier(column, self._grid.headers[j], corner=j == 0 and any(self._grid.headers))
        ]

    def complete_rows(self, columns: Sequence[str]) -> tuple["NDArray[np.bool_]", str]:
        """A mask of the rows with a value in all of `columns`, and a sentence on the rest ("" if none)."""
        gaps = [column for column in self._select(columns) if column.has_nulls()]
        complete = pl.repeat(True, self.frame.height, eager=True)
        for column in gaps:
            complete &= column.is_not_null()
        dropped = self._grid.rows.filter(~complete)
        if not gaps:
            return complete.to_numpy(writable=True), ""
        where = ", ".join(map(str, dropped.head(5))) + (", ..." if len(dropped) > 5 else "")
        return complete.to_numpy(writable=True), (
            f"{self.name}: dropped {len(dropped):,} of {plural(len(complete), 'row')} with missing values in "
            f"{listed(column.name for column in gaps)} ({'rows' if len(dropped) > 1 else 'row'} {where})"
        )

    def numbers(self, columns: Sequence[str]) -> "NDArray[np.float64]":
        """The columns as a C-ordered matrix, with NaN where missing. Text or infinity is an error."""
        import numpy as np

        chosen = [self._as_numbers(column) for column in self._select(columns)]
        if not chosen:
            return np.empty((self.frame.height, 0))
        frame = pl.DataFrame({str(j): column.cast(pl.Float64) for j, column in enumerate(chosen)})
        matrix = frame.to_numpy(order="c", writable=True)
        if (infinite := np.isinf(matrix)).any():
            i, j = divmod(int(infinite.argmax()), len(chosen))
            raise self._error(chosen[j].name, Fault(i, "the value is infinite, or too large to hold"))
        return matrix

    def as_written(self) -> pl.DataFrame:
        """`frame` for copying into an output table: text and codes such as 007 are exactly as in the file."""
        columns = []
        for values, cells in zip(self.frame, self._written().values(), strict=True):
            if cells.dtype == pl.String and (values.dtype == pl.String or matches(cells, _CODE_LIKE).any()):
                values = without(cells, cells == "").alias(values.name)
            columns.append(values)
        return pl.DataFrame(columns)

    def _cells(self, grid: Grid) -> dict[str, pl.Series]:
        columns = grid.cells.get_columns()
        return {name: columns[j] for name, j in zip(self._names.distinct, self._positions, strict=True)}

    def _written(self) -> dict[str, pl.Series]:
        return self._cells(self._grid.reread() if self._grid.reread else self._grid)

    def _select(self, columns: Sequence[str]) -> list[pl.Series]:
        return [self.frame.get_column(self.column(name)) for name in columns]

    def _as_numbers(self, column: pl.Series) -> pl.Series:
        if column.dtype != pl.String:
            return column
        if isinstance(read := self._columns.read(Numerals(column)), Fault):
            raise self._error(column.name, read)
        return read.alias(column.name)

    def _error(self, column: str, fault: Fault) -> ValueError:
        return ValueError(f"{self.locate(fault.index, column)}: {fault.reason}")
