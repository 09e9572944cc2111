import csv
import io

import polars as pl
import pytest

import thalweg as tw
from thalweg.tables.writer import write_table

FRAME = pl.DataFrame({"name": ['a, "µ"', None], "x": [-0.1 - 0.2, 1e-300], "n": [-3, None]})


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.parquet"])
def test_a_written_table_reads_back_exactly(tmp_path, name):
    write_table(FRAME, tmp_path / name)
    assert tw.read_table(tmp_path / name).equals(FRAME)


def printed(frame, capsys):
    write_table(frame, None)
    return list(csv.reader(io.StringIO(capsys.readouterr().out, newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1", "-1e3+A1"])
@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_text_cannot_run_as_a_formula(capsys, text, kind):
    assert printed(pl.DataFrame({text: pl.Series([text], dtype=kind)}), capsys) == [[f"'{text}"]] * 2


def test_a_formula_cannot_hide_behind_another_separator(capsys):
    assert printed(pl.DataFrame({"a": ["x;=1+1"]}), capsys)[1] == ["x;'=1+1"]


def test_numbers_and_harmless_text_are_untouched(capsys):
    cells = ["-1.5", "+2", "-1e-3", "-", "a-b", "x=1", "1, -2"]
    assert printed(pl.DataFrame({"-5": cells}), capsys) == [[cell] for cell in ["-5", *cells]]


def test_guarded_headers_stay_distinct(capsys):
    assert printed(pl.DataFrame({"=a": [1], "'=a": [2]}), capsys)[0] == ["''=a", "'=a"]


@pytest.mark.parametrize("height", [0, 120_000])
def test_standard_output_has_one_header_and_every_row(capsys, height):
    assert printed(pl.DataFrame({"n": range(height)}), capsys) == [["n"], *([str(n)] for n in range(height))]


def test_a_failure_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(pl.exceptions.PolarsError):
        write_table(pl.DataFrame({"nested": [[1]]}), path)
    with pytest.raises(ValueError, match=r"must end in \.csv, \.tsv, \.parquet"):
        write_table(FRAME, tmp_path / "out.xlsx")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
