"""`thalweg fit`."""

import functools
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from thalweg.cli import table_options as reading
from thalweg.cli.destinations import check_output
from thalweg.cli.entries import interval, number, read_entries
from thalweg.cli.fitting.request import CurveFlags, Request
from thalweg.cli.output import JsonFlag
from thalweg.numerics.arguments import one_of

EXAMPLE = "thalweg fit assay.csv --target yield --features dose,strain --save assay.thalweg"
# `--features a b c` leaves b and c over.
SETTINGS = {"allow_extra_args": True}


def fit(
    context: typer.Context,
    table: reading.TableArgument,
    target: Annotated[
        str,
        typer.Option(
            metavar="COL",
            help="The column to predict. A plate with x as headers has none.",
            show_default=False,
        ),
    ] = "",
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The predictors. By default, every column but identifiers."),
    ] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Columns to leave out.")] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="linear, ridge, polynomial, perceptron or mlp; by default linear, or mlp for classes. "
            "Or a curve: dose-response, michaelis-menten, logistic, exponential, biexponential, gaussian, "
            "power, or a formula.",
        ),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="classification or regression. By default, text or two values are classes.",
        ),
    ] = None,
    degree: Annotated[
        str | None, typer.Option(metavar="N", help="A polynomial's highest power, or auto (the default).")
    ] = None,
    alpha: Annotated[
        str | None, typer.Option(metavar="A", help="The penalty, or auto (the default for ridge).")
    ] = None,
    standardized_alpha: Annotated[
        float | None, typer.Option(metavar="A", help="A penalty on standardized columns, as auto reports it.")
    ] = None,
    penalize_intercept: Annotated[
        bool, typer.Option("--penalize-intercept", help="Count the intercept in the penalty.")
    ] = False,
    no_intercept: Annotated[bool, typer.Option("--no-intercept", help="Fit through the origin.")] = False,
    hidden: Annotated[
        str | None, typer.Option(metavar="64,32", help="The sizes of a network's hidden layers.")
    ] = None,
    x: Annotated[str | None, typer.Option("--x", metavar="COL", help="A curve's x column.")] = None,
    by: Annotated[
        str | None, typer.Option(metavar="A,B", help="Fit a curve to each group, and write one row each.")
    ] = None,
    start: Annotated[
        list[str] | None,
        typer.Option(metavar="a=1,b=2", help="Starting values for a curve; none are needed."),
    ] = None,
    bounds: Annotated[
        list[str] | None, typer.Option(metavar="a=0:5,b=0:", help="Limits on a curve's parameters.")
    ] = None,
    fixed: Annotated[
        list[str] | None, typer.Option(metavar="a=0", help="A curve's parameters that are not fitted.")
    ] = None,
    shared: Annotated[
        str | None, typer.Option(metavar="a,b", help="Parameters that all the groups have in common.")
    ] = None,
    sigma: Annotated[
        str | None, typer.Option(metavar="COL", help="Standard deviations that weigh a curve's points.")
    ] = None,
    loss: Annotated[
        str | None, typer.Option(metavar="NAME", help="A curve's loss: squared, huber, soft_l1 or cauchy.")
    ] = None,
    profile: Annotated[
        bool, typer.Option("--profile", help="Give a curve profile-likelihood intervals.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Where to write the groups' rows.")
    ] = None,
    workers: Annotated[int | None, typer.Option(metavar="N", min=1, help="Threads for the groups.")] = None,
    split: Annotated[
        str | None, typer.Option(metavar="COL", help="A column that marks training and test rows.")
    ] = None,
    test: Annotated[str | None, typer.Option(metavar="FILE", help="A table of test rows.")] = None,
    cv: Annotated[
        int | None,
        typer.Option(metavar="K", min=2, help="Cross-validate in K shuffled folds. By default 10, or 5."),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="Draws the folds and starting weights.")
    ] = 0,
    save: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Write the model, for thalweg predict.")
    ] = None,
    as_json: JsonFlag = False,
    separator: reading.SeparatorOption = None,
    decimal: reading.DecimalOption = None,
    encoding: reading.EncodingOption = None,
    header: reading.HeaderOption = None,
    skip_rows: reading.SkipRowsOption = None,
    sheet: reading.SheetOption = None,
    missing: reading.MissingOption = None,
    text: reading.TextOption = None,
) -> None:
    """Fit a model to a table, and measure its error on unseen rows."""
    if context.args and (not features or exclude):
        raise ValueError(f"unexpected argument {context.args[0]!r}; join the items of a list with commas")
    if sum(choice is not None for choice in (split, test, cv)) > 1:
        raise ValueError("give only one of --split, --test and --cv")
    check_output("--save", save, table, test)
    check_output("--output", output, table, save)
    curve = CurveFlags(
        x=x,
        by=by,
        start=read_entries("--start", start, number),
        bounds=read_entries("--bounds", bounds, interval),
        fixed=read_entries("--fixed", fixed, number),
        shared=shared,
        sigma=sigma,
        loss=loss,
        profile=profile or None,
        output=output,
        workers=workers,
    )
    settings = {
        "degree": _number_or_auto("--degree", degree),
        "alpha": _number_or_auto("--alpha", alpha),
        "standardized_alpha": standardized_alpha,
        "penalize_intercept": penalize_intercept or None,
        "no_intercept": no_intercept or None,
        "hidden": _layer_sizes(hidden),
    }
    open_table = functools.partial(
        reading.open_announced,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        # A plate's headers are numbers, which would otherwise pass for data.
        header=True if header is None and not target else header,
        skip_rows=skip_rows,
        sheet=sheet,
        missing=missing,
    )
    request = Request(
        task=_task(task),
        table=open_table(table, text=[*(text or ()), *(by.split(",") if by else ())]),
        target=target,
        features=[*(features or ()), *context.args],
        exclude=exclude or [],
        text=text or [],
        model=model,
        settings={name: value for name, value in settings.items() if value is not None},
        curve=curve,
        split=split,
        test=test,
        folds=cv,
        seed=seed,
        save=save,
        as_json=as_json,
        open_table=open_table,
    )
    _dispatch(request)


def _dispatch(request: Request) -> None:
    """Hand the request to the flow that its --model belongs to."""
    from thalweg.cli.fitting.choice import FAMILIES
    from thalweg.fit.curves.builtins import BUILTINS

    name = (request.model or "linear").lower().replace("_", "-")
    if re.fullmatch(r"[a-z-]+", name):
        one_of("--model", name, [*FAMILIES, *BUILTINS])
    if name not in FAMILIES:
        from thalweg.cli.fitting.curves import fit_curve_model

        fit_curve_model(request)
        return
    from thalweg.cli.fitting.estimators import fit_estimator

    for flag, value in vars(request.curve).items():
        if value is not None:
            raise ValueError(f"--{flag} is for a curve, such as --model dose-response or a formula")
    if not request.target:
        raise ValueError("give --target, the column to predict")
    fit_estimator(request)


def _number_or_auto(flag: str, text: str | None) -> Any:
    if text is None or text.lower() == "auto":
        return text and "auto"
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise ValueError(f"{flag} takes a number or auto, not {text!r}") from None


def _layer_sizes(text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    sizes = text.replace(",", " ").split()
    if not sizes or not all(size.isdecimal() and int(size) for size in sizes):
        raise ValueError(f"--hidden takes the number of units in each layer, as in 64,32, not {text!r}")
    return tuple(map(int, sizes))


def _task(text: str | None) -> str | None:
    if text is None:
        return None
    task = {"classify": "classification", "regress": "regression"}.get(text.lower(), text.lower())
    one_of("--task", task, ("classification", "regression"))
    return task
