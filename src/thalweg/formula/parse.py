"""From a formula's text to a list of arithmetic steps. Nothing of the text is ever run."""

import ast
import math
import re
import warnings
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from thalweg.formula.operations import FUNCTIONS, OPERATORS, Operation
from thalweg.numerics.arguments import one_of

MAX_LENGTH = 20_000
MAX_DEPTH = 100
MAX_STEPS = 2_000

_NUMBER_OR_NAME = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?P<name>[^\W0-9]\w*)")
_FOREIGN_CHARACTER = re.compile(r"[^\w\s+\-*/^().,]")
_TYPOGRAPHY = str.maketrans({"−": "-", "×": "*", "·": "*"})

# A constant, a parameter "p3", a column of data "c0", or the result "t7" of an earlier step.
Operand: TypeAlias = float | str


class Step(NamedTuple):
    operation: Operation
    operands: tuple[Operand, ...]


class Program(NamedTuple):
    """Step k defines "tk". It holds no text of the user's, so equal programs share compiled code."""

    parameters: int
    steps: tuple[Step, ...]
    result: Operand


def spell(operand: Operand) -> str:
    """An operand as Python source."""
    return operand if isinstance(operand, str) else f"({operand!r})"


def _natural_order(name: str) -> list[tuple[str, int]]:
    return [(text.lower(), int(digits[:18] or -1)) for text, digits in re.findall("([^0-9]*)([0-9]*)", name)]


class Expression:
    """A formula whose syntax has been checked. `names` are its variables in natural order (x2, x10)."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"the formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
        self._shown = repr(text if len(text) <= 80 else f"{text[:77]}...")
        text = " ".join(text.translate(_TYPOGRAPHY).split())
        if foreign := _FOREIGN_CHARACTER.search(text):
            raise self._error(f"{foreign[0]!r} is not arithmetic")
        # Names are set aside before Python parses the rest, so `lambda` and `µ` are names like any other.
        self._words: list[str] = []
        skeleton = _NUMBER_OR_NAME.sub(self._set_aside, text).replace("^", "**")
        try:
            with warnings.catch_warnings(action="ignore"):
                self._tree = ast.parse(skeleton.strip(), mode="eval").body
        except (RecursionError, MemoryError):
            raise self._error(f"it has more than {MAX_STEPS:,} operations or {MAX_DEPTH} levels") from None
        except SyntaxError as error:
            if "too many nested" in error.msg:
                raise self._error(f"it is nested more than {MAX_DEPTH} levels deep") from None
            raise self._error("check its brackets and operators (a product needs *, as in 2*x)") from None
        nodes = list(ast.walk(self._tree))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        variables = sorted(
            (node for node in nodes if isinstance(node, ast.Name) and node not in called),
            key=lambda node: node.col_offset,
        )
        self.names_as_written = tuple(dict.fromkeys(map(self._word, variables)))
        self.names = tuple(sorted(sorted(self.names_as_written), key=_natural_order))

    def program(self, meanings: Mapping[str, Operand], parameters: int) -> Program:
        """The steps that compute it, where `meanings` makes each name a parameter or a constant."""
        self._meanings = meanings
        self._steps: dict[Step, str] = {}
        result = self._visit(self._tree, 0)
        return Program(parameters, tuple(self._steps), result)

    def _error(self, problem: str) -> ValueError:
        return ValueError(f"formula {self._shown}: {problem}")

    def _set_aside(self, match: re.Match[str]) -> str:
        if match["name"] is None:
            return f" {float(match[0])!r} ".replace("inf", "1e999")
        self._words.append(match[0])
        return f" w{len(self._words) - 1} "

    def _word(self, node: ast.Name) -> str:
        return self._words[int(node.id[1:])]

    def _visit(self, node: ast.expr, depth: int) -> Operand:
        if depth > MAX_DEPTH:
            raise self._error(f"it is nested more than {MAX_DEPTH} levels deep")
        # A long sum leans to the left; following it in a loop keeps it from counting as nesting.
        pending = []
        while isinstance(node, ast.BinOp) and type(node.op).__name__ in OPERATORS:
            pending.append(node)
            node = node.left
        result = self._visit_term(node, depth)
        for binary in reversed(pending):
            right = self._visit(binary.right, depth + 1)
            result = self._apply(OPERATORS[type(binary.op).__name__], result, right)
        return result

    def _visit_term(self, node: ast.expr, depth: int) -> Operand:
        match node:
            case ast.Constant(value=float(number)):
                return self._apply(OPERATORS["UAdd"], number)
            case ast.Name():
                return self._meanings[self._word(node)]
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return self._apply(OPERATORS[type(sign).__name__], self._visit(operand, depth + 1))
            case ast.Call(func=ast.Name() as name, args=arguments, keywords=[]):
                word = self._word(name)
                one_of("function in the formula:", word, FUNCTIONS)
                operation = FUNCTIONS[word]
                if len(arguments) != operation.arity:
                    raise self._error(f"{word} takes {operation.arity} argument(s), not {len(arguments)}")
                return self._apply(operation, *(self._visit(argument, depth + 1) for argument in arguments))
        raise self._error("only numbers, names, + - * / ^ and functions such as exp(x) are allowed")

    def _apply(self, operation: Operation, *operands: Operand) -> Operand:
        if all(isinstance(operand, float) for operand in operands):
            return self._fold(operation, operands)
        if len(self._steps) >= MAX_STEPS:
            raise self._error(f"it has more than {MAX_STEPS:,} operations")
        return self._steps.setdefault(Step(operation, operands), f"t{len(self._steps)}")

    def _fold(self, operation: Operation, operands: tuple[Operand, ...]) -> float:
        with np.errstate(all="ignore"):
            value = float(operation.compute(*map(np.float64, operands)))
        if not math.isfinite(value):
            shown = re.sub(r"np\.|math\.", "", operation.code).format(*(f"{number:g}" for number in operands))
            raise self._error(f"the constant {shown.lstrip('+')} is not a finite number")
        return value
