"""What searches cost in time and memory. Each peak is measured in a process of its own."""

import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.model_selection import GridSearchCV, ParameterGrid

from benchmarks.timing import print_table
from skltexture import Batched, CombinationSearchCV, FewShotSplit, combination_grid, make_vsbemd_lbp

SMALL = 8, 1
LARGE = 16, 2
EVERY_SET = combination_grid(["image", 0, 1], [SMALL, LARGE, (24, 3)])
TABLE_I = {"bemd__saddle_radius": [1, 2, 3, 4, 5]}
TABLE_II = {
    "lbp__neighborhoods": [
        [[SMALL, LARGE], [SMALL]],
        [[SMALL], [SMALL]],
        [[LARGE], [SMALL]],
        [[SMALL, LARGE], []],
        [[SMALL], []],
        [[LARGE], [LARGE]],
        [[SMALL, LARGE], [SMALL, LARGE]],
        [[SMALL], [SMALL, LARGE]],
    ]
}


def search(images, labels, grid, cv, n_jobs=None):
    options = {"cv": cv, "n_jobs": n_jobs, "error_score": "raise"}
    return CombinationSearchCV(make_vsbemd_lbp(), grid, **options).fit(images, labels)


def _measure(job):
    start = time.process_time()
    job()
    kibibytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return time.process_time() - start, int(kibibytes) / 1024


def seconds_and_mebibytes(job):
    """Run a job in a new process, and return its CPU time and its peak resident memory (Linux)."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, job).result()


def against_grid_search(data):
    """Time 2,555 candidates, and GridSearchCV on 9 of them, whose scores must be the same."""
    random = np.random.default_rng(1)
    chosen = random.permutation(len(data.images))[:1000]
    images = data.images[chosen]
    labels = data.target[chosen]
    search(images[:40], np.arange(40) % 2, EVERY_SET, 2)  # It compiles.
    wall = time.perf_counter()
    start = time.process_time()
    results = search(images, labels, EVERY_SET | TABLE_I, 5, n_jobs=2).cv_results_
    ours = time.process_time() - start
    wall = time.perf_counter() - wall

    # The first candidate at each T pays for the modes, and the others find them in the cache.
    times = []
    with tempfile.TemporaryDirectory() as cache:
        for index in random.permutation(len(ParameterGrid(EVERY_SET)))[:9]:
            grid = {name: [value] for name, value in results["params"][index].items()}
            peer = GridSearchCV(make_vsbemd_lbp(memory=cache), grid, cv=5, refit=False)
            start = time.process_time()
            assert peer.fit(images, labels).best_score_ == results["mean_test_score"][index]
            times.append(time.process_time() - start)
    theirs = 5 * (times[0] + 510 * np.mean(times[1:]))
    rows = [
        ("CombinationSearchCV on two threads, wall clock", f"{wall:.1f} s"),
        ("The same in CPU time", f"{ours:.1f} s"),
        ("GridSearchCV with memory, CPU time", f"{theirs:.0f} s"),
        ("Ratio", f"{theirs / ours:.0f}x"),
    ]
    print_table(["2,555 candidates, 5 folds of 1,000 files", "Measured"], rows)


def many_images(data):
    """Search 20,000 tiles. Their histograms are as long as those of any other images."""
    images = np.array([Image.open(path).convert("L") for path in data.images[::5][:800]])
    tiles = images.reshape(-1, 5, 40, 5, 40).swapaxes(2, 3).reshape(-1, 40, 40)
    labels = data.target[::5][:800].repeat(25)
    grid = EVERY_SET | {"bemd__saddle_radius": [1, 2]}
    duration, peak = seconds_and_mebibytes(partial(search, tiles, labels, grid, 5, n_jobs=2))
    row = (
        f"1,022 candidates, {len(tiles):,} tiles of 40 x 40, 5 folds",
        f"{duration:.0f}",
        f"{peak:.0f}",
    )
    print_table(["Search on two threads", "CPU seconds", "Peak MiB"], [row])


def _batched(paths, labels):
    Batched(make_vsbemd_lbp()[:-1]).fit_transform(paths)


def _recipe(paths, labels):
    make_vsbemd_lbp().fit(paths, labels).predict(paths)


def flat_memory(data):
    order = np.random.default_rng(1).permutation(len(data.images))

    def rows():
        for name, job in ("Batched", _batched), ("make_vsbemd_lbp()", _recipe):
            job(data.images[:2], data.target[:2])  # Compile here, and not where it is measured.
            few, many = (
                seconds_and_mebibytes(partial(job, data.images[part], data.target[part]))[1]
                for part in (order[:150], order[:1500])
            )
            yield name, f"{few:.0f}", f"{many:.0f}", f"{many / few:.2f}x"

    print_table(["Peak memory", "MiB, 150 files", "MiB, 1,500 files", "Ratio"], rows())


def write_large_files(data, folder):
    """Write 60 16-bit files of 2,048 x 2,048, each a patchwork of one class's images."""
    random, paths, labels = np.random.default_rng(0), [], np.arange(60) % 6
    for index, label in enumerate(labels):
        chosen = random.choice(data.images[data.target == label], 121)
        tiles = np.array([Image.open(path).convert("L") for path in chosen], np.uint16)
        image = tiles.reshape(11, 11, 200, 200).swapaxes(1, 2).reshape(2200, 2200)[:2048, :2048]
        paths.append(Path(folder, f"{index}.tif"))
        low_bits = random.integers(256, size=image.shape, dtype=np.uint16)
        Image.fromarray(image * 256 + low_bits).save(paths[-1])
    return paths, labels


def large_searches(data):
    def row(name, *arguments):
        duration, peak = seconds_and_mebibytes(partial(search, *arguments, n_jobs=2))
        return name, f"{duration:.0f}", f"{peak:.0f}"

    def rows():
        splits = FewShotSplit(40, n_splits=5, random_state=0)
        name = f"Tables I and II, {len(data.images):,} files, 5 splits"
        yield row(name, data.images, data.target, [TABLE_I, TABLE_II], splits)
        with tempfile.TemporaryDirectory() as folder:
            name = "15 combinations, 60 16-bit files of 2,048 x 2,048, 5 folds"
            yield row(name, *write_large_files(data, folder), combination_grid(), 5)

    print_table(["Search on two threads", "CPU seconds", "Peak MiB"], rows())
