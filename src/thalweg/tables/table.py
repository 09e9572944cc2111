"""A table as the commands see it: typed columns that remember where in the file they came from."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl

from thalweg.tables import columns as typing_
from thalweg.tables.columns import Cells, Column, Fault
from thalweg.tables.grid import Grid, blank_rows
from thalweg.tables.identifiers import is_identifier
from thalweg.tables.names import Names
from thalweg.tables.options import Options
from thalweg.tables.spelling import listed, plural, quoted

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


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
    assumptions : str
        One line that says how the file was read.
    """

    def __init__(self, grid: Grid, options: Options, name: str) -> None:
        self.name, self._grid, self._options = name, grid, options
        if not grid.cells.height:
            raise ValueError(f"{name} has no rows of data")
        cells = grid.cells.get_columns()
        self._positions = [
            j
            for j, column in enumerate(cells)
            if grid.headers[j] or not blank_rows([column], len(column)).all()
        ]
        self._names = Names([grid.headers[j] for j in self._positions], name)
        self.headers = self._names.headers
        forced = {
            self._names.resolve(spelling)
            for spelling in options.text
            if self._names.matching(spelling) or self._names.resolve(spelling)
        }
        given = dict(zip(self._names.distinct, self._positions, strict=True))
        if grid.reread and any(cells[given[name]].dtype != pl.String for name in forced):
            written = grid.reread().cells
            for name in forced:
                cells[given[name]] = written.to_series(given[name])
        unread = {
            name: column
            for name, j in given.items()
            if cells[j].dtype == pl.String and not grid.typed and name not in forced
            if (column := Cells(cells[j], options.missing)).holds_numbers
        }
        self._mark = typing_.common_mark(unread.values(), grid.decimal)
        typed = {}
        for name, j in given.items():
            if name in unread:
                typed[name] = unread[name].as_numbers(options.decimal, self._mark)
            elif name in forced or cells[j].dtype == pl.String:
                typed[name] = Column(typing_.as_text(cells[j], options.missing))
            else:
                typed[name] = Column(typing_.tidy_numbers(cells[j], options.missing))
        self.frame = pl.DataFrame({name: column.values for name, column in typed.items()})
        self._faults = {name: column.fault for name, column in typed.items() if column.fault}
        notes = [*grid.notes, *(note for column in typed.values() for note in column.notes)]
        if self._names.repeated:
            notes.append(f"repeated headers numbered ({listed(self._names.repeated, 3)})")
        if text := [
            name for name, column in typed.items() if column.values.dtype == pl.String and not column.fault
        ]:
            notes.append(f"text in {listed(text)}")
        shape = f"{plural(self.frame.height, 'row')}, {plural(self.frame.width, 'column')}"
        self.assumptions = f"{self.name}: {'; '.join([shape, *dict.fromkeys(notes)])}"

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
            and is_identifier(column, self._grid.headers[j], first=j == 0 and any(self._grid.headers))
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
        """The columns as a C-ordered float64 matrix, with NaN for missing values. Text or infinity is an error."""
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
        written = (self._grid.reread() if self._grid.reread else self._grid).cells.get_columns()
        columns = []
        for values, j in zip(self.frame, self._positions, strict=True):
            cells = written[j]
            verbatim = cells.dtype == pl.String and (
                values.dtype == pl.String
                or cells.str.contains(r"^\s*(0[0-9]+|[0-9]{19,}|[0-9]+[eE][0-9]+)\s*$").any()
            )
            columns.append(cells.replace("", None).alias(values.name) if verbatim else values)
        return pl.DataFrame(columns)

    def _select(self, columns: Sequence[str]) -> list[pl.Series]:
        return [self.frame.get_column(self.column(name)) for name in columns]

    def _as_numbers(self, column: pl.Series) -> pl.Series:
        if column.dtype != pl.String:
            return column
        read = Cells(column, self._options.missing).as_numbers(self._options.decimal, self._mark)
        if read.fault:
            raise self._error(column.name, read.fault)
        return read.values.alias(column.name)

    def _error(self, column: str, fault: Fault) -> ValueError:
        return ValueError(f"{self.locate(fault.index, column)}: {fault.reason}")
