"""Running `thalweg ...` without the second that a new process spends on imports."""

import contextlib
import io
import json
from typing import NamedTuple
from unittest import mock

import polars as pl
import pytest

from thalweg.cli.app import main


class Finished(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def table(self):
        assert self.code == 0, self.err
        return pl.read_csv(self.out.encode())

    @property
    def error(self):
        assert (self.code, self.out) == (2, "")
        return self.err.splitlines()[-1]


def thalweg(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with (
        mock.patch("sys.argv", ["thalweg", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return Finished(stop.value.code or 0, out.buffer.getvalue().decode(), err.getvalue())
