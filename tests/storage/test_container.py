import dataclasses
import io
import json
import pickle
import zipfile
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from thalweg.storage import container
from thalweg.storage.container import Container, Record

FILE = Container(
    "test",
    3,
    lambda value: Record("Fraction", {"ratio": value.as_integer_ratio()}),
    lambda record: Fraction(*record.fields["ratio"]),
)
CONTENT = {"weights": np.arange(3.0), "name": "µM"}

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.fractions()
DTYPES = st.sampled_from(["?", "i1", "u8", "f4", "f8", "U3"])
ARRAYS = arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=3))
WORDS = st.lists(st.text()).map(lambda words: np.array(words, object))
VALUES = st.recursive(
    SCALARS | ARRAYS | WORDS,
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text() | st.integers(), inner)
    ),
    max_leaves=8,
)


def handmade(path, content, members=(), compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("manifest.json", f'{{"format": "thalweg test", "version": 3, "content": {content}}}')
        for name, data in dict(members).items():
            archive.writestr(name, data)
    return path


@given(VALUES)
def test_values_come_back_as_they_were(tmp_path, value):
    FILE.write(tmp_path / "file", value)
    with np.printoptions(floatmode="unique"):
        assert repr(FILE.read(tmp_path / "file")) == repr(value)


def test_other_programs_can_read_it_and_equal_contents_give_equal_bytes(tmp_path):
    for name in "ab":
        FILE.write(tmp_path / name, CONTENT)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    with np.load(tmp_path / "a") as archive:
        assert json.loads(archive["manifest.json"])["version"] == 3
        assert archive["0"].tolist() == [0, 1, 2]


def test_every_cut_and_every_changed_byte_is_refused_or_harmless(tmp_path):
    path = tmp_path / "file"
    FILE.write(path, CONTENT)
    whole = path.read_bytes()
    for i in range(len(whole)):
        path.write_bytes(whole[:i])
        with pytest.raises(ValueError, match=r"is damaged|is not a thalweg"):
            FILE.read(path)
        for flip in (0x01, 0x0C, 0xFF):
            path.write_bytes(whole[:i] + bytes([whole[i] ^ flip]) + whole[i + 1 :])
            try:
                assert repr(FILE.read(path)) == repr(CONTENT)
            except ValueError as error:
                assert str(path) in str(error)


def test_foreign_files_are_named_as_such(tmp_path):
    (tmp_path / "table").write_text("x,y\n1,2\n")
    (tmp_path / "pickle").write_bytes(pickle.dumps(CONTENT))
    np.savez(tmp_path / "arrays.npz", x=np.ones(2))
    dataclasses.replace(FILE, kind="other").write(tmp_path / "other", CONTENT)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="is not a thalweg test file"):
            FILE.read(path)


def test_older_versions_open_and_newer_ones_ask_for_an_upgrade(tmp_path):
    FILE.write(tmp_path / "file", 1.5)
    assert dataclasses.replace(FILE, version=4).read(tmp_path / "file") == 1.5
    with pytest.raises(ValueError, match=r"newer thalweg .* version 3.* up to version 2"):
        dataclasses.replace(FILE, version=2).read(tmp_path / "file")


def test_a_pickled_array_is_not_opened(tmp_path):
    np.save(pickled := io.BytesIO(), np.array([{}]))
    with pytest.raises(ValueError, match="damaged"):
        FILE.read(handmade(tmp_path / "file", '{"array": "0.npy"}', {"0.npy": pickled.getvalue()}))


@pytest.mark.parametrize("content", ["[" * 100 + "]" * 100, "[" * 10**5, '{"array": "9.npy"}', '{"set": []}'])
def test_a_senseless_manifest_is_refused(tmp_path, content):
    with pytest.raises(ValueError, match="damaged"):
        FILE.read(handmade(tmp_path / "file", content))


def test_oversized_contents_are_neither_written_nor_read(tmp_path, monkeypatch):
    FILE.write(tmp_path / "file", np.zeros(10_000))
    monkeypatch.setattr(container, "MAX_BYTES", 10_000)
    monkeypatch.setattr(container, "MAX_MANIFEST_BYTES", 1000)
    with pytest.raises(ValueError, match="too large"):
        FILE.read(tmp_path / "file")
    with pytest.raises(ValueError, match="too large"):
        FILE.write(tmp_path / "file", "x" * 2000)
    with pytest.raises(ValueError, match="larger than the whole"):
        FILE.read(handmade(tmp_path / "file", "1", {"0.npy": bytes(10**6)}, zipfile.ZIP_DEFLATED))
