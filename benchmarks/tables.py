"""Speed of reading and writing tables beside Polars: python benchmarks/tables.py [SECTION ...]

Polars is told each file's separator, decimal mark and missing values; `read_table` works them out.
"""

from harness import best_time, print_table, process_time  # isort: skip

import gzip
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import thalweg as tw
from thalweg.tables.writer import write_table

MILLION = 1_000_000
HEADER = ["table", "thalweg (s)", "Polars (s)", "ratio"]


def measurements(rows, columns=8):
    return pl.DataFrame(np.random.default_rng(0).normal(50, 20, (rows, columns)).round(5))


def mixed(rows):
    """Measurements with a row number and a label."""
    labels = pl.Series("group", ["control", "low", "high"])
    return measurements(rows).with_columns(
        id=pl.int_range(rows), group=labels.sample(rows, with_replacement=True, seed=0)
    )


def with_gaps(rows):
    return mixed(rows).with_columns(pl.when(pl.col("id") % 50 != 7).then(pl.col("column_0", "group")))


def compare(label, path, peer, repeats=3):
    ours, frame = best_time(partial(tw.read_table, path), repeats)
    theirs, expected = best_time(partial(peer, path), repeats)
    assert frame.equals(expected)
    return [label, ours, theirs, ours / theirs]


def compare_text(label, frame, folder, *, null=None, **form):
    frame.write_csv(path := folder / "table.csv", null_value=null, **form)
    return compare(label, path, partial(pl.read_csv, null_values=null, **form))


def plain(folder):
    counts = pl.DataFrame(np.random.default_rng(0).integers(0, 1000, (MILLION, 8)))
    rows = [
        compare_text("8 measurements", measurements(MILLION), folder),
        compare_text("2 measurements", measurements(MILLION, 2), folder),
        compare_text("8 counts", counts, folder),
        compare_text("8 measurements, a row number and a label", mixed(MILLION), folder),
    ]
    print_table("A million rows", HEADER, rows)


def dialects(folder):
    frame = mixed(MILLION)
    rows = [
        compare_text("with NA", with_gaps(MILLION), folder, null="NA"),
        compare_text("semicolons and decimal commas", frame, folder, separator=";", decimal_comma=True),
        compare_text("spaces", frame, folder, separator=" "),
        compare_text("a µ in the header", frame.rename({"column_0": "µM"}), folder),
    ]
    print_table("A million rows of measurements, a row number and a label", HEADER, rows)


def formats(folder):
    frame = mixed(MILLION)
    (folder / "table.csv.gz").write_bytes(gzip.compress(frame.write_csv().encode(), 1))
    frame.write_parquet(folder / "table.parquet")
    frame.head(20_000).write_excel(folder / "table.xlsx")
    rows = [
        compare("gzip, a million rows", folder / "table.csv.gz", pl.read_csv),
        compare("Parquet, a million rows", folder / "table.parquet", pl.read_parquet),
        compare("xlsx, 20,000 rows", folder / "table.xlsx", pl.read_excel),
    ]
    print_table("Other formats", HEADER, rows)


def shapes(folder):
    rows = [
        compare_text("100 rows of 10", mixed(100), folder),
        compare_text("100 rows of 20,000", measurements(100, 20_000), folder),
    ]
    mixed(100).write_csv(path := folder / "small.csv")
    ours = process_time(["-c", f"import thalweg; thalweg.read_table({str(path)!r})"])
    theirs = process_time(["-c", f"import polars; polars.read_csv({str(path)!r})"])
    print_table("Small and wide", HEADER, [*rows, ["100 rows, whole process", ours, theirs, ours / theirs]])


def peak_megabytes(module, function, path):
    code = f"import {module}; {module}.{function}({str(path)!r}); print(open('/proc/self/status').read())"
    status = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def growth(folder):
    rows = []
    for height in (MILLION, 10 * MILLION):
        mixed(height).write_csv(path := folder / "table.csv")
        memory = peak_megabytes("thalweg", "read_table", path), peak_megabytes("polars", "read_csv", path)
        rows.append([*compare(f"{height:,} rows", path, pl.read_csv, repeats=1), *memory])
    print_table("Growth (Linux)", [*HEADER, "thalweg (MiB)", "Polars (MiB)"], rows)


def writing(folder):
    frame, path = mixed(MILLION), folder / "out.csv"
    ours, _ = best_time(partial(write_table, frame, path), 3)
    theirs, _ = best_time(partial(frame.write_csv, path), 3)
    print_table("Writing", HEADER, [["a million rows of CSV", ours, theirs, ours / theirs]])


SECTIONS = {section.__name__: section for section in (plain, dialects, formats, shapes, growth, writing)}

if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            SECTIONS[name](Path(scratch))
