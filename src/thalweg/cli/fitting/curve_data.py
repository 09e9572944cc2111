"""The x, y and groups of a curve fit, from a long table or from a plate with x as its headers."""

import difflib
import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import polars as pl

from thalweg.assess.encoding import level_key
from thalweg.cli.columns import split_names
from thalweg.cli.fitting.request import Request
from thalweg.cli.output import notify
from thalweg.fit.curves.model import UNNAMED, Data
from thalweg.formula.parse import Expression
from thalweg.numerics.jit import Floats, Ints
from thalweg.tables.spelling import listed, quoted
from thalweg.tables.table import Table

_HEADER = re.compile(
    r"\s*(?P<number>[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?)\s*(?P<unit>[^\W\d_][^\s\d]{0,7}|%)?\s*"
)


@dataclass(frozen=True)
class CurveData:
    """`labels` has a row for each group, and the others an entry for each measurement."""

    x: Data
    y: Floats
    sigma: Floats | None = None
    groups: Ints | None = None
    labels: pl.DataFrame | None = None


def read_curve_data(request: Request, formula: str | None) -> CurveData:
    """`formula` is None for a built-in model."""
    table, flags = request.table, request.curve
    by = [table.column(name) for name in split_names(table, [flags.by] if flags.by else [])]
    if not request.target:
        if formula and (flags.x or UNNAMED) not in Expression(formula).names:
            raise ValueError(
                "without --target the table is a plate, whose headers the formula must call x, or --x NAME"
            )
        return _read_plate(request, by)
    target = table.column(request.target)
    sigma = table.column(flags.sigma) if flags.sigma else None
    sources = _x_columns(request, formula, excluded={target, *by, sigma})
    numeric = [*sources.values(), target, *([sigma] if sigma else [])]
    is_complete, dropped = table.complete_rows([*numeric, *by])
    if dropped:
        notify(dropped)
    numbers = table.numbers(numeric).T.copy()
    y = np.where(is_complete, numbers[len(sources)], np.nan)
    if sigma and (is_bad := is_complete & (numbers[-1] <= 0.0)).any():
        raise ValueError(
            f"{table.locate(int(is_bad.argmax()), sigma)}: a standard deviation must be positive"
        )
    if not by:
        return CurveData(dict(zip(sources, numbers, strict=False)), y, numbers[-1] if sigma else None)
    is_labelled = table.complete_rows(by)[0]
    x = dict(zip(sources, numbers[:, is_labelled], strict=False))
    return CurveData(
        x,
        y[is_labelled],
        numbers[-1, is_labelled] if sigma else None,
        *_groups(table.frame[by].filter(is_labelled)),
    )


def _x_columns(request: Request, formula: str | None, excluded: set[str | None]) -> dict[str, str]:
    """The table's column for each of the model's variables."""
    table = request.table
    given = table.column(request.curve.x) if request.curve.x else None
    usable = [name for name in table.frame.columns if name not in excluded]
    if formula is None:
        others = [
            name
            for name in usable
            if table.frame[name].dtype != pl.String and name not in table.identifier_columns()
        ]
        if given is None and len(others) != 1:
            raise ValueError(
                f"give --x, the column that the curve depends on; there are {listed(usable, 20)}"
            )
        if given is None:
            notify(f"x is {quoted(others[0])}, the only other column of numbers")
        return {given or others[0]: given or others[0]}
    names = Expression(formula).names_as_written
    sources = {name: name for name in names if name in usable}
    if given is not None and given not in sources and UNNAMED in names:
        sources[UNNAMED] = given
    # Letter case is overlooked in words, but K and k are commonly different things.
    for name in names:
        is_alike = table.has(name) and (len(name) > 1 or not sources) and table.column(name) in usable
        if name not in sources and is_alike and table.column(name) not in sources.values():
            sources[name] = table.column(name)
    if not sources or (given is not None and given not in sources.values()):
        raise ValueError(
            f"the formula does not use {quoted(given) if given else 'any column'}, so its names "
            f"{listed(names, 20)} would all be parameters. The columns are {listed(usable, 20)}"
        )
    for name in names:
        if (
            name not in sources
            and len(name) > 2
            and (near := difflib.get_close_matches(name, usable, 1, 0.74))
        ):
            notify(f"{quoted(name)} is fitted as a parameter; did you mean the column {quoted(near[0])}?")
    return sources


