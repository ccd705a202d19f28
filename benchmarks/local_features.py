"""Speed and memory of LocalFeatures: ``python -m benchmarks.local_features``."""

import resource
import subprocess
import sys

import numpy as np
import skimage.data
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

from skltexture import HaralickFeatures, LocalFeatures, VarianceLBPHistogram

from .timing import print_table, seconds

WINDOW = 32
STATISTICS = ["contrast", "homogeneity", "energy", "correlation"]


def gravel(side):
    return np.pad(skimage.data.gravel(), (0, max(side - 512, 0)), "reflect")[:side, :side]


def peer_lbp(image, method, n_bins, stride):
    codes = local_binary_pattern(image, 8, 1, method).astype(np.uint8)
    planes = (np.float32(codes == code) for code in range(n_bins))
    return np.dstack([ndimage.uniform_filter(one, WINDOW)[::stride, ::stride] for one in planes])


def peer_haralick(image, stride):
    levels = image // 8
    rows = []
    for top in range(0, len(image), stride):
        for left in range(0, image.shape[1], stride):
            window = levels[top : top + WINDOW, left : left + WINDOW]
            matrix = graycomatrix(window, [1, 2, 4], np.arange(4) * np.pi / 4, 32, True)
            rows.append([graycoprops(matrix, name).mean(axis=1) for name in STATISTICS])
    return rows


def speed_rows():
    jobs = {
        "riu2 LBP": ("riu2", "uniform", 10),
        "u2 LBP": ("u2", "nri_uniform", 59),
    }
    for name, (mapping, method, n_bins) in jobs.items():
        lbp = VarianceLBPHistogram([(8, 1)], mapping=mapping, normalize="l1")
        for side, stride in (200, 16), (2000, 16), (2000, 1):
            yield compare(name, lbp, side, stride, peer_lbp, method, n_bins)
    yield compare("Haralick", HaralickFeatures(statistics=STATISTICS), 512, 16, peer_haralick)


def compare(name, descriptor, side, stride, peer, *arguments):
    image = gravel(side)
    local = LocalFeatures(descriptor, window=WINDOW, stride=stride)
    ours = seconds(lambda: local.fit_transform([image]))
    theirs = seconds(lambda: peer(image, *arguments, stride))
    return name, side, stride, f"{1000 * ours:.3g}", f"{theirs / ours:.1f}x"


def memory_row():
    """Run in a process of its own, whose peak is then this job's."""
    local = LocalFeatures(VarianceLBPHistogram(), window=WINDOW)
    image = gravel(10_000)
    time = seconds(lambda: local.fit_transform([image]), budget=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print_table(["10,000 x 10,000", "Seconds", "GiB"], [["LBP", f"{time:.1f}", f"{peak:.2f}"]])


if __name__ == "__main__":
    if sys.argv[1:] == ["memory"]:
        memory_row()
    else:
        subprocess.check_call([sys.executable, "-m", __spec__.name, "memory"])
        print_table(["Features", "Side", "Stride", "ms", "Against the peer"], speed_rows())
