"""Encodings, archives, workbooks, Parquet, standard input and the limits."""

import datetime
import decimal
import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import thalweg as tw
from thalweg.tables import source

TEXT = "dose µM,größe\n1,2.5\n2,3.5\n"
COLUMNS = {"dose µM": [1, 2], "größe": [2.5, 3.5]}


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(corner=(0, 0), **sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(corner[0] + i, corner[1], row)
    return file.getvalue()


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings(read, encoding):
    assert read(TEXT.encode(encoding)) == COLUMNS


def test_a_named_encoding(read):
    assert read("量,y\n1,2\n".encode("shift_jis"), encoding="shift_jis") == {"量": [1], "y": [2]}
    with pytest.raises(ValueError, match="is not in utf-8"):
        read(TEXT.encode("cp1252"), encoding="utf-8")


def test_the_content_decides_the_format(read):
    assert read(gzip.compress(TEXT.encode())) == COLUMNS
    assert read(zipped(table=TEXT)) == COLUMNS
    assert read(parquet(pl.DataFrame(COLUMNS))) == COLUMNS
    assert read(workbook(data=[list(COLUMNS), [1, 2.5], [2, 3.5]])) == COLUMNS


def test_standard_input():
    code = "import thalweg as tw; print(tw.read_table('-').rows())"
    done = subprocess.run(
        [sys.executable, "-c", code], input=gzip.compress(TEXT.encode()), capture_output=True
    )
    assert done.stdout.strip() == b"[(1, 2.5), (2, 3.5)]"


def test_a_workbook_keeps_every_digit_even_among_text(read):
    values = [1.234567890123456e-12, 1 / 3, 1.234, 6.02e23]
    columns = read(workbook(data=[["x", "y"], *([value, value] for value in values), [1, "NA"], [2, "0.5"]]))
    assert columns == {"x": [*values, 1, 2], "y": [*values, None, 0.5]}


def test_a_decimal_comma_leaves_a_workbook_s_true_numbers_alone(read):
    content = workbook(data=[["x", "y", "z"], [1.234, 1.234, "1.234"], [2.345, "2,5", "2.345"]])
    assert read(content, decimal=",") == {"x": [1.234, 2.345], "y": [1.234, 2.5], "z": [1234, 2345]}


def test_a_workbook_s_dates_truths_and_codes_are_text(read):
    rows = [["day", "ok", "code", "y"], [datetime.date(2024, 5, 3), True, "007", 1]]
    assert read(workbook(data=rows)) == {"day": ["2024-05-03"], "ok": ["true"], "code": ["007"], "y": [1]}


def test_a_workbook_s_rows_are_numbered_as_on_screen(read):
    content = workbook((2, 1), data=[["Title"], [], ["x", "y"], [1, 2], [], [2, "1O"], [3, 4]])
    with pytest.raises(ValueError, match='row 8, column "y": "1O" is not a number'):
        read(content)


def test_choosing_a_sheet(read, opened):
    content = workbook(Empty=[], Notes=[["By Kim"]], Data=[["x"], [1], [2], [3]], More=[["y"], [4]])
    assert 'sheet "Data" (not "Empty", "Notes", "More")' in opened(content).assumptions
    assert read(content, sheet="more") == read(content, sheet=4) == read(content, sheet="4") == {"y": [4]}
    with pytest.raises(ValueError, match=r'no sheet "Dta"\. Its sheets are "Empty"'):
        read(content, sheet="Dta")


def test_parquet_keeps_its_types(read):
    frame = pl.DataFrame(
        {
            "code": ["12", "13"],
            "x": pl.Series([0.5, np.nan], dtype=pl.Float32),
            "price": [decimal.Decimal("1.25"), None],
            "day": [datetime.date(2024, 5, 3), None],
            "ok": [True, False],
            "list": [[1], None],
        }
    )
    assert list(read(parquet(frame)).values()) == [
        ["12", "13"],
        [0.5, None],
        [1.25, None],
        ["2024-05-03", None],
        ["true", "false"],
        ["[1]", None],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(TEXT.encode())[:-9], "cannot be unpacked"),
        (workbook(data=[["x"], [1]])[:-90], "cannot be unpacked"),
        (zipped(a="x", b="y"), "an archive of 2 files"),
        (zipped(**{"[Content_Types].xml": "<a/>"}), "cannot be read as a workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "cannot be read as a workbook"),
        (workbook(data=[]), "holds no table"),
        (parquet(pl.DataFrame(COLUMNS))[:-20], "cannot be read as Parquet"),
        (b"x,y\n1,2\n3,\0\n", "line 3 holds a NUL"),
        (np.random.default_rng(0).bytes(3000), "not a"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_names_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="there is no file"):
        tw.read_table(tmp_path / "*.csv")
    with pytest.raises(ValueError, match="is a folder"):
        tw.read_table(tmp_path)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(source.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit of 2 GiB"):
        tw.read_table(path)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped(table=data)], ids=["gzip", "zip"])
def test_an_archive_that_swells_is_refused(read, pack):
    with pytest.raises(ValueError, match="more than 200 times its size"):
        read(pack(b"0\n" * 35_000_000))


def test_a_shape_past_the_limits_is_refused(read):
    with pytest.raises(ValueError, match="limit of 100,000"):
        read("1," * 100_001)
    with pytest.raises(ValueError, match="limit of 250,000,000 cells"):
        read("a," * 999 + "a\n" + "1," * 999 + "1" + "\n" * 300_000)
    with pytest.raises(ValueError, match="limit of 16 MiB"):
        read("a" * 17_000_000)
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", 1)
    with pytest.raises(ValueError, match="1,048,576 rows of 16,384"):
        read(file.getvalue())


def test_reference_tables_agree_with_numpy(shared_data):
    genes = tw.read_table(shared_data / "nci60.csv.gz")
    expected = np.loadtxt(shared_data / "nci60.csv.gz", delimiter=",", skiprows=1, usecols=range(1, 65))
    assert genes.columns[:5] == ["gene", "CNS_1", "CNS_2", "CNS_3", "RENAL_1"]
    np.testing.assert_array_equal(genes.drop("gene").to_numpy(), expected)


@pytest.fixture(scope="module")
def large():
    """Large enough to be mapped into memory."""
    rng = np.random.default_rng(0)
    labels = rng.choice(["on", "off"], 250_000)
    return pl.DataFrame({"x": rng.random(250_000), "µ": labels, "y": rng.random(250_000)})


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.write_csv(include_bom=True),
        lambda frame: frame.write_csv(separator=";", decimal_comma=True).encode("cp1252"),
        lambda frame: frame.write_csv().replace(",", "  "),
        lambda frame: frame.write_csv().replace("\n", "\r"),
        lambda frame: "sep=,\n" + frame.write_csv().replace("off", " off "),
        lambda frame: frame.write_csv() + "# the end\n",
        lambda frame: gzip.compress(frame.write_csv().encode(), 1),
        lambda frame: parquet(frame.with_columns(z=pl.col("x") / 3)),
    ],
)
def test_a_large_file(saved, large, save):
    assert tw.read_table(saved(save(large), "[a]*.csv")).select(large.columns).equals(large)


def test_a_short_row_in_a_large_file(saved, large):
    with pytest.raises(ValueError, match="row 250002 has 2 cells"):
        tw.read_table(saved(large.write_csv() + "0.5,on\n"))
