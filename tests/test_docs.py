import doctest
import re
from pathlib import Path

import matplotlib
import pytest

import skltexture

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        else:
            example = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
            names = example.globs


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
