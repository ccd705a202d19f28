"""Every command names all its bad images, and can go on without them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skltexture.cli import _bad_files

BAD = ["set/maze/!cut.png", "set/sand/empty.png", "set/stripes/tiny.png", "absent.png"]
COMMANDS = {
    "features": "features set absent.png -o out.csv",
    "learning": "features set absent.png -d dominant-lbp --fit-on set -o out.csv",
    "scaled": "features set absent.png --scale 0.9 -o out.csv",
    "classify": "classify set set absent.png -o out.csv",
    "select": "select set absent.png -n 4 -o out.csv",
    "segment": "segment set absent.png -n 3 -o out",
}


def spoil(save, name):
    Path(BAD[0]).write_bytes(Path("set/maze/0.png").read_bytes()[:900])
    Path(BAD[1]).touch()
    # The segmenter takes any size, so its image is transparent too.
    save(BAD[2], np.zeros((2, 2, 4) if name == "segment" else (2, 2), np.uint8))


def results(outcome):
    files = [path for path in Path().glob("out*") for path in [path, *path.rglob("*")]]
    return outcome.out, {path: path.read_bytes() for path in files if path.is_file()}


@pytest.mark.parametrize("name", COMMANDS)
def test_all_are_named_and_skipping_gives_the_clean_result(skltexture, folder, save, name):
    arguments = COMMANDS[name].split()
    spoil(save, name)
    refused = skltexture(*arguments)
    assert refused.status == 1 and results(refused) == ("", {})
    assert len(refused.err.splitlines()) == 4 and "--skip-bad" in refused.err
    skipped = skltexture(*arguments, "--skip-bad")
    assert skipped.status == 0 and skipped.err.count("skipped") == 4
    assert all(file in outcome.err for file in BAD for outcome in (refused, skipped))

    written = results(skipped)
    for file in BAD[:3]:
        Path(file).unlink()
    arguments.remove("absent.png")
    assert results(skltexture(*arguments)) == written


def test_empty_and_missing_masks_are_named(skltexture, folder, save):
    for file in folder.glob("*/*"):
        save("masks" / file.relative_to(folder), np.full((56, 64), file.stem != "1"))
    Path("masks/sand/0.png").unlink(), Path("masks/sand/2.png").unlink()
    arguments = "features", folder, "--masks", "masks", "-o", "out.csv"
    assert len(skltexture(*arguments).err.splitlines()) == 5
    assert skltexture(*arguments, "--skip-bad").status == 0
    assert len(pd.read_csv("out.csv")) == 4


def test_a_batch_of_bad_images_alone_is_passed_over(skltexture, folder, monkeypatch):
    monkeypatch.setattr(_bad_files, "_BATCH", 3)
    for file in folder.glob("sand/*"):
        file.write_text("no image")
    assert skltexture("features", folder, "-o", "out.csv", "--skip-bad").status == 0
    assert {Path(file).parent.name for file in pd.read_csv("out.csv").file} == {"maze", "stripes"}


def test_skipping_everything_is_an_error(skltexture, folder):
    status, _, err = skltexture("features", folder, "--crop", 40, "-o", "out.csv", "--skip-bad")
    assert status == 1 and err.endswith("The same holds for all 9 images.\n")
    assert not Path("out.csv").exists()
