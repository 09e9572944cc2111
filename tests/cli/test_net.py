from pathlib import Path

import numpy as np
import pytest
from in_process import thalweg
from scipy.special import expit

ENCODER = Path(__file__).parents[2] / "examples" / "encoder_8_3_8.txt"


def run(tmp_path, text, *arguments):
    (tmp_path / "examples.txt").write_text(text, encoding="utf-8")
    return thalweg("net", tmp_path / "examples.txt", "--epochs", 2, "--seed", 0, "--json", *arguments)


def test_updates_are_exactly_the_textbook_ones():
    result = thalweg(
        "net", ENCODER, "--layers", "8,3,8", "--rate", 0.3, "--epochs", 5, "--seed", 1, "--json"
    ).json
    up, up_bias, down, down_bias = parts = [
        np.array(v) for layer in result["initial_weights"] for v in layer.values()
    ]
    for x in np.tile(np.eye(8), (5, 1)):
        hidden = expit(x @ up + up_bias)
        output = expit(hidden @ down + down_bias)
        outer = output * (1 - output) * (x - output)
        inner = hidden * (1 - hidden) * (down @ outer)
        for part, change in zip(
            parts, (np.outer(x, inner), inner, np.outer(hidden, outer), outer), strict=True
        ):
            part += 0.3 * change
    for part, final in zip(
        parts, (v for layer in result["final_weights"] for v in layer.values()), strict=True
    ):
        np.testing.assert_allclose(final, part, atol=1e-14)
    np.testing.assert_allclose(result["hidden"], expit(up + up_bias))
    assert result["total_error"] == pytest.approx(((result["outputs"] - np.eye(8)) ** 2).sum())
    assert result["epochs"] == 5


def test_defaults_solve_the_encoder_for_every_seed():
    for seed in range(100):
        outputs = thalweg("net", ENCODER, "--hidden", 3, "--seed", seed, "--json").json["outputs"]
        np.testing.assert_array_equal(np.greater(outputs, 0.5), np.eye(8))


def test_examples_that_were_not_learned_end_with_exit_code_1():
    done = thalweg("net", ENCODER, "--hidden", 1, "--seed", 0)
    assert done.code == 1
    assert "not learned" in done.err
    assert "Total sum of squared errors" in done.out


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffSheet 3 problem 2\r\n\r\ninput:\t1, 0  OUTPUT: 1\r\nInput: 0.5,1 Output: 0  # half\r\n",
        "Input: 1 0 Output: 1\nInput: 0,5 1 Output: 0\n",
        '"Input: 1;0";"Output: 1"\n;;\n"Input: 0,5;1";"Output: 0"',
    ],
)
def test_other_spellings_give_the_same_result(tmp_path, text):
    clean = run(tmp_path, "Input: 10 Output: 1\nInput: 0.5 1 Output: 0\n", "--hidden", 2).json
    assert run(tmp_path, text, "--hidden", 2).json == clean


def test_a_side_with_one_unit_reads_a_number(tmp_path):
    result = run(tmp_path, "Input: 10 Output: 1", "--layers", "1,1").json
    [layer] = result["final_weights"]
    assert result["outputs"][0][0] == pytest.approx(expit(10 * layer["weights"][0][0] + layer["bias"][0]))


@pytest.mark.parametrize(
    "line",
    [
        "Input: 011 Output: 1",
        "Input: 01",
        "Input: 0 x Output: 1",
        "Input: 0 1e999 Output: 1",
        "Input: 01 Output: 2",
    ],
)
def test_a_bad_line_is_named(tmp_path, line):
    assert "line 3" in run(tmp_path, f"Input: 01 Output: 1\n\n{line}", "--layers", "2,1").error


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Input: 0100 0000 Output: 1", 1),
        ("Input: 0110 Output: 1\nInput: 0120 Output: 0", 2),
        ("Input: 01 Output: 1\nInput: 12 Output: 0", 2),
        ("Inptu: 01 Outptu: 1\nInput: 11 Output: 0", 1),
        ("Input 01 Output 1\nInput: 11 Output: 0", 1),
    ],
)
def test_a_slip_is_not_read_as_a_number_or_a_title(tmp_path, text, line):
    assert f"line {line}:" in run(tmp_path, text, "--hidden", 2).error
