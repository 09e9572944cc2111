"""From unit-to-unit edges to masked layers, so that one backpropagation serves both."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from thalweg.neural.graph import MOST_WEIGHTS, Graph, Layer, in_order


def group_units(
    edges: Iterable[Sequence[Any]],
    inputs: Sequence[Any] | None,
    outputs: Sequence[Any] | None,
    activations: tuple[str | Mapping[Any, str], str | None],
    loss: str,
) -> tuple[Graph, dict[Any, tuple[Any, int]]]:
    """The graph, and each unit's layer and place in it. Units of one depth and activation share a layer."""
    pairs = _read_edges(edges)
    sources: dict[Any, list[Any]] = {unit: [] for pair in pairs for unit in pair}
    for source, target in pairs:
        sources[target].append(source)
    depth: dict[Any, int] = {}
    for unit in in_order(sources, pairs):
        depth[unit] = 1 + max((depth[source] for source in sources[unit]), default=-1)
    feeding = {source for source, _ in pairs}
    roots, ends = [unit for unit in sources if not sources[unit]], [u for u in sources if u not in feeding]
    inputs, outputs = list(roots if inputs is None else inputs), list(ends if outputs is None else outputs)
    if len(inputs) != len(roots) or set(inputs) != set(roots):
        raise ValueError(f"inputs must list once each of the units that no edge enters: {roots}")
    is_output = set(outputs)
    if len(is_output) < len(outputs) or not set(ends) <= is_output <= sources.keys() - roots:
        raise ValueError(f"outputs must be distinct units that edges enter, and include {ends}")
    kinds = _read_activations(sources, is_output, *activations)

    # A layer is named after its first unit. Outputs keep their order, in one layer where they can.
    together = is_output.isdisjoint(feeding) and len({kinds[unit] for unit in outputs}) == 1
    groups: dict[Any, list[Any]] = {("in",): inputs}
    groups |= {("out",): outputs} if together else {("out", u): [u] for u in outputs}
    for unit in sources:
        if sources[unit] and unit not in is_output:
            groups.setdefault(("hidden", depth[unit], kinds[unit]), []).append(unit)
    layers = {units[0]: Layer(len(units), kinds[units[0]]) for units in groups.values()}
    places = {unit: (units[0], i) for units in groups.values() for i, unit in enumerate(units)}

    linked = dict.fromkeys((places[source][0], places[target][0]) for source, target in pairs)
    if sum(layers[a].size * layers[b].size for a, b in linked) > MOST_WEIGHTS:
        raise ValueError(
            f"as matrices between layers, these edges exceed the limit of {MOST_WEIGHTS:,} weights"
        )
    masks = {(a, b): np.zeros((layers[a].size, layers[b].size), bool) for a, b in linked}
    for source, target in pairs:
        (a, i), (b, j) = places[source], places[target]
        masks[a, b][i, j] = True
    return Graph(layers, masks, outputs[:1] if together else outputs, loss), places


def read_pair(pair: Any) -> tuple[Any, Any]:
    """(from, to), each a string or a Python int."""
    if isinstance(pair, str) or not isinstance(pair, Sequence | np.ndarray) or len(pair) != 2:
        raise ValueError(f"a connection is a pair (from, to), not {pair!r:.80}")
    return read_name(pair[0]), read_name(pair[1])


def read_name(name: Any) -> Any:
    """The name of a unit or a layer, of a type that can be stored."""
    name = name.item() if isinstance(name, np.generic) else name
    if not isinstance(name, str | int):
        raise TypeError(f"a name must be a string or a whole number, not {name!r:.80}")
    return name


def _read_edges(edges: Iterable[Sequence[Any]]) -> list[tuple[Any, Any]]:
    pairs: dict[tuple[Any, Any], None] = {}
    for pair in map(read_pair, edges):
        if pair in pairs:
            raise ValueError(f"the edge {pair[0]} -> {pair[1]} is listed twice")
        pairs[pair] = None
    if not pairs:
        raise ValueError("a network needs at least one edge")
    return list(pairs)


def _read_activations(
    units: Mapping[Any, Any], outputs: set[Any], activation: str | Mapping[Any, str], at_outputs: str | None
) -> dict[Any, str]:
    named, usual = (activation, "sigmoid") if isinstance(activation, Mapping) else ({}, activation)
    if unknown := [unit for unit in named if unit not in units]:
        raise ValueError(f"activation names {unknown[0]!r}, which no edge touches")
    return {unit: named.get(unit, (at_outputs or usual) if unit in outputs else usual) for unit in units}
