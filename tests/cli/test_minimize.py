import json
import signal

import pytest

from thalweg.optimize.plan import Auto
from thalweg.optimize.protocol import Method

VALLEY = "(1-x)^2 + 100*(y-x^2)^2"
FUNCTIONS = """
import numba
def by_index(p):
    print("noise")
    return (p[0] - 1) ** 2 + (p[1:] - 2) @ (p[1:] - 2)
def by_key(p):
    return (p["b"] - 1) ** 2 + (p["a"] - 2) ** 2
def by_argument(a, b):
    return (b - 1) ** 2 + (a - 2) ** 2
@numba.njit
def compiled(p):
    return (p[0] - 1) ** 2 + (p[1] - 2) ** 2
def broken(p):
    return 1 / 0
"""


@pytest.fixture(autouse=True)
def model_file(tmp_path):
    (tmp_path / "model.py").write_text(FUNCTIONS)


def test_prints_the_minimum_and_why_it_stopped(command):
    done = command("minimize", VALLEY, "--start", "x=-1.2,y=1")
    assert (done.returncode, done.stderr) == (0, "")
    assert "  x = 1\n  y = 1\nconverged: " in done.stdout


def test_json_with_bounds_method_and_options(command):
    flags = (
        "--bounds x=-2:0.5 --bounds y=-2..2 --method genetic --option population=30 --seed 4 --max-evals 1e4"
    )
    result = json.loads(command("minimize", f"-({VALLEY})", "--maximize", "--json", *flags.split()).stdout)
    assert result["x"] == pytest.approx({"x": 0.5, "y": 0.25})
    assert (result["success"], result["method"], result["seed"]) == (True, "genetic", 4)
    assert result["fun"] == pytest.approx(-0.25)
    assert "generations of 30" in result["message"]


@pytest.mark.parametrize("function", ["by_index", "by_key", "by_argument", "compiled"])
def test_a_function_in_a_file(command, function):
    done = command("minimize", f"model.py:{function}", "--start", "b=0,a=0", "--json")
    assert json.loads(done.stdout)["x"] == pytest.approx({"b": 1, "a": 2})


def test_no_trustworthy_answer_exits_with_one_and_strict_json(command):
    done = command("minimize", VALLEY, "--start", "3,4", "--max-evals", "0", "--json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["fun"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([VALLEY], "--start"),
        ([VALLEY, "--start", "x=1"], "no value for y"),
        ([VALLEY, "--start", "x=1,5,y=2"], "not a comma"),
        ([VALLEY, "--start", "x=1O,y=2"], "'1O' is not a number"),
        ([VALLEY, "--start", "x=1,x=2"], "twice"),
        ([VALLEY, "--bounds", "x=1,y=2"], "LOW:HIGH"),
        ([VALLEY, "--start", "1,1", "--method", "bgfs"], "did you mean 'bfgs'"),
        (["x.real", "--start", "1"], "only numbers"),
        (["absent.py:f", "--start", "1"], "no file absent.py"),
        (["model.py:by_indx", "--start", "1"], "did you mean 'by_index'"),
        (["model.py:broken", "--start", "1"], "model.py, line 14: ZeroDivisionError"),
    ],
)
def test_bad_input_exits_with_two(command, arguments, message):
    done = command("minimize", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_help_names_every_method(command):
    text = "".join(command("minimize", "--help").stdout.split())
    ours = {name for name, method in Method.registry.items() if method.__module__.startswith("thalweg")}
    assert all(name in text for name in {Auto.name, *ours})


def test_ctrl_c_prints_the_best_point(tmp_path, interruptible):
    (tmp_path / "slow.py").write_text(
        "import time\ndef f(x):\n    print(x[0])\n    time.sleep(0.05)\n    return x[0]\n"
    )
    process = interruptible("-m", "thalweg", "minimize", "slow.py:f", "--bounds", "0:1", "--json")
    finished = [float(process.stderr.readline()) for _ in range(4)][:3]
    process.send_signal(signal.SIGINT)
    result = json.loads(process.communicate(timeout=30)[0])
    assert (process.returncode, result["status"]) == (130, "interrupted")
    assert result["x"][0] == result["fun"] <= min(finished)
