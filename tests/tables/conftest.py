import pytest

from thalweg.tables.reader import open_table


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Saves text or bytes in the working folder, and gives the file's name."""
    monkeypatch.chdir(tmp_path)

    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return save


@pytest.fixture
def opened(saved):
    return lambda content, **options: open_table(saved(content), **options)


@pytest.fixture
def read(saved):
    """The columns of a file with this content, as lists by name."""
    import thalweg as tw

    return lambda content, **options: tw.read_table(saved(content), **options).to_dict(as_series=False)
