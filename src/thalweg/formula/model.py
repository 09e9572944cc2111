"""A formula as a model of data: some names are columns, and the rest are parameters."""

import string
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from thalweg.formula.compiled import CONSTANTS, compile_program
from thalweg.formula.parse import Expression, Operand, Program, Step
from thalweg.numerics.jit import Floats


class ModelFormula:
    """`variables` are the names of the formula that are in `columns`; `parameters` are the others, in
    order of first mention or, if they are numbered like b1, b2, b3, of number.

    Whatever depends on the data alone, such as log(x), is computed once by `prepare` rather than
    at every step of a fit. In a model `e` is a parameter like any other; `pi` is a constant.
    """

    def __init__(self, text: str, columns: Collection[str], order: tuple[str, ...] | None = None) -> None:
        expression = Expression(text)
        constants = {name: value for name, value in CONSTANTS.items() if name != "e"}
        self.variables = tuple(name for name in expression.names if name in columns)
        self.parameters = order or tuple(
            name for name in expression.names_as_written if name not in columns and name not in constants
        )
        if len({name.rstrip(string.digits) for name in self.parameters}) == 1:
            self.parameters = tuple(name for name in expression.names if name in self.parameters)
        meanings: dict[str, Operand] = {
            **constants,
            **{name: f"p{i}" for i, name in enumerate(self.parameters)},
        }
        meanings |= {name: f"v{i}" for i, name in enumerate(self.variables)}
        self._split(expression.program(meanings, len(self.parameters)))

    def _split(self, program: Program) -> None:
        self._data_steps: dict[str, Step] = {}
        self._columns: dict[Operand, str] = {}
        renamed: dict[Operand, Operand] = {}
        steps: list[Step] = []

        def is_data(operand: Operand) -> bool:
            return isinstance(operand, str) and (operand[0] == "v" or operand in self._data_steps)

        def rename(operand: Operand) -> Operand:
            if is_data(operand):
                return self._columns.setdefault(operand, f"c{len(self._columns)}")
            return renamed.get(operand, operand) if isinstance(operand, str) else operand

        for index, step in enumerate(program.steps):
            if all(isinstance(operand, float) or is_data(operand) for operand in step.operands):
                self._data_steps[f"t{index}"] = step
            else:
                renamed[f"t{index}"] = f"t{len(steps)}"
                steps.append(Step(step.operation, tuple(map(rename, step.operands))))
        self._program = Program(program.parameters, tuple(steps), rename(program.result))

    def prepare(self, data: Mapping[str, Floats]) -> Floats:
        """The columns that `compiled` reads, from the values of the variables."""
        known: dict[Operand, Any] = {f"v{i}": data[name] for i, name in enumerate(self.variables)}
        for name, (operation, operands) in self._data_steps.items():
            known[name] = operation.compute(*(known.get(operand, operand) for operand in operands))
        return np.array([known[operand] for operand in self._columns], np.float64)

    def compiled(self) -> Any:
        """An njit function of (parameters, columns, values, jacobian) that fills in the last two."""
        return compile_program(self._program, None)
