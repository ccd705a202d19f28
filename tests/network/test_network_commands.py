from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from skltexture import NetworkFeatures, TextureSegmenter
from skltexture.cli import main
from skltexture.datasets import make_texture
from tests.network.weights import save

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


@pytest.mark.parametrize(
    ("command", "training"),
    [
        ("classify", "set --set views=[] --network old"),
        ("inspect", "set/maze --crop 2 --network old"),
        ("segment", "--train both.png --labels labels.png --network old"),
        ("features", "both.png -d network --set model=old --set scale=1"),
    ],
)
def test_a_saved_model_is_pointed_at_its_weights(capsys, command, training):
    save(Path("old"), "resnet10t")
    save(Path("other"), "resnet10t", seed=1)
    table = ["-o", "a.csv"] if command == "features" else []
    main([command, *training.split(), "--save", "a.joblib"])
    capsys.readouterr()

    def run(*options):
        status = main([command, "--model", "a.joblib", "set/sand/0.png", *table, *options])
        out, err = capsys.readouterr()
        return status, Path("a.csv").read_text() if table else out, err

    expected = run()
    assert "sand/0.png" in expected[1]
    Path("old").rename("new")
    assert run("--network", "new") == expected
    for options, message in ((), "have moved"), (("--network", "other"), "are not those"):
        status, _, err = run(*options)
        assert status == 1 and message in err and "0.png" not in err


def test_a_network_is_found_deep_in_a_model_from_python():
    features = NetworkFeatures(save(Path("old"), "resnet10t"), scale=1)
    joblib.dump(TextureSegmenter(2, features=features).fit("both.png"), "a.joblib")
    Path("old").rename("new")
    assert main(["segment", "--model", "a.joblib", "both.png", "--network", "new"]) == 0


def test_a_model_without_a_network_takes_none(capsys):
    assert main(["features", "set", "--save", "a.joblib"]) == 0
    describe = ["features", "set", "-o", "a.csv", "--network", QUICK]
    assert main([*describe, "--model", "a.joblib"]) == 1
    assert "trained without a network" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main(describe)
    assert "pass -d network" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "threads"),
    [
        ("classify set set/maze --set views=[] --network net --jobs 1", 1),
        ("inspect set/maze set/sand --network net --jobs 1", 1),
        ("features both.png -d network --set model=net -o a.csv --jobs 3", 3),
        ("features set -d network --set model=net -o a.csv --jobs 3", 1),
    ],
)
def test_torch_stays_within_jobs(torch_threads, arguments, threads):
    save(Path("net"), "resnet10t")
    main(arguments.split())
    assert max(torch_threads) == threads
