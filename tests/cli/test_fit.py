import os
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from assays import assay, coefficients, predicted
from in_process import thalweg

import thalweg as tw

ROWS = assay()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(rows, *flags):
    rows.write_csv("assay.csv")
    return thalweg("fit", "assay.csv", "--target", "growth", *flags)


def estimates(result):
    return [entry["estimate"] for entry in result["coefficients"]]


def marked(name, training="train", test="test"):
    return ROWS.with_columns(pl.Series(name, [training] * 40 + [test] * 20))


def test_the_prostate_table_of_the_book(command, shared_data):
    done = command("fit", shared_data / "prostate.tsv", "--target", "lpsa", "--split", "train")
    assert done.returncode == 0, done.stderr
    assert re.search(r"test mean squared error +0.521 +\(standard error 0.179\)", done.stdout)
    assert re.search(r"predicting the mean +1.057", done.stdout)
    assert re.search(r"^lcavol .* 5\.366 ", done.stdout, re.MULTILINE)
    assert done.stdout.endswith(f"mean squared error {29.42638 / 67:.3f}\n")
    assert 'identifier: "id"' in done.stderr


def test_the_ten_point_curve_of_the_book(shared_data):
    curve = ("fit", shared_data / "curvefit10.tsv", "--target", "t", "--json")
    chosen = thalweg(*curve, "--model", "polynomial").json
    assert estimates(chosen) == pytest.approx([0.313703, 7.985371, -25.426102, 17.374077], abs=1e-6)
    assert chosen["validation"]["folds"] == 10
    penalized = thalweg(*curve, "--degree", 9, "--alpha", 1, "--penalize-intercept").json
    assert estimates(penalized)[:3] == pytest.approx([0.4597, -0.3449, -0.3655], abs=1e-4)


def test_a_table_on_standard_input(command):
    done = command("fit", "-", "--target", "y", input="x;y\n0,5;2\n1,5;4\n2,5;6\n3,5;8\n")
    assert re.search(r"^intercept +1 .*\nx +2 ", done.stdout, re.MULTILINE), done.stderr


def test_an_output_that_is_only_ascii_still_gets_the_result(command):
    ROWS.rename({"dose": "µM"}).write_csv("assay.csv")
    done = command("fit", "assay.csv", "--target", "growth", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "\\xb5M" in done.stdout) == (0, True)


def test_spellings_of_one_level_are_joined_aloud():
    rows = ROWS.clone()
    for i, spelling in zip(
        (ROWS["strain"] == "wild").arg_true(), ["Wild", "wild.", "ｗｉｌｄ"], strict=False
    ):
        rows[i, "strain"] = spelling
    done = fit(rows, "--json")
    assert done.json == fit(ROWS, "--json").json
    assert '"Wild" as "wild"' in done.err
    assert len(fit(rows, "--text", "strain", "--json").json["levels"]["strain"]) == 6


def test_genotypes_keep_their_case():
    rows = ROWS.with_columns(pl.col("strain").replace({"mutant": "AA", "rescue": "Aa", "wild": "aa"}))
    assert estimates(fit(rows, "--json").json) == pytest.approx(coefficients(ROWS))


def test_text_becomes_a_category():
    done = fit(ROWS, "--json")
    names = [entry["name"] for entry in done.json["coefficients"]]
    assert names == ["intercept", "dose", "strain[rescue]", "strain[wild]", "heat"]
    assert estimates(done.json) == pytest.approx(coefficients(ROWS))
    assert '"strain" is a category: "rescue", "wild", against "mutant"' in done.err


@pytest.mark.parametrize(
    ("column", "training", "test"),
    [("set", "Train", "Test"), ("train", 1, 0), ("train", 1.0, 0.0), ("is_test", False, True)],
)
def test_a_split_column(column, training, test):
    result = fit(marked(column, training, test), "--split", column, "--json").json
    truth = ROWS["growth"].to_numpy()
    assert estimates(result) == pytest.approx(coefficients(ROWS[:40]))
    assert result["validation"]["mse"] == pytest.approx(
        np.mean((predicted(ROWS[:40], ROWS[40:]) - truth[40:]) ** 2)
    )
    assert result["validation"]["baseline_mse"] == pytest.approx(
        np.mean((truth[:40].mean() - truth[40:]) ** 2)
    )


