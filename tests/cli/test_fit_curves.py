import numpy as np
import polars as pl
import pytest
from in_process import thalweg
from screens import dose_response, simulate

import thalweg as tw

DOSES, RESPONSES, _, _ = simulate(6, seed=7, shares=(1, 0, 0))
NAMES = ["007", "=cmd", "b", "c", "d", "e"]


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    long = pl.DataFrame(
        {"compound": np.repeat(NAMES, 24), "Conc": np.tile(DOSES, 6), "effect": RESPONSES.ravel()}
    )
    long.sample(fraction=1, shuffle=True, seed=0).write_csv("long.csv")
    long.head(24).drop("compound").write_csv("one.csv")
    rows = [
        ["compound", *map(repr, DOSES.tolist())],
        *([name, *map(repr, y.tolist())] for name, y in zip(NAMES, RESPONSES, strict=True)),
    ]
    (tmp_path / "plate.csv").write_text("\n".join(map(",".join, rows)))
    (tmp_path / "german.csv").write_text("Platte 7\n" + "\n".join(map(";".join, rows)).replace(".", ","))


@pytest.mark.parametrize(
    "model", [["michaelis-menten", "--x", "conc"], ["Vm*conc/(K+conc)"], ["Vm*x/(K+x)", "--x", "CONC"]]
)
def test_the_published_kinetics(shared_data, model):
    done = thalweg(
        "fit",
        shared_data / "curves" / "puromycin.csv",
        "--target",
        "rate",
        "--by",
        "state",
        "--model",
        *model,
    )
    assert done.table.row(0)[0] == "treated"
    assert done.table.row(0)[1:5] == pytest.approx((212.68374, 0.06412128, 6.947, 0.008281), rel=1e-4)
    assert done.table["verdict"].to_list() == ["ok", "ok"]


def test_one_curve_prints_saves_and_predicts():
    fit = tw.fit_curve("dose-response", DOSES, RESPONSES[0])
    command = ["fit", "one.csv", "--target", "effect", "--model", "dose-response"]
    assert thalweg(*command, "--save", "model").out == f"{fit}\n"
    answer = thalweg(*command, "--json", "--profile").json
    assert answer["params"] == fit.params
    assert answer["coefficients"][2]["lower"] == fit.intervals(method="profile")["ec50"][0]
    predicted = thalweg("predict", "model", "one.csv", "--interval", "prediction").table
    np.testing.assert_allclose(
        predicted["predicted_effect", "lower", "upper"].to_numpy().T, fit.predict(DOSES, "prediction")
    )


@pytest.mark.parametrize(
    "source",
    [
        ["long.csv", "--target", "effect", "--by", "compound"],
        ["plate.csv"],
        ["german.csv", "--by", "Compound"],
    ],
)
def test_long_and_wide_tables_give_one_row_for_each_curve(source):
    rows = {
        row["compound"]: row
        for row in thalweg("fit", *source, "--model", "dose-response", "--json").json["curves"]
    }
    expected = tw.fit_curves("dose-response", DOSES, RESPONSES).table
    for column in ("ec50", "hill_stderr"):
        np.testing.assert_allclose([rows[name][column] for name in NAMES], expected[column], rtol=1e-6)


def test_groups_may_differ_and_be_too_small():
    table = pl.read_csv("long.csv")
    table = table.filter((pl.col("compound") != "b") | (pl.col("Conc") > 2e-5))
    table = table.with_columns(Conc=pl.when(compound="c").then(2 * pl.col("Conc")).otherwise("Conc"))
    table.write_csv("long.csv")
    command = ["fit", "long.csv", "--target", "effect", "--by", "compound", "--model", "dose-response"]
    assert thalweg(*command, "-o", "fits.csv", "--save", "model").code == 0
    rows = {row["compound"]: row for row in pl.read_csv("fits.csv").to_dicts()}
    assert (rows["b"]["verdict"], rows["b"]["ec50"], rows["'=cmd"]["verdict"]) == ("failed", None, "ok")
    assert rows["c"]["ec50"] == pytest.approx(
        2 * tw.fit_curve("dose-response", DOSES, RESPONSES[3]).params["ec50"], rel=1e-6
    )

    pl.DataFrame({"conc": 1e-7, "compound": ["C", "007", "new"]}).write_csv("new.csv")
    expected = [
        dose_response(1e-7, *(rows[name][key] for key in ("bottom", "top", "ec50", "hill")))
        for name in ("c", "007")
    ]
    assert thalweg("predict", "model", "new.csv", "--json").json["predicted_effect"] == [
        *map(pytest.approx, expected),
        None,
    ]

    shared = thalweg(*command, "--shared", "top", "--fixed", "bottom=0").table.drop_nulls("top")
    assert (shared["top"].n_unique(), shared["bottom"].unique().to_list(), shared.height) == (1, [0], 5)


def test_parameters_are_listed_and_a_near_miss_is_pointed_out():
    done = thalweg("fit", "one.csv", "--target", "effect", "--model", "a*conc/(k+Conk)")
    assert "parameters: a, k, Conk" in done.err
    assert 'did you mean the column "Conc"' in done.err
    assert done.code == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target effect --model a*dose/(k+dose)", "does not use any column"),
        ("--target effect --model dose-respons", "did you mean 'dose-response'"),
        ("--target effect --model power --cv 5", "--cv does not apply"),
        ("--target effect --model power --shared exponent", "add --by"),
        ("--target effect --model power --fixed exponant=1", "did you mean 'exponent'"),
        ("--target effect --by Conc", "--by is for a curve"),
        ("--model power", "give --target"),
        ("", "give --target"),
    ],
)
def test_bad_input(flags, message):
    assert message in thalweg("fit", "one.csv", *flags.split()).error


@pytest.mark.parametrize(
    ("headers", "message"), [("1 nM;10 nM;1 uM", "different units"), ("10;100;1,000", "two ways")]
)
def test_headers_that_could_be_misread_are_refused(tmp_path, headers, message):
    (tmp_path / "odd.csv").write_text(f"name;{headers}\na;1;2;3\nb;2;3;5\n")
    assert message in thalweg("fit", "odd.csv", "--model", "power").error


def test_a_plate_needs_no_word_among_its_headers(tmp_path):
    (tmp_path / "bare.csv").write_text("1,2,4,8,16\n3,6,12,24,48\n1,4,16,64,256\n")
    assert thalweg("fit", "bare.csv", "--model", "power").table["exponent"].to_list() == pytest.approx([1, 2])


def test_wide_digits_and_a_row_of_totals_do_not_change_a_plate(tmp_path):
    plate = "drug,０．５,1,2,4\na,1.5,3,6,12\nb,0.25,1,4,16\nc,1,2,4,8\nTotal,2.75,6,14,36\n"
    (tmp_path / "typed.csv").write_text(plate, encoding="utf-8")
    table = thalweg("fit", "typed.csv", "--model", "power").table
    assert table["drug", "points"].rows() == [("a", 4), ("b", 4), ("c", 4)]
