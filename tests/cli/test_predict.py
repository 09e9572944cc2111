from pathlib import Path

import numpy as np
import polars as pl
import pytest
from assays import assay, design, predicted
from in_process import thalweg
from scipy import stats

import thalweg as tw

ROWS, NEW = assay(), assay(6, seed=1)
NUMBERS = ["dose", "heat"]


@pytest.fixture(autouse=True)
def with_saved_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.write_csv("assay.csv")
    assert thalweg("fit", "assay.csv", "--target", "growth", "--cv", 2, "--save", "model").code == 0


def predict(rows, *flags):
    rows.write_csv("new.csv")
    return thalweg("predict", "model", "new.csv", *flags)


def test_columns_are_matched_by_name_and_copied():
    rows = NEW.select(reversed(NEW.columns)).rename(str.upper).with_row_index("id")
    written = predict(rows).table
    assert written.drop("predicted_growth").equals(rows)
    assert written["predicted_growth"].to_numpy() == pytest.approx(predicted(ROWS, NEW))


def test_rows_that_cannot_be_predicted_keep_their_place():
    rows = NEW.clone()
    rows[0, "growth"] = rows[1, "dose"] = rows[2, "strain"] = None
    rows[4, "strain"] = "novel"
    done = predict(rows)
    expected = np.where([1, 0, 0, 1, 0, 1], predicted(ROWS, NEW), np.nan)
    assert done.table["predicted_growth"].to_numpy() == pytest.approx(expected, nan_ok=True)
    assert done.out.splitlines()[2].endswith(",")
    assert 'no prediction for 2 rows with missing values in "dose", "strain"' in done.err
    assert 'no prediction for 1 row where "strain" is "novel"' in done.err


def test_no_prediction_at_all_is_not_a_success():
    done = predict(NEW.with_columns(strain=pl.lit("novel")), "--interval", "confidence")
    assert (done.code, len(done.out.splitlines())) == (1, 7)


@pytest.mark.parametrize(("interval", "own_noise"), [("confidence", 0), ("prediction", 1)])
def test_bands_follow_the_textbook_formula(interval, own_noise):
    X, at = design(ROWS), design(NEW)
    variance = np.sum((predicted(ROWS, ROWS) - ROWS["growth"].to_numpy()) ** 2) / 55
    half = stats.t.ppf(0.95, 55) * np.sqrt(
        variance * (np.diag(at @ np.linalg.inv(X.T @ X) @ at.T) + own_noise)
    )
    result = predict(NEW, "--interval", interval, "--level", 0.9, "--json").json
    assert result["lower"] == pytest.approx(predicted(ROWS, NEW) - half)
    assert result["upper"] == pytest.approx(predicted(ROWS, NEW) + half)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet"])
def test_writing_a_file(name):
    assert predict(NEW, "-o", name).out == ""
    assert tw.read_table(name).equals(predict(NEW).table)


def test_text_cannot_run_as_a_formula_and_codes_keep_their_zeros():
    lines = predict(NEW[:1].select(pl.lit("=1+1").alias("@note"), pl.lit("007").alias("code"), pl.all())).out
    assert [line.split(",")[:2] for line in lines.splitlines()] == [["'@note", "code"], ["'=1+1", "007"]]


def test_earlier_predictions_are_not_overwritten():
    written = predict(NEW.with_columns(predicted_growth=0)).table
    assert written["predicted_growth"].to_list() == [0] * 6
    assert written["predicted_growth_new"].to_numpy() == pytest.approx(predicted(ROWS, NEW))


def test_numbers_read_as_a_category_stay_one():
    Path("batches.csv").write_text("batch,y\n1,10\n1,12\n2,30\n2,32\n10,20\n10,22\n")
    thalweg("fit", "batches.csv", "--target", "y", "--text", "batch", "--save", "model")
    assert predict(pl.DataFrame({"batch": [10, 2]}), "--json").json == {
        "predicted_y": pytest.approx([21, 31])
    }


def test_columns_under_other_names():
    written = predict(NEW.rename({"dose": "mg", "heat": "dose"}), "--features", "mg,strain,dose").table
    assert written["predicted_growth"].to_numpy() == pytest.approx(predicted(ROWS, NEW))


def test_a_model_from_python_with_named_columns():
    model = tw.PolynomialRegression(2).fit(ROWS[NUMBERS], ROWS["growth"])
    tw.save(model, "model")
    assert predict(NEW, "--json").json == {"predicted": pytest.approx(model.predict(NEW[NUMBERS]))}


def test_a_model_from_python_with_unnamed_columns_and_two_targets():
    model = tw.LinearRegression().fit(ROWS[NUMBERS].to_numpy(), ROWS["growth", "dose"].to_numpy())
    tw.save(model, "model")
    expected = pytest.approx(model.predict(NEW[NUMBERS].to_numpy()))
    for done in (predict(NEW[NUMBERS].with_row_index("id")), predict(NEW, "--features", "dose,heat")):
        assert done.table["predicted_1", "predicted_2"].to_numpy() == expected
    assert "takes 2 unnamed columns, and new.csv has 4" in predict(NEW).error


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--interval wide", "unknown interval 'wide'"),
        ("--interval prediction --level 95", "level must be between 0 and 1"),
        ("--level 0.9", "give --interval too"),
        ("--probabilities", "LinearRegression gives none"),
        ("--features dose", "must name 3 different columns"),
        ("-o new.csv", "would overwrite new.csv"),
        ("-o out.docx", "must end in"),
        ("-o out.csv --json", "not both"),
    ],
)
def test_bad_flags_are_named(flags, message):
    assert message in predict(NEW, *flags.split()).error


def test_bad_tables_are_named():
    assert 'new.csv lacks "dose", "heat"' in predict(NEW.drop(NUMBERS)).error
    assert 'row 2, column "heat": "warm"' in predict(NEW.with_columns(heat=pl.lit("warm"))).error


def test_bad_models_are_named():
    assert "assay.csv is not a thalweg model file" in thalweg("predict", "assay.csv", "model").error
    Path("model").write_bytes(Path("model").read_bytes()[:-30])
    assert "model is damaged" in predict(NEW).error
