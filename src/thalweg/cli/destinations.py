"""Checking where a command will write, before it does its work."""

from pathlib import Path


def check_output(flag: str, path: Path | None, *inputs: str | Path | None) -> None:
    """Refuse a `path` that cannot be written, or that is one of the command's own `inputs`."""
    if path is None:
        return
    if path.is_dir():
        raise ValueError(f"{flag} needs the name of a file, and {path} is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"{flag}: there is no folder {path.parent}")
    for source in filter(None, inputs):
        if path.is_file() and Path(source).is_file() and path.samefile(source):
            raise ValueError(
                f"{flag} would overwrite {source}, which this command reads; choose another name"
            )
