"""The kernels against their peers, with the answers checked, and across sizes and threads."""

import subprocess
import sys
import time
import tracemalloc
from functools import partial

import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.pipeline import make_pipeline

from benchmarks import kernel_peers as peers
from benchmarks.timing import print_table, seconds
from skltexture import (
    BEMDDecomposer,
    ChiSquareNN,
    PCAPatternMap,
    VarianceLBPHistogram,
    bemd,
    lbp_map,
    make_vsbemd_lbp,
)

RINGS = [(8, 1), (16, 2), (24, 3)]
THREE_SIFTS = {"max_sifts": 3, "tol": 0}


def sample(data, count):
    """Read images from all over the collection."""
    chosen = np.random.default_rng(1).permutation(len(data.images))[:count]
    return np.array([Image.open(data.images[i]).convert("L") for i in chosen]), data.target[chosen]


def each(function, images, *args, **options):
    return [function(image, *args, **options) for image in images]


def image_jobs():
    """Yield each job's name, peer, function and estimator."""
    yield (
        "BEMD, 2 modes x 3 sifts, against SciPy's Clough-Tocher",
        partial(peers.scipy_bemd, n_sifts=3),
        partial(bemd, **THREE_SIFTS),
        BEMDDecomposer(**THREE_SIFTS),
    )
    fast = peers.fast_adaptive_bemd
    yield "BEMD, defaults, against PySDKit's FAEMD2D", fast, bemd, BEMDDecomposer()
    filtered = partial(bemd, envelope="filter"), BEMDDecomposer(envelope="filter")
    yield "BEMD, filter envelopes, against the same", fast, *filtered
    for n_points, radius in RINGS:
        yield (
            f"LBP ({n_points}, {radius}), against scikit-image",
            partial(peers.lbp_histogram, n_points=n_points, radius=radius),
            partial(lbp_map, n_points=n_points, radius=radius),
            VarianceLBPHistogram([(n_points, radius)], normalize="l1"),
        )
    patterns = PCAPatternMap().fit([np.eye(8)])
    peer = partial(peers.patterns, templates=np.float32(patterns.templates_))
    yield "Pattern histogram, against OpenCV", peer, None, patterns


def agreement(name, peer, estimator, images):
    """Check the answers, and say how closely they agree."""
    if "SciPy" in name:  # One sift: after that, tiny differences choose other support points.
        pairs = zip(each(bemd, images, 1), each(peers.scipy_bemd, images, 1), strict=True)
        inner = np.s_[0, 10:-10, 10:-10]
        least = min(np.corrcoef(a[inner].ravel(), b[inner].ravel())[0, 1] for a, b in pairs)
        assert least > 0.93
        return f"mode 0 correlates {least:.2f}"
    if "BEMD" in name:
        np.testing.assert_allclose(estimator.transform(images).sum(axis=1), images, atol=1e-3)
        return "sums to the image"
    untied = images + np.random.default_rng(0).random(images.shape) / 2
    untied = np.rint(untied * 2**14).astype(np.int32)  # scikit-image warns about floats.
    gap = abs(estimator.transform(untied) - each(peer, untied)).sum(axis=1).max()
    assert gap < 0.002
    return f"L1 gap {gap:.4f}"


