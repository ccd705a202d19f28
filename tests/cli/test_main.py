import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from skltexture.cli import _outputs
from skltexture.cli._image_files import write_labels
from skltexture.cli._replacing import check_outputs, is_ours

COMMANDS = [
    "evaluate",
    "classify",
    "features",
    "decompose",
    "segment",
    "inspect",
    "select",
    "surface",
]
IMAGE = "set/maze/0.png"


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "skltexture", "evaluate", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--groups" in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported and not imported & {"numpy", "sklearn", "numba"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(skltexture, command):
    status, out, err = skltexture(command, "--help")
    assert (status, err) == (0, "")
    assert all(word in out for word in (f"skltexture {command}", "--crop", "--scale", "--masks"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required: COMMAND"),
        ("evaluate absent", "absent: No such file"),
        (f"evaluate {IMAGE}", "Not a directory"),
        ("evaluate set/maze", "one class"),
        ("evaluate set --groups", "subfolder per physical sample"),
        ("evaluate --groups", "need a FOLDER"),
        ("evaluate set --crop 1,2", "TOP,BOTTOM,LEFT,RIGHT"),
        ("evaluate set --crop 40", "0.png: crop=(40, 40, 40, 40) leaves nothing of 56 x 64"),
        ("evaluate set --scale 0", "scale must be"),
        ("evaluate set --scale 0.01", "too small"),
        ("evaluate set --jobs 0", "--jobs"),
        ("evaluate set --masks absent", "no mask"),
        (f"evaluate set --plot {IMAGE}", "would replace the input"),
        (f"classify --network set {IMAGE}", "bare --network after the images"),
        ("classify set absent.png", "absent.png: No such file"),
        ("classify set cut.png -o out.csv", "cut.png: The file cannot be read"),
        ("features set pages.tif -o out.csv", "pages.tif: The file cannot be read: it has 2 pages"),
        ("features set -o out.xlsx", "must end in .csv or .npz"),
        (f"features set -o {IMAGE}/out.csv", "Cannot write"),
        ("features set -o out.csv -d sift", "invalid choice"),
        ("features set -o out.csv --set radius=2", "neighborhoods"),
        ("features set -o out.csv -d vsbemd-lbp --set lbp=1", "lbp__mapping"),
        ("features set -o out.csv --set mapping=uniform", "riu2"),
        ("features set -o out.csv -d pattern-map --set output=map", "not a table"),
        (f"decompose {IMAGE} -o set/../{IMAGE}", "would replace the input"),
        (f"decompose {IMAGE} -o link.png", "would replace the input"),
        (f"decompose {IMAGE} -o set/sand/0.png --masks set/sand/0.png", "would replace the input"),
        ("decompose set -o out.tif", "Is a directory"),
        (f"segment {IMAGE} -n 0 -o out", "at least 1"),
        (f"segment {IMAGE} -n 300 -o out", "from 1 to 64"),
        (f"segment {IMAGE} -n 2 -o {IMAGE}", "would replace the input"),
        (f"segment {IMAGE} -n 2 -o out.jpg", "must end in"),
        ("segment set -n 2 -o out.png", "folder"),
        (f"segment {IMAGE} cut.png -n 2 -o out", "cut.png: The file cannot be read"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(skltexture, folder, arguments, message):
    Path("cut.png").write_bytes(Path(IMAGE).read_bytes()[:900])
    Path("link.png").symlink_to(IMAGE)
    tifffile.imwrite("pages.tif", np.zeros((2, 40, 40), np.uint8))
    before = snapshot()
    status, out, err = skltexture(*arguments.split())
    assert status in (1, 2) and out == ""
    assert err.startswith("skltexture: error: ") and err.count("\n") == 1 and message in err
    assert snapshot() == before


def test_an_interrupted_write_keeps_the_earlier_file(skltexture, folder, monkeypatch):
    def write_half(file, *_):
        print("half", file=file, flush=True)
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(_outputs, "_write_rows", write_half)
    Path("out.csv").write_text("earlier")
    before = snapshot()
    assert skltexture("features", folder, "-o", "out.csv") == (130, "", "skltexture: interrupted\n")
    assert snapshot() == before


def test_progress_shows_on_a_terminal(skltexture, folder, monkeypatch):
    assert skltexture("features", folder, "-o", "out.csv").err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "0/9" in skltexture("features", folder, "-o", "out.csv").err


def test_pictures_without_matplotlib_name_the_extra(skltexture, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    for arguments in ["evaluate", folder, "--plot", "a.png"], ["decompose", IMAGE, "-o", "a.png"]:
        status, out, err = skltexture(*arguments)
        assert (status, out) == (1, "") and "skltexture[plot]" in err


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems have only Unicode names.")
def test_a_name_that_is_not_utf_8(skltexture, folder):
    Path(IMAGE).rename(os.fsdecode(b"set/maze/caf\xe9.png"))
    assert skltexture("features", folder, "-o", "out.csv").status == 0
    assert "caf\\udce9.png" in Path("out.csv").read_text("utf-8-sig")


@pytest.mark.parametrize("name", ["stdout", "stderr"])
def test_a_closed_stream_stops_no_work(skltexture, folder, monkeypatch, name):
    monkeypatch.setattr(sys, name, None)  # As Python leaves it after >&-.
    assert skltexture("features", folder, "-o", "out.csv").status == 0
    assert Path("out.csv").exists()
    getattr(sys, name).close()


@pytest.mark.skipif(sys.platform != "linux", reason="It needs /dev/full.")
def test_a_full_stdout_is_one_line(folder):
    command = [sys.executable, "-m", "skltexture", "features", IMAGE, "-o", "out.csv"]
    environment = os.environ | {"PYTHONPATH": str(Path(_outputs.__file__).parents[2])}
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, env=environment)
    assert done.returncode == 1 and done.stderr.count(b"\n") == 1


def test_a_draft_lies_beside_its_file(tmp_path):
    """There it inherits the folder's group and access rules, as any new file does."""
    paths = [tmp_path / "a/b/1.csv", tmp_path / "c/2.csv"]
    with _outputs.staged(paths) as drafts:
        assert [draft.parent for draft in drafts] == [path.parent for path in paths]
        drafts[0].touch()
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "a", tmp_path / "a/b", paths[0]]


@pytest.mark.parametrize(
    "arguments",
    [
        "set -o set/regions",
        "set -o set --overlay",
        "set/maze/*.png -o set/maze",
        "one -o one/result.tif",
    ],
)
def test_a_second_run_does_not_read_the_outputs_of_the_first(skltexture, folder, arguments):
    Path("one").mkdir()
    Path("one/a.png").write_bytes(Path(IMAGE).read_bytes())
    first = skltexture("segment", "-n", 2, *arguments.split()).rows, snapshot()
    assert (skltexture("segment", "-n", 2, *arguments.split()).rows, snapshot()) == first
    assert "9 x" in skltexture("features", folder, "-o", "out.csv").out


def test_a_users_file_with_the_name_of_an_output_is_kept(skltexture, folder):
    Path("set/maze/1.png").rename("set/maze/0_labels.png")
    assert "would replace the input" in skltexture("segment", folder, "-n", 2, "-o", folder).err


@pytest.mark.parametrize(
    "arguments",
    [
        "classify set set --network",
        "inspect set set --network",
        "segment set --train set/maze/0.png --labels half.png --network",
        "features set -d network -o out.csv",
    ],
)
def test_a_network_without_its_extra_names_it(skltexture, folder, save, monkeypatch, arguments):
    monkeypatch.setitem(sys.modules, "timm", None)
    save("half.png", np.indices((56, 64))[1] < 32)
    status, out, err = skltexture(*arguments.split())
    assert (status, out) == (1, "") and "network extra" in err and err.count("\n") == 1


@pytest.mark.parametrize(
    ("mine", "arguments"),
    [
        ("set/maze/0_labels.png", f"segment {IMAGE} -n 2 -o set/maze"),
        ("out/0_overlay.png", f"segment {IMAGE} -n 2 --overlay -o out"),
        ("out/0_left_out.png", f"surface {IMAGE} -o out"),
        ("out/0_defects.png", f"inspect set/sand {IMAGE} --overlays out"),
        ("mine.png", f"inspect set/sand {IMAGE} --overlays mine.png"),
        ("mine.csv", f"inspect set/sand {IMAGE} --defects mine.csv"),
        ("mine.pdf", "evaluate set --plot mine.pdf"),
        ("raw.czi", "inspect set/sand --save raw.czi"),
        ("mine.joblib", "features set --save mine.joblib"),
    ],
)
def test_no_file_of_the_users_is_replaced(skltexture, folder, mine, arguments):
    Path(mine).parent.mkdir(exist_ok=True)
    Path(mine).write_bytes(Path(IMAGE).read_bytes())
    before = snapshot()
    status, _, err = skltexture(*arguments.split())
    assert status == 1 and f"{mine} exists, and skltexture did not write it" in err
    assert snapshot() == before


@pytest.mark.parametrize("option", [[], ["--overlay"]])
def test_an_output_that_was_corrected_is_the_users(skltexture, folder, option):
    arguments = "segment", IMAGE, "-n", 2, "-o", "out", *option
    assert skltexture(*arguments).status == skltexture(*arguments).status == 0
    (file,) = Path("out").iterdir()
    with Image.open(file) as image:
        notes = PngImagePlugin.PngInfo()  # Some editors keep a file's metadata.
        notes.add_text("Software", image.info["Software"])
        image.paste(0, (0, 0, 64, 40))
        image.paste(1, (0, 0, 9, 9))
        image.save(file, pnginfo=notes)
    before = snapshot()
    assert "has been edited" in skltexture(*arguments).err and snapshot() == before


@pytest.mark.parametrize("classes", [[0, 1], [0, 255], [0, 300]])
@pytest.mark.parametrize("name", ["labels.png", "labels.tif"])
def test_every_kind_of_label_image_is_known_as_unedited(tmp_path, classes, name):
    colors = np.uint8([[255, 0, 0], [0, 0, 255]]) if classes[1] == 1 else None
    write_labels(np.array([[*classes, -1]]), np.array(classes), colors, tmp_path / name)
    options = argparse.Namespace(save=None, output=None, defects=None, plot=None)
    check_outputs(options, [], [tmp_path / name], [])
    assert is_ours(tmp_path / name)


def test_two_spellings_of_one_output_are_refused(skltexture, folder):
    arguments = "inspect", "set/sand", IMAGE, "-o", "v.csv", "--defects", Path("v.csv").absolute()
    assert "Two outputs" in skltexture(*arguments).err
    assert not Path("v.csv").exists()


def test_our_own_files_and_the_one_that_is_named_are_replaced(skltexture, folder):
    Path("v.csv").write_text("mine")
    outputs = "-o v.csv --defects d.csv --overlays out --save m.joblib"
    for _ in range(2):
        assert skltexture(*f"inspect set/sand {IMAGE} {outputs}".split()).status == 3
    assert Path("v.csv").read_text().startswith("file,verdict")


@pytest.mark.parametrize("name", ["a.png", "a.pdf", "a.svg"])
def test_our_figures_are_known_again(skltexture, folder, name):
    assert skltexture("decompose", IMAGE, "-o", name).status == 0
    assert is_ours(Path(name)) and not is_ours(Path(IMAGE))
