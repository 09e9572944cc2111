"""A real-coded genetic algorithm."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from thalweg.numerics.arguments import one_of, positive_number, real_number, whole_number
from thalweg.numerics.dense import copy
from thalweg.numerics.jit import Floats, Scalars, kernel, scalars
from thalweg.numerics.random import Stream, integer_below, new_stream, normal, random_bits, uniform
from thalweg.optimize.methods._moves import reflect
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import (
    FINISHED,
    ITERATED,
    Batch,
    Report,
    StochasticMethod,
    ask,
    new_batch,
    tell,
)

_SELECTIONS = ("tournament", "rank", "roulette")
_TOURNAMENT, _RANK, _ROULETTE = range(3)
_CROSSOVERS = ("blend", "uniform", "one-point", "two-point")
_BLEND, _UNIFORM, _ONE_POINT, _TWO_POINT = range(4)
_MUTATIONS = ("gaussian", "uniform")
_GAUSSIAN, _RESET = range(2)

_EVALUATIONS_PER_PARAMETER = 5_000
_FEWEST_GENERATIONS = 100
# Gaussian mutations narrow by this factor from the first generation to the last.
_NARROWING = 0.01

_new_scalars = scalars(
    selection=int,
    crossover=int,
    mutation=int,
    tournament_size=int,
    elite=int,
    crossover_rate=float,
    mutation_gap=float,  # the mean number of genes between two mutations
    until_mutation=int,
    strength=float,
    narrowing=float,
    generation=int,
    generations=int,
)


class Population(NamedTuple):
    stream: Stream
    members: Floats
    values: Floats
    wheel: Floats
    spans: Floats
    lower: Floats
    upper: Floats
    now: Scalars


@dataclass(frozen=True, kw_only=True)
class Genetic(StochasticMethod):
    """Breed a population: select parents, cross them, mutate the children, and keep the best few.

    The result has the last `population`, a member to a row.

    Parameters
    ----------
    population
        The number of members; by default 10 for each parameter, from 40 to 200.
    generations
        By default what `max_evals` allows, or about 5,000 evaluations for each parameter.
    selection
        "tournament" takes the best of `tournament_size`. "rank" gives chances that fall linearly
        with rank. "roulette" gives chances in proportion to the lead over the worst member.
    crossover
        "uniform", "one-point" and "two-point" copy each gene from one of the parents; "blend"
        draws it around theirs (BLX-0.5).
    crossover_rate
        The share of children that have two parents.
    mutation
        "gaussian" adds noise that narrows a hundredfold over the run; "uniform" draws the gene anew.
    mutation_rate
        The chance that a gene mutates; by default one half over the number of parameters.
    mutation_scale
        The first standard deviation of a Gaussian mutation, as a share of the bounds' width.
    elite
        How many of the best members pass on unchanged.
    polish
        Whether to refine and check the best point afterwards.
    """

    name: ClassVar[str] = "genetic"
    population: int | None = None
    generations: int | None = None
    selection: str = "tournament"
    tournament_size: int = 3
    crossover: str = "uniform"
    crossover_rate: float = 0.9
    mutation: str = "gaussian"
    mutation_rate: float | None = None
    mutation_scale: float = 0.5
    elite: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self._count_option("population", max(2, whole_number("elite", self.elite, 0) + 1))
        self._count_option("generations", 1)
        whole_number("tournament_size", self.tournament_size, 1)
        one_of("selection", self.selection, _SELECTIONS)
        one_of("crossover", self.crossover, _CROSSOVERS)
        one_of("mutation", self.mutation, _MUTATIONS)
        real_number("crossover_rate", self.crossover_rate, 0.0, 1.0)
        if self.mutation_rate is not None:
            real_number("mutation_rate", self.mutation_rate, 0.0, 1.0)
        positive_number("mutation_scale", self.mutation_scale)

    def start(self, problem: Problem) -> tuple[Any, Batch]:
        elite, spans = int(self.elite), problem.span
        budget = problem.budget or _EVALUATIONS_PER_PARAMETER * problem.free.size
        count = self.population or max(min(max(10 * problem.free.size, 40), 200, budget // 10), 2 * elite, 6)
        fewest = 1 if problem.budget else _FEWEST_GENERATIONS
        generations = self.generations or max(fewest, math.ceil((budget - elite) / (count - elite)))
        rate = 0.5 / problem.free.size if self.mutation_rate is None else self.mutation_rate
        now = _new_scalars(
            selection=_SELECTIONS.index(self.selection),
            crossover=_CROSSOVERS.index(self.crossover),
            mutation=_MUTATIONS.index(self.mutation),
            tournament_size=self.tournament_size,
            elite=elite,
            crossover_rate=self.crossover_rate,
            mutation_gap=0.0 if rate == 1.0 else -1.0 / math.log1p(-max(rate, 1e-15)),
            until_mutation=problem.generator.geometric(max(rate, 1e-15)) - 1,
            strength=self.mutation_scale,
            narrowing=_NARROWING ** (1.0 / generations),
            generations=generations,
        )
        first = problem.scatter(count, spans)
        first[0] = problem.x0
        arrays = first.copy(), np.full(count, np.inf), np.empty(count), spans, problem.lower, problem.upper
        return Population(new_stream(problem.generator), *arrays, now), new_batch(first)

    def report(self, state: Any) -> Report:
        reason = f"bred {state.now['generation'][0]} generations of {len(state.members)}"
        return Report(reason, details={"population": state.members})


@kernel
def _weigh_wheel(state: Population) -> None:
    """Fill in the running sum of each member's lead over the worst valid one."""
    worst = -np.inf
    for value in state.values:
        if value < np.inf:
            worst = max(worst, value)
    total = 0.0
    for member in range(state.values.size):
        total += max(worst - state.values[member], 0.0)
        state.wheel[member] = total