def _groups(labels: pl.DataFrame) -> tuple[Ints, pl.DataFrame]:
    """Each row's group, numbered by first appearance, and each group's labels as first spelt."""
    if not labels.height:
        raise ValueError("no row has a label in every column of --by")
    for column in labels.cast(pl.String):
        # In a symbol such as Co or CO, case is the meaning.
        first: dict[str, str] = {}
        spellings = {
            text: first.setdefault(level_key(text) if len(text) > 2 else text, text)
            for text in column.unique(maintain_order=True)
        }
        if joined := [text for text, usual in spellings.items() if text != usual]:
            notify(f"in {quoted(column.name)}, {listed(joined)} joined the groups spelt alike")
        labels = labels.with_columns(column.replace(spellings))
    numbers: dict[tuple[str, ...], int] = {}
    groups = np.array([numbers.setdefault(row, len(numbers)) for row in labels.iter_rows()])
    return groups, labels.unique(maintain_order=True)


def _read_plate(request: Request, by: list[str]) -> CurveData:
    """Each row holds a curve, or with --by a replicate of one."""
    table = request.table
    headers = {
        name: _HEADER.fullmatch(unicodedata.normalize("NFKC", header))
        for name, header in zip(table.frame.columns, table.headers, strict=True)
    }
    wells = {name: match for name, match in headers.items() if match and name not in by}
    if len(wells) < 2:
        raise ValueError(
            "give --target, the column to fit; only a plate, with the values of x as its headers, needs none"
        )
    if request.curve.sigma:
        raise ValueError("--sigma needs a long table, with --target")
    x = _header_values(table, wells)
    others = [name for name in table.frame.columns if name not in wells]
    for name in others:
        if name not in by and table.frame[name].dtype != pl.String and name not in table.identifier_columns():
            notify(f"{quoted(name)} is left out of the curves, as its header is not a number")
    if by:
        is_labelled, dropped = table.complete_rows(by)
        if dropped:
            notify(dropped)
        groups, labels = _groups(table.frame[by].filter(is_labelled))
    else:
        is_labelled, groups = np.ones(table.frame.height, np.bool_), np.arange(table.frame.height)
        labels = table.as_written()[others] if others else pl.DataFrame({"row": groups + 1})
    y = table.numbers(list(wells))[is_labelled]
    notify(
        f"a plate: {len(wells)} columns at x from {x.min():g} to {x.max():g}, and {labels.height:,} curves"
    )
    return CurveData(
        {request.curve.x or UNNAMED: np.tile(x, len(y))}, y.reshape(-1), None, groups.repeat(x.size), labels
    )


def _header_values(table: Table, wells: dict[str, re.Match[str]]) -> Floats:
    units = {match["unit"] for match in wells.values() if float(match["number"].replace(",", "."))}
    if len(units) > 1:
        raise ValueError(
            f"{table.name}: the headers {listed(wells)} are in different units; write them all in one"
        )
    numbers = [match["number"] for match in wells.values()]
    has_commas = [number for number in numbers if "," in number]
    if has_commas and (
        any("." in number for number in numbers)
        or all(re.fullmatch(r"[1-9]\d{0,2},\d{3}", number) for number in has_commas)
    ):
        raise ValueError(
            f"{table.name}: the header {quoted(has_commas[0])} could be read two ways; drop the comma"
        )
    return np.array([float(number.replace(",", ".")) for number in numbers])