def against_peers(data):
    images, _ = sample(data, 64)

    def rows():
        for name, peer, function, estimator in image_jobs():
            pipeline = make_pipeline(estimator)
            for side in 32, 200:
                few = images[: 6 if "BEMD" in name else None, :side, :side].copy()
                theirs = seconds(partial(each, peer, few))
                ours = [
                    function and seconds(partial(each, function, few)),
                    seconds(partial(estimator.transform, few)),
                    seconds(partial(pipeline.fit_transform, few)),
                ]
                ratios = [f"{theirs / time:.1f}x" if time else "" for time in ours]
                check = agreement(name, peer, estimator, few) if side > 32 else ""
                yield name, side, f"{ours[1] / len(few) * 1e3:.3f}", *ratios, check

    header = "Job", "Side", "ms", "Function", "Estimator", "Pipeline", "Answers"
    print_table(header, rows())

    images, labels = sample(data, 2000)
    tables = {
        "LBP rows": VarianceLBPHistogram().transform(images),
        "Uniform noise, which the bound cannot prune": np.random.default_rng(0).random((2000, 302)),
    }

    def neighbor_rows():
        for name, table in tables.items():
            job = table[:1000], labels[:1000], table[1000:]
            assert (classify(*job) == peers.nearest_labels(*job)).all()
            ours, theirs = (seconds(partial(f, *job)) for f in (classify, peers.nearest_labels))
            yield name, f"{ours * 1e3:.1f}", f"{theirs / ours:.1f}x"

    header = "ChiSquareNN, 1,000 x 1,000", "ms", "Against additive_chi2_kernel"
    print_table(header, neighbor_rows())


def classify(rows, labels, queries):
    return ChiSquareNN().fit(rows, labels).predict(queries)


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def across_sizes(data):
    tiles, _ = sample(data, 400)
    real = tiles.reshape(20, 20, 200, 200).swapaxes(1, 2).reshape(4000, 4000)
    noise = np.random.default_rng(0).random(real.shape, np.float32)
    kinds = {
        "real": real,
        "noisy": noise,
        "smooth": ndimage.gaussian_filter(noise, 6),
        "flat-topped": real.clip(*np.percentile(real, [25, 75]).astype(np.uint8)),
    }
    steps = {
        "BEMD": BEMDDecomposer(),
        "BEMD, filter": BEMDDecomposer(envelope="filter"),
        "LBP (8, 1) + (16, 2)": VarianceLBPHistogram(),
        "Pattern histogram": PCAPatternMap(),
    }
    sides = 200, 1000, 4000

    def rows():
        for name, step in steps.items():
            for kind, image in kinds.items():
                times = []
                for side in sides:  # Smaller sizes are cut from all along the diagonal.
                    crops = [image[at : at + side, at : at + side] for at in range(0, 4000, side)]
                    crops = [crop.copy() for crop in crops]
                    job = partial(each, lambda crop, step=step: step.transform([crop]).shape, crops)
                    times.append(seconds(job, 0.1) / side**2 / len(crops))
                memory = peak_bytes(partial(step.transform, [image])) / image.size
                figures = [f"{time * 1e9:.1f}" for time in times]
                yield name, kind, *figures, f"{max(times) / min(times):.1f}x", f"{memory:.0f}"

    header = [f"ns per pixel at {side}" for side in sides]
    print_table(["Step", "Image", *header, "Spread", "Bytes per pixel"], rows())


FIRST_IMAGE = """
import time, numpy, sklearn.base, sklearn.pipeline
start = time.perf_counter()
from skltexture import make_vsbemd_lbp
make_vsbemd_lbp()[:-1].fit_transform(numpy.random.randint(256, size=(1, 200, 200), dtype="u1"))
print(time.perf_counter() - start)
"""


def threads_and_start(data):
    images, _ = sample(data, 2000)
    steps = {
        "BEMD": (BEMDDecomposer(), 200),
        "LBP": (VarianceLBPHistogram(), 2000),
        "Pattern histogram": (PCAPatternMap(), 2000),
        "The paper's features": (make_vsbemd_lbp()[:-1], 200),
    }

    def rows():
        for name, (step, count) in steps.items():
            job, times = partial(step.fit_transform, images[:count]), []
            for n_jobs in 1, 2:
                step.set_params(n_jobs=n_jobs)
                times.append(seconds(job, 3, time.perf_counter))
            yield f"{name}, n_jobs=2 against 1", f"{times[0] / times[1]:.2f}x"
        command = [sys.executable, "-c", FIRST_IMAGE]
        wait = min(float(subprocess.check_output(command)) for _ in range(4))
        yield "First image of a new process, after importing scikit-learn", f"{wait:.2f} s"

    print_table(["Check", "Measured"], rows())