@kernel
def _select(state: Population) -> int:
    now, stream, count = state.now[0], state.stream, state.values.size
    if now.selection == _ROULETTE and 0.0 < state.wheel[-1] < np.inf:
        spin, low, high = uniform(stream) * state.wheel[-1], 0, count - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if state.wheel[middle] <= spin else (low, middle)
        return low
    # The better of two members drawn at random has a chance that is linear in its rank: no sort needed.
    entrants = now.tournament_size if now.selection == _TOURNAMENT else 2
    winner = integer_below(stream, count)
    for _ in range(entrants - 1):
        rival = integer_below(stream, count)
        winner += (rival - winner) * (state.values[rival] < state.values[winner])
    return winner


@kernel
def _cross(state: Population, child: Floats, mother: Floats, father: Floats) -> None:
    crossover, stream, size = state.now[0].crossover, state.stream, child.size
    if crossover == _BLEND:
        for i in range(size):
            child[i] = mother[i] + (2.0 * uniform(stream) - 0.5) * (father[i] - mother[i])
    elif crossover == _UNIFORM:
        # One random bit to a gene, and no branch on it: a coin toss cannot be predicted.
        mothers, fathers, genes = mother.view(np.uint64), father.view(np.uint64), child.view(np.uint64)
        coins = np.uint64(0)
        for i in range(size):
            coins = random_bits(stream) if i % 64 == 0 else coins >> np.uint64(1)
            mask = np.uint64(0) - (coins & np.uint64(1))
            genes[i] = (mothers[i] & mask) | (fathers[i] & ~mask)
    else:
        cut = 1 + integer_below(stream, size - 1)
        other_cut = size if crossover == _ONE_POINT else 1 + integer_below(stream, size)
        for i in range(size):
            child[i] = father[i] if (i >= cut) != (i >= other_cut) else mother[i]


@kernel
def _mutate(state: Population, children: Floats) -> None:
    """Skip from one mutated gene to the next, which saves a random number for every other gene."""
    now, stream, size = state.now[0], state.stream, children.shape[1]
    gene = now.until_mutation
    while gene < children.size:
        child, i = divmod(gene, size)
        low, high, span = state.lower[i], state.upper[i], state.spans[i]
        if span > 0.0:
            if now.mutation == _GAUSSIAN:
                mutant = children[child, i] + now.strength * span * normal(stream)
            else:
                mutant = max(min(children[child, i] - 0.5 * span, high - span), low) + span * uniform(stream)
            children[child, i] = reflect(mutant, low, high)
        gene += 1 + int(-now.mutation_gap * math.log(1.0 - uniform(stream)))
    now.until_mutation = gene - children.size


@ask.register(Population)
def _ask(state: Population, batch: Batch) -> None:
    now = state.now[0]
    if now.generation == 0:
        return
    if now.selection == _ROULETTE:
        _weigh_wheel(state)
    count = batch.request[0].count = state.values.size - now.elite
    for row in range(count):
        mother = _select(state)
        father = _select(state) if uniform(state.stream) < now.crossover_rate else mother
        _cross(state, batch.points[row], state.members[mother], state.members[father])
    _mutate(state, batch.points[:count])


@tell.register(Population)
def _tell(state: Population, batch: Batch) -> int:
    now, members, values = state.now[0], state.members, state.values
    kept = values.size - batch.request[0].count
    for place in range(kept):
        best = place
        for member in range(place + 1, values.size):
            if values[member] < values[best]:
                best = member
        values[place], values[best] = values[best], values[place]
        for i in range(members.shape[1]):
            members[place, i], members[best, i] = members[best, i], members[place, i]
    for member in range(kept, values.size):
        values[member] = batch.values[member - kept]
        copy(members[member], batch.points[member - kept])
    now.strength *= now.narrowing
    now.generation += 1
    return FINISHED if now.generation >= now.generations else ITERATED
