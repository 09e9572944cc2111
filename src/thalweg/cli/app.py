"""The `thalweg` command, and the one place where errors become exit codes."""

import importlib
import pkgutil
import sys
import textwrap
from typing import Annotated

import typer

import thalweg
from thalweg.cli import commands
from thalweg.cli.output import BAD_INPUT, notify
from thalweg.cli.startup import prepare_process

app = typer.Typer(
    help="Minimize functions and fit models, with checked answers.",
    epilog='Example: thalweg minimize "(x-1)^2 + y^4" --start x=0,y=1',
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in pkgutil.iter_modules(commands.__path__):
    _command = importlib.import_module(f"{commands.__name__}.{_module.name}")
    app.command(
        # The first line keeps the example from being rewrapped.
        epilog=f"\b\nExample:\n{textwrap.indent(_command.EXAMPLE, '  ')}",
        context_settings=getattr(_command, "SETTINGS", None),
    )(getattr(_command, _module.name))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"thalweg {thalweg.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line. Bad input ends with a message and exit code 2."""
    prepare_process()
    try:
        app(prog_name="thalweg")
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        notify(f"error: {error}")
        sys.exit(BAD_INPUT)
