import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thalweg as tw
from thalweg.formula import Formula
from thalweg.formula.operations import FUNCTIONS
from thalweg.formula.source import write_source

MPMATH = vars(mpmath) | {"abs": abs, "min": min, "max": max, "log2": lambda x: mpmath.log(x, 2)}
MPMATH |= {
    f"arc{name[1:]}": MPMATH[name] for name in FUNCTIONS if f"arc{name[1:]}" in FUNCTIONS and name[0] == "a"
}


def exact_derivatives(text, point):
    with mpmath.workdps(40):
        function = eval(f"lambda x, y: mpf(0) + {text}", MPMATH)
        value = [
            [float(mpmath.diff(function, point, (i, j))) if i + j <= 2 else 0 for j in range(3)]
            for i in range(3)
        ]
    return value[0][0], [value[1][0], value[0][1]], [[value[2][0], value[1][1]], [value[1][1], value[0][2]]]


def uncompiled(formula, order):
    exec(
        write_source(formula._program, order),
        namespace := {"np": np, "math": math, "zero_if_nan": np.nan_to_num},
    )
    return namespace["evaluate"]


def test_every_function_compiles_with_exact_derivatives():
    terms = [
        f"{k + 1}*{name}({'x, y*x' if operation.arity == 2 else 'x*y + 1' if 'cosh' in name else 'x*y'})"
        for k, (name, operation) in enumerate(FUNCTIONS.items())
    ]
    text = " + ".join([*terms, "x**y - 2**x + y**-2 + x**2.5 - x/y/3"])
    formula = Formula(text)
    for order, exact in enumerate(exact_derivatives(text, (0.6, 0.7))):
        np.testing.assert_allclose(formula.compiled(order)(np.array([0.6, 0.7])), exact, rtol=1e-12)


expressions = st.recursive(
    st.sampled_from(["x", "y", "0.5", "3"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "({}+{})",
                "({}-{})",
                "{}*{}",
                "{}/(1+({})**2)",
                "sin({})*{}",
                "-{}*tanh({})",
                "(2+cos({}))**sin({})",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=10,
)


@given(text=expressions, x=st.floats(-2, 2), y=st.floats(-2, 2))
def test_random_formulas_match_mpmath(text, x, y):
    text += " + x*y"
    for order, exact in enumerate(exact_derivatives(text, (x, y))):
        np.testing.assert_allclose(
            uncompiled(Formula(text), order)(np.array([x, y])), exact, rtol=1e-9, atol=1e-9
        )


def test_outside_its_domain_a_formula_is_not_finite_and_does_not_raise():
    formula = Formula("log(x) + sqrt(x) + x^-2 + 1/x + x^0.5")
    for order in range(3):
        for x in (0.0, -1.0):
            assert order > 0 or not np.isfinite(formula.compiled(order)(np.array([x])))
            assert np.size(formula.compiled(order)(np.array([x]))) == 1


@pytest.mark.parametrize(
    ("text", "names", "value"),
    [
        ("2*x^2^3 - -x^2", ("x",), 2 * 2**8 + 4),
        ("10^-3 * x + 1/2", ("x",), 0.502),
        ("x10 - x2 + X1", ("X1", "x2", "x10"), 3),
        ("lambda * µ − 1e1×in", ("in", "lambda", "µ"), -8),
        ("e^x + pi\n + 007", ("x",), math.e**2 + math.pi + 7),
        ("exp * exp(0)", ("exp",), 2),
    ],
)
def test_spellings(text, names, value):
    formula = Formula(text)
    assert formula.names == names
    assert uncompiled(formula, 0)(np.arange(2.0, 2 + len(names))) == pytest.approx(value)


def test_e_is_a_parameter_when_it_is_given_a_value():
    assert Formula("(d - 1)^2 + e^2", {"d", "e"}).names == Formula("(d - 1)^2 + e^2", 2).names == ("d", "e")
    assert Formula("(d - 1)^2 + e^2", 1).names == ("d",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x.real", "only numbers"),
        ("x.__class__", "only numbers"),
        ("__import__('os')", "not arithmetic"),
        ("open(x)", "unknown function"),
        ("sine(x)", "did you mean 'sin'"),
        ("exp(x, 2)", "takes 1"),
        ("exp(*x)", "only numbers"),
        ("exp(x)(x)", "only numbers"),
        ("x[0]", "not arithmetic"),
        ("x if x else 1", "operators"),
        ("x // 2", "only numbers"),
        ("x, 1", "only numbers"),
        ("2x", r"2\*x"),
        ("", "operators"),
        ("1 + 2", "no parameter"),
        ("x + 9**9**9", "not a finite"),
        ("x + 1e999", "not a finite"),
        ("x + log(-1)", "not a finite"),
        ("x" + " + 1" * 6000, "characters"),
        ("x" + "+1" * 2500, "operations"),
        ("x" + "+1" * 9000, "operations"),
        ("(" * 500 + "x" + ")" * 500, "levels"),
        ("sin(" * 150 + "x" + ")" * 150, "levels"),
        ("-" * 9000 + "x", "levels"),
        ("x" + "^x" * 5000, "levels"),
    ],
    ids=lambda text: text[:20],
)
def test_anything_but_arithmetic_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        tw.minimize(text, [1.0])


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*"xy0129.e+-*/^(), _é²٣", "exp(", "max(", "**", "1e308", "not "]), max_size=14)
)
def test_any_text_is_a_formula_or_a_value_error(pieces):
    try:
        formula = Formula("".join(pieces))
    except ValueError:
        return
    with np.errstate(all="ignore"):
        assert np.size(uncompiled(formula, 0)(np.ones(len(formula.names)))) == 1
    assert "def evaluate" in write_source(formula._program, 2)


def test_code_grows_in_proportion_to_nesting():
    def size(depth):
        return len(write_source(Formula("x*sin(y+" * depth + "x" + ")" * depth)._program, 2))

    assert size(30) < 4 * size(10)


def test_names_and_order_reach_minimize():
    text = "100*(y - x^2)^2 + (3 - x)^2"
    assert tw.minimize(text, {"y": 0, "x": 0}).x == pytest.approx({"x": 3, "y": 9})
    np.testing.assert_allclose(tw.minimize(text, [0, 0], method="newton").x, [3, 9])
    with pytest.raises(ValueError, match="x0 has no value for y"):
        tw.minimize(text, {"x": 0})
    with pytest.raises(ValueError, match="3 entries for the 2 parameters x, y"):
        tw.minimize(text, [0, 0, 0])