def test_a_test_file_is_matched_by_name():
    ROWS[40:].select(reversed(ROWS.columns)).rename(str.upper).write_csv("test.tsv", separator="\t")
    from_file = fit(ROWS[:40], "--test", "test.tsv", "--json").json
    assert from_file == fit(marked("set"), "--split", "set", "--json").json


@pytest.mark.parametrize("flags", [("--model", "ridge"), ("--model", "polynomial", "--alpha", "auto")])
def test_nothing_is_learned_from_the_test_rows(flags):
    wild = pl.concat([marked("set")[:40], marked("set")[40:].with_columns(pl.col("dose", "growth") * 100)])
    usual, changed = (fit(rows, "--split", "set", "--json", *flags).json for rows in (marked("set"), wild))
    assert usual.pop("validation") != changed.pop("validation")
    assert usual == changed


def test_the_default_is_repeatable_and_shuffles_a_sorted_file():
    rows = ROWS.sort("strain")
    first, again, other = (fit(rows, "--cv", 3, "--json", *seed).json for seed in ((), (), ("--seed", 1)))
    assert first == again
    assert first["validation"]["mse"] != other["validation"]["mse"]
    assert first["validation"]["rows"] == 60
    assert first["validation"]["mse"] < 0.2


def test_the_chosen_penalty_can_be_passed_back():
    flag = re.search(r"--standardized-alpha \S+", fit(ROWS, "--model", "ridge").out)[0]
    again = fit(ROWS, "--model", "ridge", *flag.split(), "--json").json
    assert estimates(again) == pytest.approx(
        estimates(fit(ROWS, "--model", "ridge", "--json").json), rel=1e-12
    )


def test_no_intercept():
    result = fit(ROWS, "--features", "dose", "--no-intercept", "--json").json
    assert estimates(result) == pytest.approx(
        [ROWS["dose"].dot(ROWS["growth"]) / ROWS["dose"].dot(ROWS["dose"])]
    )


@pytest.mark.parametrize(
    "flags",
    [
        ("--features", "dose,heat"),
        ("--features", "DOSE, Heat"),
        ("--features", "dose", "--features", "heat"),
        ("--features", "dose", "heat"),
        ("--exclude", "strain"),
    ],
)
def test_ways_to_name_the_predictors(flags):
    assert fit(ROWS, *flags, "--json").json["features"] == ["dose", "heat"]


def test_names_are_never_patterns():
    ROWS.rename({"growth": "*", "strain": "^.*$"}).write_csv("assay.csv")
    assert estimates(thalweg("fit", "assay.csv", "--target", "*", "--json").json) == pytest.approx(
        coefficients(ROWS)
    )


def test_a_name_with_a_comma_is_taken_whole():
    assert fit(ROWS.rename({"dose": "dose, mg"}), "--features", "dose, mg", "--json").json["features"] == [
        "dose, mg"
    ]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("id", range(60), "identifier"),
        ("donor", [f"donor {i % 57}" for i in range(60)], "identifier"),
        ("remark", ["smudged", "5"] + [None] * 58, "mostly empty"),
    ],
)
def test_columns_that_predict_nothing_are_left_out_aloud(name, values, reason):
    done = fit(ROWS.with_columns(pl.Series(name, values)), "--json")
    assert estimates(done.json) == pytest.approx(coefficients(ROWS))
    assert f'{reason}: "{name}"' in done.err


def test_an_identifier_stays_if_asked_for_or_alone():
    numbered = ROWS.with_row_index("id")
    assert fit(numbered, "--features", "id,dose", "--json").json["features"] == ["id", "dose"]
    assert fit(numbered.select("id", "growth"), "--json").json["features"] == ["id"]


def test_incomplete_rows_are_counted_aloud():
    rows = ROWS.clone()
    rows[0, "dose"] = rows[1, "strain"] = rows[2, "growth"] = None
    done = fit(rows, "--json")
    assert "dropped 3 of 60 rows" in done.err
    assert estimates(done.json) == pytest.approx(coefficients(ROWS[3:]))


