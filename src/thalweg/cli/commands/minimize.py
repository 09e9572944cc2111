"""`thalweg minimize`."""

import contextlib
import json
import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

import thalweg as tw
from thalweg.cli.entries import interval, number, read_entries
from thalweg.cli.output import INTERRUPTED, UNTRUSTWORTHY, JsonFlag, SeedOption, print_json

if TYPE_CHECKING:
    from thalweg import Result

EXAMPLE = 'thalweg minimize "(1-x)^2 + 100*(y-x^2)^2" --start x=-1.2,y=1'
# A formula may begin with a minus sign, and is then not an option.
SETTINGS = {"ignore_unknown_options": True}

_FILE_AND_FUNCTION = re.compile(r"(?P<file>.+\.py)(:(?P<function>.*))?")


def minimize(
    objective: Annotated[str, typer.Argument(help="A formula, or file.py:function.")],
    start: Annotated[
        list[str] | None, typer.Option(metavar="x=1,y=2", help="Where to start, by name or in order.")
    ] = None,
    bounds: Annotated[
        list[str] | None, typer.Option(metavar="x=0:5,y=0:", help="Limits; an empty side is open.")
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            help="auto, nelder-mead, gradient-descent, cg, bfgs, l-bfgs, newton, levenberg-marquardt, "
            "random-walk, metropolis, annealing or genetic."
        ),
    ] = "auto",
    option: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="An option of the method; may be repeated.")
    ] = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Seek the highest value instead.")] = False,
    max_evals: Annotated[float | None, typer.Option(metavar="N", help="The most evaluations to use.")] = None,
    max_time: Annotated[float | None, typer.Option(metavar="SECONDS", help="The most time to use.")] = None,
    target: Annotated[float | None, typer.Option(help="Stop at a value this good.")] = None,
    seed: SeedOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find and check a minimum of a formula or a Python function."""
    x0, box = read_entries("--start", start, number), read_entries("--bounds", bounds, interval)
    if x0 is None and box is None:
        raise ValueError("give --start (such as x=1,y=2), --bounds (such as x=0:5,y=0:5), or both")
    options = read_entries("--option", option, _option_value)
    if isinstance(options, list):
        raise ValueError("--option takes NAME=VALUE")
    fun: Any = objective
    names = None
    exit_code = None
    # Whatever the user's code prints must not end up in the result.
    with contextlib.redirect_stdout(sys.stderr), contextlib.ExitStack() as stack:
        if match := _FILE_AND_FUNCTION.fullmatch(objective):
            from thalweg.cli.user_function import load_function
            from thalweg.optimize.space import read_space

            space = read_space(x0, box)
            names, x0, box = space.names, space.x0, list(zip(space.lower, space.upper, strict=True))
            fun = stack.enter_context(load_function(match["file"], match["function"], names, len(box)))
        try:
            result = (tw.maximize if maximize else tw.minimize)(
                fun,
                x0,
                bounds=box,
                method=method,
                options=options,
                max_evals=max_evals,
                max_time=max_time,
                target=target,
                seed=seed,
            )
        except tw.Interrupted as interruption:
            result, exit_code = interruption.result, INTERRUPTED
    _print_result(result, names or result.names, "maximum" if maximize else "minimum", as_json)
    raise typer.Exit(exit_code or (0 if result.success else UNTRUSTWORTHY))


def _option_value(text: str) -> Any:
    with contextlib.suppress(ValueError):
        return float(text)
    return json.loads(text.lower()) if text.lower() in ("true", "false") else text


def _print_result(result: "Result", names: tuple[str, ...] | None, noun: str, as_json: bool) -> None:
    values = list(result.x.values()) if isinstance(result.x, dict) else result.x.tolist()
    if as_json:
        fields = ("fun", "success", "status", "message", "nfev", "nit", "method", "seed")
        x = dict(zip(names, values, strict=True)) if names else values
        print_json({"x": x} | {field: getattr(result, field) for field in fields})
        return
    labels = names or [f"x[{i}]" for i in range(len(values))]
    print(f"{noun if result.status == 'converged' else 'best value'}: {result.fun:.12g}")
    for label, value in zip(labels, values, strict=True):
        print(f"  {label:<{max(map(len, labels))}} = {value:.10g}")
    print(result.message)
    print(f"method {result.method}, {result.nfev:,} evaluations, seed {result.seed}")
