"""Speed of DefectDetector against two networks, and its time and memory on large jobs.

python -m benchmarks.defects_speed [--peers]

The peers need the network extra. All images are generated.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from skltexture import DefectDetector, defect_map
from skltexture.datasets import make_texture

from .timing import print_table, seconds

SHAPES = (256, 256), (640, 248), (512, 512)


def textures(count, shape):
    return [make_texture("weave", shape, random_state=seed) for seed in range(count)]


def speed_rows(peers):
    for shape in SHAPES:
        *good, image = textures(9, shape)
        fits = []
        maps = []
        for one in DefectDetector(), *peers:
            fits.append(seconds(lambda: one.fit(good)))  # noqa: B023
            maps.append(seconds(lambda: one.defect_maps([image])))  # noqa: B023
        for job, (ours, *others) in ("fit on 8", fits), ("one map", maps):
            ratios = (f"{other / ours:.1f}x" for other in others)
            yield "{} x {}".format(*shape), job, f"{1000 * ours:.1f}", *ratios


def line_scan(job):
    """Return the seconds and the peak GiB of a process that inspects 4,096 x 40,000 bytes."""
    *good, tile = textures(9, (512, 512))
    detector = DefectDetector().fit(good)
    image = np.ascontiguousarray(np.tile(tile, (8, 79))[:, :40_000])
    start = time.process_time()
    {
        "predict": lambda: detector.predict([image]),
        "defect_maps": lambda: detector.defect_maps([image]),
        "fit on 4": lambda: detector.fit([image, image[::-1], image[:, ::-1], image[::-1, ::-1]]),
        "defect_map": lambda: defect_map(image),
    }[job]()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return job, f"{time.process_time() - start:.0f}", f"{peak:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", action="store_true")
    arguments = parser.parse_args()

    # This comes first, since a child process starts with its parent's peak of memory.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = pool.map(line_scan, ["predict", "defect_maps", "defect_map", "fit on 4"])
        print_table(["Line scan", "s", "GiB"], rows)

    peers = {}
    if arguments.peers:
        from .defects_peers import MODELS, NearestPatch

        peers = {name: NearestPatch(name, thinning=10) for name in MODELS}
    print_table(["Image", "Job", "ms", *peers], speed_rows(peers.values()))

    images = textures(1000, (128, 128))
    counts = 10, 100, 1000
    times = (seconds(lambda n=count: DefectDetector().fit(images[:n])) for count in counts)
    print_table(["Images", "Fit, s"], zip(counts, (f"{one:.2f}" for one in times), strict=True))


if __name__ == "__main__":
    main()
