"""`thalweg fit` for a nonlinear curve, or for one curve in each group."""

from typing import Any

import numpy as np
import polars as pl
import typer

import thalweg as tw
from thalweg.assess.encoding import Encoding
from thalweg.assess.table_model import TableModel
from thalweg.cli.fitting.curve_data import CurveData, read_curve_data
from thalweg.cli.fitting.request import Request
from thalweg.cli.fitting.saving import save_if_asked
from thalweg.cli.output import UNTRUSTWORTHY, notify, print_json
from thalweg.fit.curves.builtins import BUILTINS, builtin_name
from thalweg.fit.curves.groups import GroupedCurves, fit_groups
from thalweg.fit.curves.model import read_model
from thalweg.tables.writer import check_destination, write_table


def fit_curve_model(request: Request) -> None:
    """Exits with 1 if no curve's verdict is ok."""
    flags, text = request.curve, request.model or ""
    foreign = {
        "features": request.features,
        "exclude": request.exclude,
        "task": request.task,
        "split": request.split,
    }
    _refuse("a curve", foreign | {"test": request.test, "cv": request.folds} | request.settings)
    check_destination(flags.output)
    builtin = builtin_name(text)
    data = read_curve_data(request, None if builtin else text)
    model = read_model(text, tuple(data.x), is_named=True)
    formula = f"{builtin}, {BUILTINS[builtin].formula}" if builtin else text
    notify(
        f"fitting {formula}; data: {', '.join(model.variables)}; parameters: {', '.join(model.parameters)}"
    )
    options = {
        "p0": flags.start,
        "bounds": flags.bounds,
        "fixed": flags.fixed,
        "loss": flags.loss or "squared",
    }
    fit = _fit_one if data.groups is None else _fit_each
    if not fit(request, data, text, options | {"seed": request.seed}):
        raise typer.Exit(UNTRUSTWORTHY)


def _refuse(what: str, flags: dict[str, Any]) -> None:
    for name, value in flags.items():
        if value not in (None, []):
            raise ValueError(f"--{name.replace('_', '-')} does not apply to {what}")


def _fit_one(request: Request, data: CurveData, text: str, options: dict[str, Any]) -> bool:
    flags, table = request.curve, request.table
    _refuse("one curve; add --by", {"shared": flags.shared, "output": flags.output, "workers": flags.workers})
    fit = tw.fit_curve(text, data.x, data.y, sigma=data.sigma, **options)
    target = table.column(request.target)
    outliers = [table.locate(row, target) for row in fit.outliers]
    for place in outliers[:20]:
        notify(f"outlier: {place}")
    save_if_asked(request, TableModel(fit, Encoding(list(fit.feature_names_in_), {}), target))
    summary = fit.summary(method="profile" if flags.profile else "wald")
    if request.as_json:
        fields = (
            "params",
            "stderr",
            "verdict",
            "success",
            "message",
            "aic",
            "correlation",
            "starts",
            "agreeing",
        )
        described = {"model": fit.model.text, "target": target, "outliers": outliers}
        print_json(described | {field: getattr(fit, field) for field in fields} | summary.to_dict())
    else:
        print(summary)
    return fit.success


def _fit_each(request: Request, data: CurveData, text: str, options: dict[str, Any]) -> bool:
    flags, labels = request.curve, data.labels
    assert labels is not None and data.groups is not None
    _refuse("many curves", {"profile": flags.profile})
    shared = [name.strip() for name in flags.shared.split(",")] if flags.shared else []
    fits = fit_groups(
        text, data.x, data.y, data.groups, data.sigma, shared=shared, workers=flags.workers or 1, **options
    )
    notify(repr(fits))
    if request.save is not None:
        save_if_asked(request, _grouped_model(fits, labels, request))
    columns = [
        pl.Series(f"fit_{name}" if name in labels.columns else name, values, nan_to_null=True)
        for name, values in fits.table.items()
    ]
    frame = labels.hstack(columns)
    if flags.output is not None or not request.as_json:
        write_table(frame, flags.output)
    if request.as_json:
        print_json({"model": fits.model.text, "curves": frame.to_dicts()})
    return bool((fits.table["verdict"] == "ok").any())


def _grouped_model(fits: "tw.CurveFits", labels: pl.DataFrame, request: Request) -> TableModel:
    labels = labels.cast(pl.String)
    if labels.is_duplicated().any() or labels.null_count().sum_horizontal().item():
        raise ValueError("--save needs one label for each curve; give --by, the column that names them")
    levels = {column.name: column.unique(maintain_order=True).to_list() for column in labels}
    keys = Encoding(labels.columns, levels, is_coded=True).apply(labels).terms.to_numpy().astype(np.int64)
    curves = GroupedCurves(fits, labels.columns, keys)
    target = request.table.column(request.target) if request.target else ""
    return TableModel(curves, Encoding(curves.feature_names_in_, levels, is_coded=True), target)
