import joblib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from skltexture.cli import main
from skltexture.datasets import make_texture

pytestmark = pytest.mark.network

QUICK = "resnet18.a1_in1k"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind in "maze", "sand":
        (tmp_path / "set" / kind).mkdir(parents=True)
        for seed in range(4):
            image = make_texture(kind, (96, 96), random_state=seed)
            Image.fromarray(image).save(f"set/{kind}/{seed}.png")
    halves = [make_texture(kind, (96, 96), random_state=9) for kind in ("maze", "sand")]
    Image.fromarray(np.hstack(halves)).save("both.png")
    Image.fromarray(np.indices((96, 192))[1] >= 96).save("labels.png")


@pytest.mark.parametrize(
    ("command", "training"),
    [
        ("classify", "set"),
        ("inspect", "set/maze"),
        ("segment", "--train both.png --labels labels.png"),
    ],
)
def test_a_saved_model_keeps_its_network(capsys, command, training):
    arguments = [command, *training.split(), "--network", QUICK, "--save", "a.joblib"]
    status = main([*arguments, "set/sand/0.png"])
    direct = capsys.readouterr().out
    assert joblib.load("a.joblib").network == QUICK and "sand/0.png" in direct
    assert main([command, "--model", "a.joblib", "set/sand/0.png"]) == status
    assert capsys.readouterr().out == direct


def test_features_of_a_network():
    assert main(["features", "set", "-d", "network", "--set", f"model={QUICK}", "-o", "a.csv"]) == 0
    assert len(pd.read_csv("a.csv").drop(columns="file").drop_duplicates()) == 8