def test_a_stray_word_is_an_error_only_in_a_column_that_is_used():
    rows = ROWS.with_columns(pl.col("heat").cast(pl.String))
    rows[12, "heat"] = "3O.5"
    assert 'assay.csv, row 14, column "heat": "3O.5" is not a number' in fit(rows).error
    assert fit(rows, "--exclude", "heat").code == 0


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_the_smallest_tables_still_fit(count):
    done = fit(ROWS.select("dose", "growth")[:count], "--json")
    assert (done.json["model"], done.json["rows"]) == ("linear", count)
    assert (done.json["validation"] is None) == (count < 3) == ("too few rows" in done.err)


def test_a_fold_that_cannot_be_fitted_does_not_lose_the_fit():
    done = fit(pl.DataFrame({"strain": ["a", "a", "a", "b"], "growth": [1, 2, 3, 7]}), "--json")
    assert estimates(done.json) == pytest.approx([2, 5])
    assert done.json["validation"] is None
    assert "one fold could not be fitted" in done.err


def test_a_useless_model_is_called_that():
    noise = ROWS.with_columns(pl.col("growth").shuffle(0))
    assert "no better than predicting the mean" in fit(noise, "--degree", 6).out
    assert "no better" not in fit(ROWS).out


def test_the_saved_model_serves_python():
    assert fit(marked("set"), "--split", "set", "--save", "model").code == 0
    model = tw.load("model")
    assert model.predict(tw.read_table("assay.csv")) == pytest.approx(predicted(ROWS[:40], ROWS))
    assert model.estimator.coef_ == pytest.approx(coefficients(ROWS[:40])[1:])


def test_the_model_is_never_saved_over_the_table():
    Path("link").symlink_to("assay.csv")
    assert "would overwrite assay.csv" in fit(ROWS, "--save", "link").error
    assert pl.read_csv("assay.csv").equals(ROWS)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--features doze", 'did you mean "dose"'),
        ("--features dose,growth", "both --target and one of --features"),
        ("--exclude dose,strain,heat", "no column left"),
        ("--model rigde", "did you mean 'ridge'"),
        ("--model linear --degree 2", "--degree is for --model polynomial, not linear"),
        ("--degree 2 --no-intercept", "no model takes --degree and --no-intercept"),
        ("--degree two", "--degree takes a number or auto"),
        ("--degree 2.5", "degree must be a whole number"),
        ("--alpha -1", "alpha must be between 0"),
        ("--alpha nan", "alpha must be between 0"),
        ("--cv 61", "61 folds need"),
        ("--cv 3 --split strain", "only one of"),
        ("--split growth", "both --target and --split"),
        ("--split dose", 'row 2, column "dose"'),
        ("--test absent.csv", "absent.csv"),
        ("--save absent/model", "no folder absent"),
        ("--save .", "is a folder"),
        ("other.csv", "unexpected argument 'other.csv'"),
        ("--target strain --model linear", "needs a classifier"),
    ],
)
def test_bad_input_is_named(flags, message):
    assert message in fit(ROWS, *flags.split()).error


def test_a_split_needs_both_sides():
    assert "no test rows" in fit(marked("set", test="train"), "--split", "set").error
    assert "no training rows" in fit(marked("set", training="test"), "--split", "set").error


def test_many_more_columns_than_rows():
    X = np.random.default_rng(0).normal(size=(12, 1500))
    result = fit(pl.DataFrame(X).with_columns(growth=X[:, 0]), "--cv", 2, "--json").json
    assert estimates(result)[0] + X @ estimates(result)[1:] == pytest.approx(X[:, 0])


def test_other_units_and_training_rows_are_refused_as_new_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for unit in ("mg", "g"):
        (tmp_path / f"{unit}.csv").write_text(
            "dose,K,y\n" + "".join(f"{3 * k} {unit},{k or '1O'},{k * k}\n" for k in range(9))
        )
    command = ["fit", "mg.csv", "--target", "y", "--exclude", "k"]
    assert thalweg(*command, "--save", "model").code == 0
    assert thalweg("predict", "model", "mg.csv").code == 0
    for refused in (thalweg("predict", "model", "g.csv"), thalweg(*command, "--test", "g.csv")):
        assert 'in "g", but the model was fitted in "mg"' in refused.error
    assert "training rows themselves" in thalweg(*command, "--test", "mg.csv").error
