"""Time make_texture_classifier against DINOv2-small on one thread, and show how fitting scales.

    python -m benchmarks.classifier_speed [--fit 2500 5000 10000 20000]

DINOv2-small needs the network extra. --fit measures fitting instead. Images are 200 x 200.
"""

import argparse
import resource
import time

import numpy as np
import skimage.data
from threadpoolctl import threadpool_limits

from skltexture import make_texture_classifier

from .classifier_tools import dinov2
from .timing import print_table, seconds


def crops(photos, count, side=200):
    """Return random crops, as views that take no memory, and each one's photograph."""
    rng = np.random.default_rng(0)
    y = np.arange(count) % len(photos)
    corners = rng.integers(min(photos[0].shape[:2]) - side, size=(count, 2))
    images = [
        photos[label][top : top + side, left : left + side]
        for label, (top, left) in zip(y, corners, strict=True)
    ]
    return images, y


def predict_rows(photos):
    color = [np.dstack([photo, photo.T, photo[::-1]]) for photo in photos]
    for kind, source, n_train, batch in (
        ("grey", photos, 30, 100),
        ("grey", photos, 30, 1),
        ("colour", color, 30, 100),
        ("grey", photos, 300, 100),
        ("grey", photos, 300, 1),
    ):
        model, (images, _) = (
            make_texture_classifier().fit(*crops(source, n_train)),
            crops(source, batch),
        )
        ours = seconds(lambda model=model, images=images: model.predict(images)) / batch
        peer = seconds(lambda images=images: dinov2()(images[0]), budget=1)
        yield kind, n_train, batch, f"{1e3 * ours:.2f}", f"{1e3 * peer:.0f}", f"{peer / ours:.0f}x"


def fit_rows(photos, counts):
    make_texture_classifier().fit(*crops(photos, 3))  # Compiles.
    for count in sorted(counts):  # The peak only rises, so the smallest goes first.
        start = time.process_time()
        with threadpool_limits(1):
            make_texture_classifier().fit(*crops(photos, count))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # KiB on Linux.
        yield count, f"{time.process_time() - start:.0f}", f"{peak:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", type=int, nargs="+")
    counts = parser.parse_args().fit
    photos = [skimage.data.brick(), skimage.data.grass(), skimage.data.gravel()]
    if counts:
        print_table(["Training images", "CPU seconds", "Peak GiB"], fit_rows(photos, counts))
    else:
        header = "Images", "Trained on", "Per call", "ms per image", "DINOv2-small, ms", "Speed"
        print_table(header, predict_rows(photos))


if __name__ == "__main__":
    main()
