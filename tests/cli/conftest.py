import csv
import io
from pathlib import Path
from typing import NamedTuple

import pytest
from PIL import Image

from skltexture.cli import main
from skltexture.datasets import make_texture


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0 and "error" not in self.err and "warning" not in self.err
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def skltexture(capsys):
    """Run the command in this process."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def save():
    def save(path, image):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
        return Path(path)

    return save


@pytest.fixture
def folder(tmp_path, monkeypatch, save):
    """Work in a folder whose subfolder "set" has 3 images each of 3 classes."""
    monkeypatch.chdir(tmp_path)
    for kind in "maze", "sand", "stripes":
        for index in range(3):
            save(f"set/{kind}/{index}.png", make_texture(kind, (56, 64), random_state=index))
    return Path("set")
