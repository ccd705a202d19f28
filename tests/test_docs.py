import doctest
import re
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import skltexture

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples():
    """Yield the examples of today's pages, and those of a release that have changed since."""
    today = {page.name: BLOCK.findall(page.read_text("utf-8")) for page in PAGES}
    yield from (pytest.param(blocks, id=name) for name, blocks in today.items() if blocks)
    source = "".join(file.read_text("utf-8") for file in (ROOT / "skltexture").rglob("*.py"))
    docstrings = source.replace("\n    ", "\n")  # Their examples are run as doctests.
    for file in sorted((ROOT / "tests" / "stored").glob("examples-*.md")):
        for section in file.read_text("utf-8").split("\n## ")[1:]:
            blocks = BLOCK.findall(section)
            if blocks not in today.values() and not all(code in docstrings for _, code in blocks):
                yield pytest.param(blocks, id=f"{file.stem}/{section.split()[0]}")


@pytest.mark.parametrize("blocks", list(examples()))
def test_examples_run(blocks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = {"__name__": "__main__"}
    for language, code in blocks:
        if language == "python":
            exec(compile(code, "example", "exec"), names)
        else:
            example = doctest.DocTestParser().get_doctest(code, names, "example", None, 0)
            assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
            names = example.globs
    pyplot.close("all")


def test_every_public_name_is_in_the_reference():
    listed = set((ROOT / "docs" / "api.rst").read_text().split())
    public = set(skltexture.__all__) - {"datasets", "plot"}
    for package in "datasets", "plot":
        names = getattr(skltexture, package).__all__
        public |= {f"{package}.{name}" for name in names if not name.isupper()}
    assert public <= listed


def test_ci_runs_the_test_command_of_the_readme():
    command = re.search(r"^python3 .*pytest.*$", PAGES[0].read_text("utf-8"), re.MULTILINE)[0]
    assert command in (ROOT / ".ci" / "run").read_text()
