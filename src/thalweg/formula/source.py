"""Python source for a program's value and derivatives.

SymPy differentiates one step at a time, and the chain rule joins the steps. So the code grows in
proportion to the formula however deeply it nests, and the value is computed exactly as typed.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import sympy
from sympy.codegen import cfunctions
from sympy.printing.pycode import PythonCodePrinter

from thalweg.formula.parse import Operand, Program, Step, spell

_LARGEST_WHOLE_POWER = 1024


class _Printer(PythonCodePrinter):  # type: ignore[misc]
    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        # Numba raises ZeroDivisionError for 0.0 ** -2, where 1 / 0.0 ** 2 is infinity.
        if power.exp.is_Integer and power.exp < 0:
            return f"(1.0 / ({self._print(1 / power)}))"
        return super()._print_Pow(power, rational)

    def _print_zero_if_nan(self, call: Any) -> str:
        return f"zero_if_nan({self._print(call.args[0])})"


class zero_if_nan(sympy.Function):  # type: ignore[misc]
    """Marks a term of the chain rule. Where it is 0 * inf, as for (x/e)**b at x = 0, its limit is 0."""

    def fdiff(self, argindex: int = 1) -> Any:
        return sympy.S.One


_print = _Printer().doprint


class Line(NamedTuple):
    """`target = code`, where `code` computes the SymPy expression `meaning`."""

    target: Any
    meaning: Any
    code: str


def _symbol(operand: Operand) -> Any:
    # Constants are opaque too, or SymPy would fold them, in exact or complex arithmetic.
    return sympy.Symbol(spell(operand), real=True)


def _line(index: int, step: Step) -> Line:
    operation, operands = step
    symbols, spelled = [_symbol(operand) for operand in operands], [spell(operand) for operand in operands]
    if "**" in operation.code and isinstance(power := operands[1], float):
        if power.is_integer() and abs(power) <= _LARGEST_WHOLE_POWER:
            # A whole power compiles to multiplications. Numba's negative ones raise at zero.
            symbols[1], spelled[1] = sympy.Integer(int(power)), spell(int(power) if power >= 0 else power)
        else:
            symbols[1] = sympy.Float(power, 17)
    name = operation.symbolic
    function = operation.compute if name is None else getattr(sympy, name, None) or getattr(cfunctions, name)
    return Line(_symbol(f"t{index}"), function(*symbols), operation.code.format(*spelled))


def _partial(expression: Any, symbol: Any) -> Any:
    derivative = expression.diff(symbol)
    if derivative.has(sympy.DiracDelta):
        derivative = derivative.replace(sympy.DiracDelta, lambda *_: sympy.S.Zero)
    return derivative


def _named(lines: list[Line], name: str, expression: Any) -> Any:
    """`expression` itself if it is a number or a symbol, and otherwise a new line's symbol."""
    if expression.is_Atom:
        return expression
    lines.append(Line(_symbol(name), expression, _print(expression)))
    return lines[-1].target


def _inputs(line: Line) -> list[Any]:
    variables = (symbol for symbol in line.meaning.free_symbols if symbol.name[0] not in "(c")
    return sorted(variables, key=str)


def _backward(lines: list[Line], result: Any, parameters: list[Any]) -> list[Any]:
    """Append the lines of reverse-mode differentiation, and return the gradient's entries."""
    terms: defaultdict[Any, list[Any]] = defaultdict(list, {result: [sympy.S.One]})
    for line in lines[::-1]:
        weight = _named(lines, f"w{line.target}", sympy.Add(*terms[line.target]))
        for symbol in _inputs(line):
            partial = _partial(line.meaning, symbol)
            terms[symbol].append(weight * partial if partial.is_number else zero_if_nan(weight * partial))
    return [_named(lines, f"w{symbol}", sympy.Add(*terms[symbol])) for symbol in parameters]


def _forward(lines: list[Line], rates: dict[Any, Any]) -> list[Line]:
    """The lines that carry the parameters' `rates` of change through `lines`, adding to `rates`."""
    carried: list[Line] = []
    for line in lines:
        rate = sympy.Add(*(_partial(line.meaning, symbol) * rates[symbol] for symbol in _inputs(line)))
        rates[line.target] = _named(carried, f"d{line.target}", rate)
    return carried


def _assignments(lines: Iterable[Line], indent: str = "") -> list[str]:
    return [f"{indent}{line.target} = {line.code}" for line in lines]


def write_model_source(program: Program) -> str:
    """The source of a function that fills in the value and the gradient at each row of the columns."""
    parameters = [_symbol(f"p{i}") for i in range(program.parameters)]
    lines = [_line(index, step) for index, step in enumerate(program.steps)]
    gradient = _backward(lines, _symbol(program.result), parameters)
    operands = {operand for step in program.steps for operand in step.operands} | {program.result}
    columns = sorted(name for name in operands if isinstance(name, str) and name[0] == "c")
    body = [
        "parameters, columns, values, jacobian = x",
        *(f"p{i} = parameters[{i}]" for i in range(program.parameters)),
        "for row in range(values.size):",
        *(f"    {name} = columns[{name[1:]}, row]" for name in columns),
        *_assignments(lines, "    "),
        f"    values[row] = {spell(program.result)}",
        *(f"    jacobian[{i}, row] = {_print(entry)}" for i, entry in enumerate(gradient)),
        "return 0",
    ]
    return "\n    ".join(["def evaluate(x):", *body])


def write_source(program: Program, order: int) -> str:
    """The source of `evaluate(x)`, which returns the value (order 0), the gradient or the Hessian."""
    count = program.parameters
    parameters = [_symbol(f"p{i}") for i in range(count)]
    lines = [_line(index, step) for index, step in enumerate(program.steps)]
    if order == 0:
        ending = [f"return {spell(program.result)}"]
    elif order == 1:
        gradient = _backward(lines, _symbol(program.result), parameters)
        entries = [f"out[{i}] = {_print(entry)}" for i, entry in enumerate(gradient)]
        ending = [f"out = np.empty({count})", *entries, "return out"]
    else:
        gradient = _backward(lines, _symbol(program.result), parameters)
        rates = defaultdict(lambda: sympy.S.Zero, {symbol: _symbol(f"d{symbol}") for symbol in parameters})
        carried = _forward(lines, rates)
        ending = [
            f"out = np.empty(({count}, {count}))",
            f"for row in range({count}):",
            *(f"    dp{i} = np.float64(row == {i})" for i in range(count)),
            *_assignments(carried, "    "),
            *(f"    out[row, {i}] = {_print(rates[entry])}" for i, entry in enumerate(gradient)),
            "return out",
        ]
    body = [*(f"p{i} = x[{i}]" for i in range(count)), *_assignments(lines), *ending]
    return "\n    ".join(["def evaluate(x):", *body])
