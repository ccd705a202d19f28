"""Time a row per object, and the reading of label files and of bands.

python -m benchmarks.objects
"""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage
from skimage.feature import local_binary_pattern
from skimage.measure import regionprops

from skltexture import VarianceLBPHistogram
from skltexture._input.files import read_image
from skltexture._input.labels import read_labels
from skltexture.datasets import extract_regions, make_texture

from .timing import print_table, seconds

CELL = 40


def discs(side):
    """Return a label image with a disc 36 pixels wide in every cell."""
    rows, columns = np.ogrid[:side, :side]
    inside = np.hypot(rows % CELL - CELL / 2, columns % CELL - CELL / 2) < 18
    return ((rows // CELL * (side // CELL) + columns // CELL + 1) * inside).astype(np.uint16)


def our_rows(image_file, label_file):
    regions = extract_regions([image_file], [label_file])
    return VarianceLBPHistogram().transform(regions.images)


def peer_rows(image_file, label_file):
    """Count the same neighborhoods with scikit-image, without weighting them by variance."""
    rows = []
    for region in regionprops(tifffile.imread(label_file), tifffile.imread(image_file)):
        row = []
        for n_points, radius in (8, 1), (16, 2):
            codes = local_binary_pattern(region.image_intensity, n_points, radius, "nri_uniform")
            counted = ndimage.minimum_filter(region.image, 2 * radius + 1, mode="constant")
            n_bins = n_points * (n_points - 1) + 3
            row.append(np.bincount(codes[counted].astype(int), minlength=n_bins))
        rows.append(np.concatenate(row))
    return np.array(rows)


def peer_colors(file):
    """Number a painted file's colors in the usual way."""
    rgb = np.asarray(Image.open(file)).astype(np.int32)
    return np.unique(rgb @ [1 << 16, 1 << 8, 1], return_inverse=True)


def row(name, ours, peer_name, peer):
    own = seconds(ours)
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return name, f"{own * 1e3:,.0f}", f"{peak:.0f}", peer_name, f"{seconds(peer) / own:.2f}x"


def rows(folder):
    files = folder / "image.tif", folder / "objects.tif"
    for side in 400, 4000:
        tifffile.imwrite(files[0], np.tile(make_texture("sand", (400, 400)), [side // 400] * 2))
        tifffile.imwrite(files[1], discs(side))
        name = f"LBP of {(side // CELL) ** 2:,} objects in {side:,} x {side:,}"
        yield row(name, lambda: our_rows(*files), "scikit-image", lambda: peer_rows(*files))

    painted = folder / "painted.png"
    colors = np.uint8([[255, 0, 0], [0, 160, 0], [0, 0, 255]])
    Image.fromarray(colors[discs(2000) % 3]).save(painted)
    yield row(
        "Read an RGB label image of 2,000 x 2,000",
        lambda: read_labels([painted])[0],
        "Pillow and `numpy.unique`",
        lambda: peer_colors(painted),
    )
    bands = folder / "bands.ome.tif"
    tifffile.imwrite(bands, np.array([discs(2000)] * 8), metadata={"axes": "CYX"})
    name = "Read an OME-TIFF of 8 x 2,000 x 2,000"
    yield row(name, lambda: read_image(bands), "tifffile", lambda: tifffile.imread(bands))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["Job", "ms", "Peak MiB", "Peer", "Speed against it"], rows(Path(scratch)))
