import csv

import numpy as np

from skltexture.datasets import make_texture


def test_each_table_says_how_much_was_left_out(skltexture, save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, kind in enumerate(["sand"] * 4 + ["maze"] * 2):
        image = make_texture(kind, (96, 128), random_state=seed)
        save(f"set/{kind}/{seed}.png", np.pad(image, [(0, 32), (0, 0)]))
    file = "set/sand/0.png"
    for command in (
        ["segment", file, "-n", 1],
        ["classify", "set", file],
        ["inspect", "set/sand", file],
    ):
        (row,) = csv.DictReader(skltexture(*command).out.splitlines())
        assert float(row["left_out"]) == 0.25
