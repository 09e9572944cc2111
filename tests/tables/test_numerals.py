"""The values in a column."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st


def column(*cells, separator="\t"):
    return f"x{separator}y\n" + "".join(f"{i}{separator}{cell}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e3", "+2", ".5", "-3."], [1000, 2, 0.5, -3]),
        (["−1.5", "(2.5)", "3.5-", " 4 "], [-1.5, -2.5, -3.5, 4]),
        (["1.5D+02", "１２"], [150, 12]),
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1,234,567", "12,34,567"], [1234567, 1234567]),
        (["1 234,5", "2\u00a0000", "1'000"], [1234.5, 2000, 1000]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["5 mg", "7.5 mg"], [5, 7.5]),
        (["12%", "7%"], [12, 7]),
        (["$1,200.50", "$3"], [1200.5, 3]),
        (["1", "NA", "n/a", "#N/A", "NaN", "", "-", ".", "None", "NULL"], [1] + [None] * 9),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["01", "12"], [1, 12]),
        (["007", "120"], ["007", "120"]),
        (["Na", "None", "-", "NA"], ["Na", "None", "-", None]),
        (["05.01.2024", "15.02.2024"], ["05.01.2024", "15.02.2024"]),
        (["<18", ">65", "<18"], ["<18", ">65", "<18"]),
        (["0", "5mg", "7.5 mg"], [0, 5, 7.5]),
        (["0h", "24h", "48h"], [0, 24, 48]),
        (["-$10", "$5", "($20)"], [-10, 5, -20]),
        (["1A", "2A", "3A"], ["1A", "2A", "3A"]),
        (["30 May", "31 May", "1 June"], ["30 May", "31 May", "1 June"]),
        (["placebo", "5 mg", "9 mg"] * 2, ["placebo", "5 mg", "9 mg"] * 2),
        (["100", "95.123", "87.456"], [100, 95.123, 87.456]),
        (["low", "high", "mid", "0"], ["low", "high", "mid", "0"]),
        (["cafe\u0301", "a\u00a0b "], ["café", "a b"]),
    ],
)
def test_values(read, cells, expected):
    assert read(column(*cells))["y"] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (column("1", "1O", "3"), 't.csv, row 3, column "y": "1O" is not a number'),
        (column("1", "#DIV/0!"), '"#DIV/0!" is not a number'),
        (column("0.5", "<0.1", "<0.1", "<0.1"), '"<0.1" is not a number'),
        (column("0.5", "0.7", "ND", "ND", "ND"), '"ND" is not a number'),
        (column("5", "7 mg", "6"), '"7 mg" is not a number'),
        (column("1,234", "5"), '"1,234" could be 1.234 or 1234'),
        (column("1.233", "1,234", "0.5"), '"1,234" could be 1.234 or 1234'),
        (column("1.234", "5", separator=";"), '"1.234" could be 1.234 or 1234'),
        ("x\ty\n0,5\t1.234\n1,5\t7\n", '"1.234" could be 1.234 or 1234'),
        (column("1.5", "2,5", "3.5"), '"2,5" is not a number where the decimal mark is a point'),
        (column("1", "\x1b[31m", "2"), r'"\\x1b\[31m" is not a number'),
    ],
)
def test_doubt_is_an_error(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_the_decimal_mark_is_settled_by_an_option_another_column_or_semicolons(read):
    assert read(column("1,234", "5"), decimal=".")["y"] == [1234, 5]
    assert read(column("1,234", "5"), decimal=",")["y"] == [1.234, 5]
    assert read(column("1.234", "5"), decimal=",")["y"] == [1234, 5]
    assert read("x\ty\n0,5\t1,234\n")["y"] == [1.234]
    assert read("x;y\n0.5;1.234\n")["y"] == [1.234]
    assert read(column("1,234", "5", separator=";"))["y"] == [1.234, 5]


@pytest.mark.parametrize(
    ("late", "value"), [("2.5", 2.5), ("NA", None), ("n/a", None), ("", None), ("7 ", 7)]
)
def test_a_change_far_down_is_read(read, late, value):
    assert read(column(*["1"] * 2000, late))["y"] == [1] * 2000 + [value]


@pytest.mark.parametrize(("early", "late"), [("1", "oops"), ("0,5", "1.234"), ("0.5", "1,234"), ("", "1\t2")])
def test_a_fault_far_down_is_found(read, early, late):
    with pytest.raises(ValueError, match="row 2002"):
        read(column(*[early] * 2000, late))


def test_further_missing_values_and_forced_text(read):
    assert read(column("1.5", "ND", "-999.0"), missing=["ND", -999])["y"] == [1.5, None, None]
    assert read(column("1", "-999"), missing="-999")["y"] == [1, None]
    assert read(column("1.10", "1.20"), text=["Y"])["y"] == ["1.10", "1.20"]
    assert read(column("1", "2", "X"), text="y")["y"] == ["1", "2", "X"]


FLOATS = st.floats(allow_nan=False, allow_infinity=False)
LABELS = st.text("abé ,;\t\"'\n#", max_size=6).map(lambda text: f"k{text}z")


@given(
    rows=st.lists(st.tuples(FLOATS, st.integers(-(2**62), 2**62), LABELS), min_size=1, max_size=12),
    form=st.sampled_from([",.", "\t.", ";,", "|."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "A title\n\n"]),
)
def test_what_the_csv_module_writes_is_read_exactly(read, rows, form, encoding, title):
    text = io.StringIO()
    written = [(repr(x).replace(".", form[1]), n, label) for x, n, label in rows]
    csv.writer(text, delimiter=form[0]).writerows([("x", "n", "label"), *written])
    columns = read((title + text.getvalue()).encode(encoding))
    assert list(columns) == ["x", "n", "label"]
    assert list(zip(*columns.values(), strict=True)) == rows


@given(st.text('01.,;\t "\n\r#-aNA', max_size=40))
def test_any_text_gives_a_table_or_a_message(opened, content):
    try:
        table = opened(content)
    except ValueError as error:
        assert str(error).startswith("t.csv")
    else:
        assert table.as_written().shape == table.frame.shape


@pytest.mark.parametrize("odd", ["2 g", "lost", "0.5"])
def test_a_cell_without_the_unit_of_its_column_is_an_error(read, odd):
    with pytest.raises(ValueError, match=f'row 3, column "y": "{odd}" is not a number of "mg"'):
        read(f"x,y\n1,5 mg\n2,{odd}\n3,7 mg\n")


@pytest.mark.parametrize(("separator", "mark", "other"), ["\t.,", ";,."])
def test_thousands_beside_hundreds_are_not_taken_for_decimals(read, separator, mark, other):
    content = "x|y\n1|1_234\n2|980\n3|12_500\n".replace("|", separator).replace("_", mark)
    with pytest.raises(ValueError, match=r"row 2.* could be 1\.234 or 1234"):
        read(content)
    assert read(content, decimal=other)["y"] == [1234, 980, 12500]
    assert read(content + f"0{mark}5{separator}1\n")["y"] == [1.234, 980, 12.5, 1]


@pytest.mark.parametrize("last", ["4", "-"])
def test_a_point_between_commas_is_a_decimal_one(read, last):
    assert read(f"x,y\n1,1.234\n2,250\n{last},3.456\n")["y"] == [1.234, 250, 3.456]
