"""Speed of the segmenters against their peers, and their time and memory on large images.

python -m benchmarks.segmentation_speed [FOLDER]

The folder is as for benchmarks.segmentation. Generated mosaics are always timed.
"""

import argparse
import functools
import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from skltexture.datasets import make_mosaic
from skltexture.segmentation import TextureSegmenter, make_pattern_segmenter

from .segmentation import TUNING_SETS, load_micrographs, load_mosaics
from .segmentation_peers import opencv_segments, otsu_segments
from .timing import print_table, seconds

WINDOWS = 20, 60, 100, 200


def mean_seconds(mosaics, segment):
    jobs = [functools.partial(segment, image, truth.max() + 1) for image, truth in mosaics]
    return np.mean([seconds(job, budget=0.1) for job in jobs])


def by_patterns(image, count, window=60):
    return make_pattern_segmenter(count, window).fit_predict(image)


def by_default(image, count):
    return TextureSegmenter(count).fit_predict(image)


def ratio_rows(name, mosaics):
    for window in WINDOWS:
        peer = mean_seconds(mosaics, functools.partial(opencv_segments, window=window))
        ours = {f"Zeng et al., window {window}": functools.partial(by_patterns, window=window)}
        for method, segment in (ours | ({"Default": by_default} if window == 60 else {})).items():
            time = mean_seconds(mosaics, segment)
            yield name, method, f"{1e3 * time:.1f}", f"{1e3 * peer:.0f}", f"{peer / time:.1f}x"


def micrograph_rows(folder):
    for name in TUNING_SETS:
        image, truth = load_micrographs(folder / name, ["a"])[1]
        count = truth.max() + 1
        jobs = [
            functools.partial(by_default, image, count),
            functools.partial(TextureSegmenter(count, window=7).fit, image),
            functools.partial(TextureSegmenter(count).fit(image).predict, image),
            functools.partial(otsu_segments, [image], count),
            functools.partial(opencv_segments, image, count),
        ]
        yield name, *(f"{1e3 * seconds(job, budget=0.1):.0f}" for job in jobs)


def measure_large(segment, side):
    """Return the time per pixel on a colour image, and the whole process's peak memory."""
    grey = make_mosaic(shape=(500, 500))[0]
    image = np.tile(np.dstack([grey, grey // 2 + 40, 255 - grey]), (side // 500, side // 500, 1))
    time = seconds(lambda: segment(image, 5), budget=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{time:.2f}", f"{1e9 * time / side**2:.0f}", f"{peak:.2f}"


def large_rows():
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for method, segment in ("Zeng et al.", by_patterns), ("Default", by_default):
            for side in 1000, 2000, 4000:
                yield method, side, *pool.submit(measure_large, segment, side).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    folder = parser.parse_args().folder
    sets = {"generated": [make_mosaic(random_state=seed) for seed in range(4)]}
    if folder:
        sets |= {name: load_mosaics(folder / name)[:4] for name in ("outex_us", "prague")}
        header = ["ms", "Default", "`window=7`", "`predict`", "Multi-Otsu", "Zeng et al. in OpenCV"]
        print_table(header, micrograph_rows(folder / "micrographs"))
    rows = (row for name, mosaics in sets.items() for row in ratio_rows(name, mosaics))
    print_table(["Mosaics", "Method", "Ours, ms", "OpenCV, ms", "Ratio"], rows)
    print_table(["Method", "Side", "Seconds", "ns per pixel", "Peak GiB"], large_rows())


if __name__ == "__main__":
    main()
