"""Time each descriptor against SciPy and OpenCV versions of it, on one thread.

python -m benchmarks.descriptor_speed [--sides 64 200 1024] [--only clbp bif]
"""

import argparse
import functools

import cv2
import numpy as np
import skimage.data

from skltexture import descriptors

from .descriptor_peers import GRAYCOPROPS, OpenCVPeer, SciPyPeer
from .timing import print_table, seconds

ESTIMATORS = {
    "clbp": descriptors.CLBPHistogram(),
    "lbp_fourier": descriptors.LBPFourierHistogram(),
    "dominant_lbp": descriptors.DominantLBPHistogram(),
    "lbpv": descriptors.LBPVHistogram(),
    "gabor_lbp": descriptors.GaborLBPHistogram(),
    "monogenic_lbp": descriptors.MonogenicLBPHistogram(),
    "mr8": descriptors.MR8TextonHistogram(100),  # As for ten classes.
    "bif": descriptors.BIFHistogram(),
    "mrelbp": descriptors.MRELBPHistogram(),
    "letrist": descriptors.LETRISTHistogram(),
    "haralick": descriptors.HaralickFeatures(statistics=GRAYCOPROPS),
}


def compare(name, side):
    """Return one row of the table. Ours is timed through ``transform``, checks and all."""
    image = np.tile(skimage.data.gravel(), (side // 512 + 1,) * 2)[:side, :side].copy()
    images = [image] * max(1, 200_000 // image.size // 4)
    estimator = ESTIMATORS[name].fit([image])
    learnt = [getattr(estimator, each)[0] for each in ("textons_",) if hasattr(estimator, each)]
    learnt += getattr(estimator, "n_patterns_", [[]])[0]
    features, ours = estimator.transform([image])[0], seconds(lambda: estimator.transform(images))
    row = [type(estimator).__name__, side, f"{1e3 * ours / len(images):.3g}"]
    for peer in SciPyPeer(), OpenCVPeer():
        describe = functools.partial(run_peer, getattr(peer, name), images, learnt)
        # The peers have no rule for ties, which moves a few percent of the pixels.
        gap = abs(describe()[0] - features).sum() / abs(features).sum()
        assert gap < 0.25, f"{type(peer).__name__}.{name} computes something else: {gap:.2f}"
        row.append(f"{seconds(describe) / ours:.1f}x")
    return row


def run_peer(describe, images, learnt):
    return [describe(image, *learnt) for image in images]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[64, 200, 1024])
    parser.add_argument("--only", nargs="+", choices=ESTIMATORS, default=list(ESTIMATORS))
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    print_table(
        ["Descriptor", "Side", "ms per image", "Against SciPy", "Against OpenCV"],
        (compare(name, side) for name in arguments.only for side in arguments.sides),
    )


if __name__ == "__main__":
    main()
