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
from sklearn.model_selection import GridSearchCV

from benchmarks.timing import print_table, seconds
from skltexture import Batched, FewShotSplit, combination_grid, make_vsbemd_lbp

SMALL, LARGE = (8, 1), (16, 2)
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
    with tempfile.TemporaryDirectory() as cache:
        pipeline = make_vsbemd_lbp(memory=cache, n_jobs=n_jobs)
        GridSearchCV(pipeline, grid, cv=cv, error_score="raise").fit(images, labels)


def _measure(job):
    start = time.perf_counter()
    job()
    kibibytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return time.perf_counter() - start, int(kibibytes) / 1024


def seconds_and_mebibytes(job):
    """Run a job in a new process, and return its time and its peak resident memory (Linux)."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, job).result()


def cached_search(data):
    from benchmarks.kernel_peers import lbp_histogram  # Kept out of the measured processes.
    from benchmarks.speed_kernels import each, sample

    images, labels = sample(data, 300)
    grid = {
        "bemd__saddle_radius": [1, 2],
        "select__modes": [[0], [1], [0, 1]],
        "lbp__neighborhoods": [[SMALL], [LARGE], [SMALL, LARGE]],
    }
    one_pass = seconds(partial(each, lbp_histogram, images, *SMALL))
    per_fold = seconds(partial(search, images, labels, grid, 5), 0) / (18 * 5)
    name = "One fold of a cold 18 x 5 search, in scikit-image LBP (8, 1) passes"
    print_table(["Check", "Measured", "Target"], [(name, f"{per_fold / one_pass:.2f}", "0.5")])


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
            yield name, f"{few:.0f}", f"{many:.0f}", f"{many / few:.2f}x", "1.25x"

    print_table(["Peak memory", "MiB, 150 files", "MiB, 1,500 files", "Ratio", "Target"], rows())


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
        return name, f"{duration:.0f}", f"{peak:.0f}", "600 s, 2,048 MiB"

    def rows():
        splits = FewShotSplit(40, n_splits=5, random_state=0)
        name = f"Tables I and II, {len(data.images):,} files, 5 splits"
        yield row(name, data.images, data.target, [TABLE_I, TABLE_II], splits)
        with tempfile.TemporaryDirectory() as folder:
            name = "15 combinations, 60 16-bit files of 2,048 x 2,048, 5 folds"
            yield row(name, *write_large_files(data, folder), combination_grid(), 5)

    print_table(["Cold search on two threads", "Seconds", "Peak MiB", "Target"], rows())
