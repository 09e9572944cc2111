"""What the commands ask of a table."""

import subprocess
import sys

import numpy as np
import pytest

from thalweg.cli.table_options import open_announced
from thalweg.tables.reader import open_table


def test_one_line_says_what_was_assumed(saved, capsys):
    open_announced(saved("Assay\n\nwell;dose µM\nA1;0,5\nA2;1,5\n".encode("cp1252")))
    assert capsys.readouterr() == (
        "",
        "thalweg: t.csv: 2 rows, 2 columns; semicolon-separated; Windows-1252; header in row 3; "
        '1 row above the table skipped; decimal commas; text in "well"\n',
    )


def test_the_options_import_nothing_heavy():
    code = "import sys, thalweg.cli.table_options; sys.exit(bool({'polars', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_column_is_found_by_any_clear_spelling(opened):
    table = opened("Body Mass,µM,x,X,rep,rep\n1,2,3,4,5,6\n")
    assert [table.column(name) for name in (" body_mass", "μm", "x", "X", "REP_2")] == [
        "Body Mass",
        "µM",
        "x",
        "X",
        "rep_2",
    ]
    assert table.headers[-2:] == ["rep", "rep"]
    assert table.has("BODY MASS") and not table.has("mass")
    with pytest.raises(ValueError, match='"rep" could be any of "rep_1", "rep_2"'):
        table.column("rep")
    with pytest.raises(ValueError, match='no column "bodymas"; did you mean "Body Mass"'):
        table.column("bodymas")


def test_a_stray_word_is_fatal_only_where_it_is_used(opened):
    table = opened("Title\n\nx,y\n1,2\n\n2,oops\n3,4\n")
    assert table.numbers(["X"]).tolist() == [[1], [2], [3]]
    assert 'unreadable numbers in "y"' in table.assumptions
    for use in (lambda: table.column("y"), lambda: table.numbers(["y"]), lambda: table.complete_rows(["y"])):
        with pytest.raises(ValueError, match='row 6, column "y": "oops" is not a number'):
            use()


def test_numbers(opened):
    table = opened("x,code,word,far\n1,007,NA,1\nNA,010,b,inf\n")
    np.testing.assert_array_equal(table.numbers(["x", "code", "x"]), [[1, 7, 1], [np.nan, 10, np.nan]])
    assert table.numbers([]).shape == (2, 0)
    with pytest.raises(ValueError, match='row 3, column "word": "b" is not a number'):
        table.numbers(["word"])
    with pytest.raises(ValueError, match='row 3, column "far": the value is infinite'):
        table.numbers(["x", "far"])


def test_incomplete_rows_are_counted(opened):
    table = opened("x,y,z\n1,,1\n2,5,2\n\nNA,6,3\n")
    mask, sentence = table.complete_rows(["x", "y", "z"])
    assert mask.tolist() == [False, True, False]
    assert sentence == 't.csv: dropped 2 of 3 rows with missing values in "x", "y" (rows 2, 5)'
    mask, sentence = table.complete_rows(["z"])
    assert mask.all() and not sentence


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        *((name, "1 2 3 4", True) for name in ("id", "ID", "SampleID", "patient_id", "Row", "No.", "")),
        *((name, "1 2 3 4", False) for name in ("x", "year", "dose", "n", "time", "acid", "lipid", "day")),
        *((name, "1 2 3 4", True) for name in ("...1", "Sample #", "ID#", "Sr. No.", "id_patient", "Run")),
        ("S/N", "14 7 23 5", False),
        ("subject", "104 17 230 55", True),
        ("subject", "1 1 2 2", False),
        ("NO", "14 7 23 5", False),
        ("ID", "1.5 2.25 3.5 4.5", False),
        ("well", "A1 A2 B1 B2", True),
        ("state", "on off on off", False),
        ("strain_id", "wt ko wt ko", False),
    ],
)
def test_identifiers(opened, header, cells, expected):
    table = opened(f"{header},y\n" + "".join(f"{cell},0.5\n" for cell in cells.split()))
    assert table.identifier_columns() == table.frame.columns[:1] * expected


def test_the_reference_tables_identifiers(shared_data):
    assert open_table(shared_data / "prostate.tsv").identifier_columns() == ["id"]
    assert open_table(shared_data / "lj_minima.tsv").identifier_columns() == []


def test_a_copy_keeps_codes_and_text_as_written(opened):
    table = opened("code;month;land;x\n" + "120;11;DE;0,5\n" * 500 + "007;08;NA;1,5\n")
    assert table.as_written().row(-1) == ("007", "08", "NA", 1.5)
