"""Separators, headers, and the rows that are not data."""

import pytest

CLEAN = {"dose": [0.5, 1.25, 2.0], "rate": [10, 22, 31], "state": ["on", "off", "on"]}
HEADER, BODY = "dose,rate,state\n", "0.5,10,on\n1.25,22,off\n2,31,on\n"
CSV = HEADER + BODY
SPELLINGS = {
    "plain": CSV,
    "tabs": CSV.replace(",", "\t"),
    "pipes": CSV.replace(",", "|"),
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CSV.replace(",", "\t").replace(".", ","),
    "spaces and decimal commas": CSV.replace(",", " ").replace(".", ","),
    "quoted decimal commas": HEADER + '"0,5",10,on\n"1,25",22,off\n2,31,on\n',
    "spaces": CSV.replace(",", " "),
    "aligned": "  dose  rate state\n  0.5     10 on \n  1.25    22 off\n  2       31 on\n",
    "aligned with tabs": "dose\trate\tstate\n0.5\t\t10\ton\n1.25\t22\toff\n2\t\t\t31\ton\n",
    "quoted and spaced": '"dose"  "rate" "state"\n0.5 10  "on"\n1.25 22 "off"\n2 31 "on"\n',
    "space after comma": '"dose", "rate", "state"\n0.5, 10, "on"\n1.25, 22, "off"\n2, 31, "on" \n',
    "all quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in CSV.split()),
    "Windows": CSV.replace("\n", "\r\n"),
    "doubled Windows": CSV.replace("\n", "\r\r\n"),
    "old Mac": CSV.replace("\n", "\r"),
    "declared separator": "sep=;\n" + CSV.replace(",", ";"),
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing separators in the data": HEADER + BODY.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CSV.split()),
    "title": "Assay 4\n\n" + CSV,
    "title with no gap": "Assay 4\n" + CSV,
    "padded title": "Assay 4,,\n,,\n" + CSV,
    "title with commas": "Assay 4, plate 2, May, 2024\n" + CSV,
    "title above spaces": "Results of assay four\n" + CSV.replace(",", " "),
    "numbered title above spaces": "Assay 4\n" + CSV.replace(",", " "),
    "settings": "Operator,Kim\nTemperature,25\nRuns,3\n\n" + CSV,
    "group row": "input,output,\n" + CSV,
    "comments": "# made today, by hand\n" + CSV.replace("1.25", "# a pause\n1.25") + "# end\n",
    "commented header": "# " + CSV,
    "commented header above spaces": "# " + CSV.replace(",", " "),
    "units": HEADER + "mM,nmol/min,\n" + BODY,
    "bracketed units": HEADER + "[mM],[-],[-]\n" + BODY,
    "blank rows": "\n" + CSV.replace("\n", "\n\n"),
    "empty cells only": CSV.replace("2,31", ",,\n  \n2,31"),
    "ruled lines": HEADER + "---,---,---\n" + BODY + "------\n",
    "total": CSV + "Total,63,\n",
    "mean": CSV + "\n1.25,21,Mean\n",
    "statistics": CSV + "\n3,3,N\n1.25,21,Mean (n=3)\n0.75,10.5,Std. Dev.\n0.5,10,Min\n2,31,Max\n",
    "sums with no label": CSV + ",63,\n",
    "Markdown": "| dose | rate | state |\n|---|---:|---|\n"
    + "".join(f"| {line.replace(',', ' | ')} |\n" for line in BODY.split()),
    "footnote": CSV + "\nMeasured twice.\nSee the notebook.\n",
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_clean_table(read, content):
    assert read(content) == CLEAN


@pytest.mark.parametrize(
    "above", ["", "Title\n", "Title\n\n", "Title,\n", "By,Kim\nCount,5\n\n", "Count,5\n\n", "a, b, c\n"]
)
@pytest.mark.parametrize("names", [["a", "b", "c"], [1, 2, 4]])
def test_two_columns_are_found_below_any_preamble(read, above, names):
    body = "".join(f"{name},{i}.5\n" for i, name in enumerate(names))
    assert read(f"{above}x,y\n{body}") == {"x": names, "y": [0.5, 1.5, 2.5]}


@pytest.mark.parametrize(
    ("content", "names", "height"),
    [
        ("1.5,2\n2.5,4\n3.5,7\n", ["column_1", "column_2"], 3),
        ("0,1\n1,2\n2,5\n", ["column_1", "column_2"], 3),
        ("0,1\n0.1,1.1\n0.2,1.22\n0.3,1.35\n", ["column_1", "column_2"], 4),
        ("0,1\n0.5,0.7\n0.6,0.2\n0.9,0.4\n", ["0", "1"], 3),
        ("wt,1,2,4,7,9\nko,1,3,4,6,8\nhet,2,3,5,7,9\n", [f"column_{j}" for j in range(1, 7)], 3),
        ("town,2019,2020\nAyr,1500,2500\nEly,3500,1400\n", ["town", "2019", "2020"], 2),
        ("Growth, run A\n\ndays,count\n1,2\n3,4\n", ["days", "count"], 2),
        ("# of cells,y\n1,2\n3,4\n", ["# of cells", "y"], 2),
        ("name,y\nAnn,1\nBob,3\nMax,2\n", ["name", "y"], 3),
        ("x,y\n1,0\n2,1\n3,0\n,1\n", ["x", "y"], 4),
        ("1 2 3\n4 5 6\n7 8 9\n", ["column_1", "column_2", "column_3"], 3),
        ("1,NA\n2,4\n3,7\n", ["column_1", "column_2"], 3),
        (",5\n2,4\n3,7\n", ["column_1", "column_2"], 3),
        ("1\n2\n3\n", ["column_1"], 3),
        ("1,2\n", ["column_1", "column_2"], 1),
        ("Title\n\n1.5,2\n2.5,4\n", ["column_1", "column_2"], 2),
        ("ann,1.5,2.5\nbob,1.7,2.1\ncy,1.1,2.9\n", ["column_1", "column_2", "column_3"], 3),
        ("A1,1,200\nA2,55,3\nA3,56,4\n", ["column_1", "column_2", "column_3"], 3),
        ("compound,0.1,1,10\nA,5,40,90\nB,3,20,70\n", ["compound", "0.1", "1", "10"], 2),
        (",1,2,3\nA,5,4,9\nB,3,2,7\n", ["column_1", "1", "2", "3"], 2),
        ("minutes,1,2\n0,5,4\n5,3,2\n", ["minutes", "1", "2"], 2),
        ("town,2019,2020\nAyr,5,4\nEly,3,2\n", ["town", "2019", "2020"], 2),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.9,0.4\n", ["0", "1", "2"], 2),
        ("400,410,420,430,440\n.5,.1,.7,.2,.3\n.2,.9,.4,.1,.1\n", ["400", "410", "420", "430", "440"], 2),
        ('"x" "y"\n"1" 0.5 3\n"2" 0.7 4\n', ["row", "x", "y"], 2),
        ('"x"\n"1" 0.5\n"2" 0.7\n', ["row", "x"], 2),
        ("x\ty\ng1\t0.5\t3\ng2\t0.7\t4\n", ["row", "x", "y"], 2),
        ("1\t2\ng1\t0.5\t3\ng2\t0.7\t4\n", ["row", "1", "2"], 2),
        ('"","x"\n"1",0.5\n"2",0.7\n', ["column_1", "x"], 2),
        ("#,x\n1,0.5\n2,0.7\n", ["#", "x"], 2),
        ("x^2,y\n1,2\n3,4\n", ["x^2", "y"], 2),
        ("a,a,a_1,b\n1,2,3,4\n", ["a_2", "a_3", "a_1", "b"], 1),
        ('"dose\n(mM)", ^y$ ,*\n1,2,3\n', ["dose (mM)", "^y$", "*"], 1),
        ("name,town\nAnn Lee,Ayr\nBob,Ely\n", ["name", "town"], 2),
        ("full name\nAnn Lee\nBob\nCy de Vere\n", ["full name"], 3),
        ("x,y\nNA,NA\n1,2\nNA,NA\n", ["x", "y"], 3),
        ("x,y\n1,2\n3,4\n\nx2,5\n", ["x", "y"], 3),
        ("day,count\nDay 1,5\nDay 2,17\n", ["day", "count"], 2),
        ("tags,y\na;b,2\nc;d,3\n", ["tags", "y"], 2),
        ("place, region;y\nAyr, UK;2\nEly, UK;3\n", ["place, region", "y"], 2),
    ],
)
def test_header_and_height(opened, content, names, height):
    frame = opened(content).frame
    assert (frame.columns, frame.height) == (names, height)


def test_one_column(read):
    assert read("x\n1,5\n2,25\n3\n") == {"x": [1.5, 2.25, 3.0]}
    assert read("x\n1 500\n22 000\n") == {"x": [1500, 22000]}
    assert read("x\n1\n\n3\n\n") == {"x": [1, None, 3]}


def test_a_row_called_total_stays_unless_it_adds_up(read):
    assert read("kind,y\nred,1\nblue,2\ntotal,9\n")["y"] == [1, 2, 9]


def test_a_row_may_omit_trailing_text(read):
    assert read("x,y,note\n1,2\n3,4,odd\n5,6\n7,8\n")["note"] == [None, "odd", None, None]


def test_an_inch_mark_is_not_a_quote(read):
    assert read('size,y\npipe 5",1\npipe 6",2\nrod,3\n')["size"] == ['pipe 5"', 'pipe 6"', "rod"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "t.csv holds no table: it is empty"),
        ("x,y\n", "t.csv has no rows of data"),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n9,1,2\n", "row 3 has 2 cells where the table has 3"),
        ("x,y\n1,2\n3,4\n5,6\n7", "row 5 has 1 cell where the table has 2"),
        ("x y z\n1 2 3\n4   6\n6 7 8\n9 1 2\n", "row 3 has 2 cells"),
        ("x,y\n1,2\n3,4,5\n6,7\n8,9\n", "row 3 has 3 cells"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "row 1 has 2 names for rows of 4 cells"),
        ('x,y\n1,2\n3,"4\n5,6\n', "row 3: a quotation mark"),
        ('x,y\n"1","2"\n"3","45', "row 3: a quotation mark"),
        ('x,y\n"1","2"\n"3","', "row 3: a quotation mark"),
        ("x,y\n1,2,5\n2,4,75\n3,6,1\n", "a comma may lie inside a number"),
        ("g,x,y\na,ND,ND\nb,3,4\nc,5,6\n", 'row 2, column "x": "ND" is not a number'),
        ("1O,2\n3,4\n5,6\n", 'row 1, column "column_1": "1O" is not a number'),
        ("name,y\na,1O\nb,2\nc,3\n", 'row 2, column "y": "1O" is not a number'),
        ("x,y\noops,1\n2,2\n3,3\n", 'row 2, column "x": "oops" is not a number'),
        ("x,y\n1,2\n3,4\n\nx,y\n5,6\n7,8\n", 'row 5, column "x": "x" is not a number'),
        ("name,y\na,1\n\nb,2O\nc,3\nd,4\n", 'row 4, column "y": "2O" is not a number'),
    ],
)
def test_a_broken_table_names_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_options_override_the_guesses(read):
    assert read("1,2\n3,4\n", header=True) == {"1": [3], "2": [4]}
    assert read("a,b\nc,d\n", header=False) == {"column_1": ["a", "c"], "column_2": ["b", "d"]}
    assert read("a,b\n1,2\nx,y\n3,4\n", skip_rows=2) == {"x": [3], "y": [4]}
    assert read("x:y\n1:2\n", separator=":") == {"x": [1], "y": [2]}
    assert read("a,b\tc\n1,2\t3\n", separator="tab") == {"a,b": [1.2], "c": [3]}
    assert read("1,5\n2,5\n", decimal="comma") == {"column_1": [1.5, 2.5]}


@pytest.mark.parametrize(
    "option",
    [{"separator": "::"}, {"decimal": ";"}, {"encoding": "klingon"}, {"skip_rows": -1}, {"header": 0}],
)
def test_a_bad_option_is_named(read, option):
    with pytest.raises((ValueError, TypeError), match=next(iter(option))):
        read(CSV, **option)
