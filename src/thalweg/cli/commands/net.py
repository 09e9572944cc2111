"""`thalweg net`."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from thalweg.cli.example_file import read_examples
from thalweg.cli.output import INTERRUPTED, UNTRUSTWORTHY, JsonFlag, SeedOption, notify, print_json
from thalweg.numerics.arguments import positive_number

if TYPE_CHECKING:
    from thalweg import Network

EXAMPLE = "thalweg net examples/encoder_8_3_8.txt --layers 8,3,8"


def net(
    file: Annotated[Path, typer.Argument(help='One example on each line, as "Input: 0110 Output: 1".')],
    layers: Annotated[
        str | None, typer.Option(metavar="8,3,8", help="The units in each layer, input and output included.")
    ] = None,
    hidden: Annotated[
        str | None, typer.Option(metavar="3", help="Only the hidden layers; the file gives the other two.")
    ] = None,
    rate: Annotated[float, typer.Option(help="The learning rate.")] = 1.0,
    epochs: Annotated[
        int | None, typer.Option(min=0, help="Passes over the file. By default, until the errors are small.")
    ] = None,
    seed: SeedOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Train sigmoid units by classic backpropagation, one example at a time."""
    if (layers is None) == (hidden is None):
        raise ValueError("give either --layers (such as 8,3,8) or --hidden (such as 3)")
    positive_number("--rate", rate)
    if layers is not None:
        sizes = _read_sizes("--layers", layers, "8,3,8", fewest=2)
        examples = read_examples(file, sizes[0], sizes[-1])
    else:
        examples = read_examples(file, None, None)
        sizes = [
            len(examples[0][0]),
            *_read_sizes("--hidden", str(hidden), "3", fewest=1),
            len(examples[1][0]),
        ]

    import numpy as np

    from thalweg.neural.classic import classic_network, train_classically

    inputs, targets = map(np.array, examples)
    network, exit_code = classic_network(sizes, seed), 0
    initial = _weights(network)
    try:
        train_classically(network, inputs, targets, rate, epochs)
    except KeyboardInterrupt:
        exit_code = INTERRUPTED
    _, *inner, outputs = network.activations(inputs).values()
    result = {
        "initial_weights": initial,
        "final_weights": _weights(network),
        "hidden": np.hstack([inputs[:, :0], *inner]),
        "outputs": outputs,
        "total_error": float(np.square(outputs - targets).sum()),
        "epochs": len(network.history.loss),
        "layers": sizes,
        "rate": rate,
        "seed": network.seed,
    }
    if as_json:
        print_json(result)
    else:
        _print_result(result, inputs, targets)
    unlearned = np.count_nonzero((np.abs(outputs - targets) >= 0.5).any(axis=1))
    if unlearned and epochs is None and not exit_code:
        notify(
            f"{unlearned} of {len(inputs)} examples were not learned; try more hidden units or another --rate"
        )
        exit_code = UNTRUSTWORTHY
    raise typer.Exit(exit_code)


def _read_sizes(flag: str, text: str, example: str, fewest: int) -> list[int]:
    words = text.replace(",", " ").split()
    if len(words) < fewest or not all(word.isdecimal() and int(word) > 0 for word in words):
        raise ValueError(
            f"{flag} takes {fewest} or more positive whole numbers, such as {example}, not {text!r}"
        )
    return [int(word) for word in words]


def _weights(network: "Network") -> list[dict[str, Any]]:
    return [
        {"weights": network.weights_between(below, above).tolist(), "bias": network.bias(above).tolist()}
        for below, above in itertools.pairwise(network.graph.layers)
    ]


def _row(values: Iterable[float], form: str) -> str:
    return " ".join(format(value, form) for value in values)


def _print_result(result: dict[str, Any], inputs: Any, targets: Any) -> None:
    for moment in ("initial", "final"):
        print(f"{moment.capitalize()} weights")
        for number, layer in enumerate(result[f"{moment}_weights"], 1):
            print(f"  layer {number} to layer {number + 1}")
            for unit, row in enumerate(layer["weights"], 1):
                print(f"    from {unit:<4}{_row(row, '8.4f')}")
            print(f"    bias     {_row(layer['bias'], '8.4f')}")
        print()
    print("Examples")
    for given, hidden, output, target in zip(
        inputs, result["hidden"], result["outputs"], targets, strict=True
    ):
        inner = f"  Hidden: {_row(hidden, '.2f')}" if len(hidden) else ""
        print(
            f"  Input: {_row(given, 'g')}{inner}  Output: {_row(output, '.2f')}  Target: {_row(target, 'g')}"
        )
    print(f"\nTotal sum of squared errors: {result['total_error']:.6g}")
    print(f"{result['epochs']:,} epochs at rate {result['rate']:g}, seed {result['seed']}")
