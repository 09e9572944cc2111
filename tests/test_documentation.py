"""Everything that the manual shows is run: its code blocks, the docstrings' examples, and examples/."""

import doctest
import importlib
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]
MODULES = [path for path in (ROOT / "src").rglob("*.py") if ">>>" in path.read_text(encoding="utf-8")]
BLOCK = re.compile(r"^```(python|pycon|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", sorted(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_page(page, command, tmp_path, monkeypatch):
    """A page's blocks share a folder and a namespace. Output that is shown must match; ... is any text."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "page"}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(text, namespace, page.name, page.name, 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            namespace = test.globs
        else:
            for entry in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                line, _, shown = entry.partition("\n")
                program, *arguments = shlex.split(line)
                assert program == "thalweg", "other programs belong in a `sh` block"
                done = command(*arguments)
                assert done.returncode == 0, done.stderr
                assert not shown or doctest.OutputChecker().check_output(shown, done.stdout, FLAGS), (
                    done.stdout
                )


@pytest.mark.parametrize("path", sorted(MODULES), ids=lambda path: path.name)
def test_docstrings(path):
    module = importlib.import_module(".".join(path.relative_to(ROOT / "src").with_suffix("").parts))
    outcome = doctest.testmod(module, optionflags=FLAGS)
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_example_runs(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out
