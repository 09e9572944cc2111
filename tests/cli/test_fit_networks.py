import re

import numpy as np
import polars as pl
import pytest
from assays import assay, coefficients
from in_process import thalweg
from sklearn.datasets import load_iris

import thalweg as tw

IRIS = load_iris()
FLOWERS = pl.DataFrame(IRIS.data, schema=IRIS.feature_names).with_columns(y=IRIS.target_names[IRIS.target])
POINTS = pl.DataFrame(np.random.default_rng(0).uniform(-1, 1, (200, 2)), schema=["a", "b"])
A, B = pl.col("a"), pl.col("b")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(rows, *flags):
    rows.write_csv("table.csv")
    return thalweg("fit", "table.csv", "--target", "y", *flags)


def test_a_sorted_text_target_gets_a_classifier_and_a_confusion_matrix():
    done = fit(FLOWERS, "--cv", 3)
    assert '"y" holds text, so this is classification' in done.err
    assert float(re.search(r"cross-validated accuracy +(\S+)", done.out)[1]) > 0.92
    assert re.search(r"predicting the commonest class +0\.3", done.out)
    assert re.search(r"setosa +versicolor +virginica\n +setosa +50 +0 +0\n", done.out)


@pytest.mark.parametrize("classes", [(-1, 1), (0.0, 1.0), (0.5, 1.5), ("no", "yes"), (False, True)])
def test_two_values_are_classes_and_come_back_as_they_were(classes):
    rows = POINTS.filter((A + B).abs() > 0.2).with_columns(
        y=(A + B > 0).replace_strict([False, True], classes)
    )
    result = fit(rows, "--model", "perceptron", "--save", "model", "--json").json
    assert (result["task"], result["separated"]) == ("classification", True)
    assert result["validation"]["accuracy"] > 0.97
    written = thalweg("predict", "model", "table.csv").table
    assert written["predicted_y"].to_list() == written["y"].to_list()


def test_the_printed_weights_are_those_that_decide():
    rows = POINTS.with_columns(y=pl.when(A + 2 * B > 0.5).then(pl.lit("up")).otherwise(pl.lit("down")))
    w = fit(rows, "--model", "perceptron", "--cv", 2, "--json").json["weights"]["up"]
    assert ((w[0] + w[1] * rows["a"] + w[2] * rows["b"] > 0) == (rows["y"] == "up")).all()


def test_xor_defeats_the_perceptron_aloud_but_not_the_network():
    rows = POINTS.with_columns(y=(A * B).sign(), train=np.arange(200) < 150)
    assert "were not separated" in fit(rows, "--split", "train", "--model", "perceptron").out
    result = fit(rows, "--split", "train", "--hidden", "16,8", "--json").json
    assert (result["model"], result["layers"]) == ("mlp", [2, 16, 8, 1])
    assert result["training"]["accuracy"] >= result["validation"]["accuracy"] >= 0.9
    assert np.sum(result["validation"]["confusion"], axis=1).tolist() == [
        (rows["y"][150:] == sign).sum() for sign in (-1, 1)
    ]


def test_any_other_target_is_regressed_repeatably():
    rows = POINTS.with_columns(y=1000 * A * B)
    done, again = (fit(rows, "--model", "mlp", "--cv", 2, "--json") for _ in range(2))
    assert '"y" holds numbers, so this is regression' in done.err
    assert done.json["validation"]["mse"] < 0.05 * done.json["validation"]["baseline_mse"]
    assert done.json == again.json


def test_a_perceptron_regresses_as_one_linear_unit():
    result = fit(assay().rename({"growth": "y"}), "--model", "perceptron", "--cv", 2, "--json").json
    assert result["weights"]["weight"] == pytest.approx(coefficients(assay()), abs=0.1)


def test_the_task_can_be_overridden():
    grades = POINTS.with_columns(y=(2 * A).round())
    result = fit(grades, "--task", "classification", "--cv", 2, "--json").json
    assert result["validation"]["classes"] == [-2, -1, 0, 1, 2]
    for flags in (("--task", "regression"), ("--model", "linear")):
        result = fit(POINTS.with_columns(y=A.sign()), *flags, "--json").json
        assert (result["model"], result["task"]) == ("linear", "regression")


def test_a_class_with_one_row_is_counted_as_missed():
    rows = POINTS[:12].with_columns(y=pl.Series(["a"] * 6 + ["b"] * 5 + ["c"]))
    confusion = fit(rows, "--model", "perceptron", "--cv", 3, "--json").json["validation"]["confusion"]
    assert (sum(confusion[2]), confusion[2][2]) == (1, 0)


def test_classes_and_probabilities_leave_gaps_too():
    fit(FLOWERS, "--cv", 2, "--save", "model")
    new = FLOWERS[[0, 1, 149]]
    new[1, 0] = None
    new.write_csv("new.csv")
    written = thalweg("predict", "model", "new.csv", "--probabilities").table
    assert (
        written["predicted_y"].to_list()
        == tw.load("model").predict(new).tolist()
        == ["setosa", None, "virginica"]
    )
    assert written["probability_setosa"].to_numpy() == pytest.approx([1, np.nan, 0], abs=0.1, nan_ok=True)
    assert "has no bands" in thalweg("predict", "model", "new.csv", "--interval", "prediction").error


def test_a_network_from_python_predicts():
    network = tw.Network([2, 3, 1], seed=0)
    tw.save(network, "model")
    POINTS.write_csv("new.csv")
    written = thalweg("predict", "model", "new.csv").table
    assert written["predicted"].to_numpy() == pytest.approx(network.predict(POINTS.to_numpy())[:, 0])


@pytest.mark.parametrize(
    ("y", "flags", "message"),
    [
        (A.sign(), "--model ridge --task classification", "ridge cannot classify"),
        (A.sign(), "--model perceptron --hidden 4", "--hidden is for --model mlp"),
        (A.sign(), "--hidden 4,0", "--hidden takes"),
        (A.sign(), "--task sort", "unknown --task"),
        (A, "--task classification", "200 different values in 200 rows"),
        (pl.lit("same"), "", "nothing to tell apart"),
        (pl.lit("word"), "--model mlp --task regression", "holds text"),
    ],
)
def test_bad_input_is_named(y, flags, message):
    assert message in fit(POINTS.with_columns(y=y), *flags.split()).error
