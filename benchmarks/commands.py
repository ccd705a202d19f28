"""Time every loader and every command, on small and large inputs.

python -m benchmarks.commands [loaders] [commands] [objects] [memory] [cold]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import skimage.transform
import tifffile
from PIL import Image
from sklearn.datasets import load_files

from skltexture import ImagePreprocessor, VarianceLBPHistogram
from skltexture._input.files import read_image
from skltexture.datasets import TEXTURE_KINDS, extract_tiles, load_folder, make_texture

from .timing import print_table, seconds


def write_folder(folder, per_class, side, suffix=".png", n_classes=3):
    """Write random crops of generated textures, as 16 bits if they are TIFF."""
    random = np.random.default_rng(0)
    for kind in TEXTURE_KINDS[:n_classes]:
        (folder / kind).mkdir(parents=True)
        sheet = make_texture(kind, (side + 400, side + 400), random_state=0)
        for index, (top, left) in enumerate(random.integers(0, 400, (per_class, 2))):
            image = sheet[top : top + side, left : left + side]
            image = image * np.uint16(257) if suffix == ".tif" else image
            Image.fromarray(image).save(folder / kind / f"{index}{suffix}", compress_level=1)
    return folder


def compare(name, ours, peers):
    """Return a row with our time and the fastest peer's."""
    times = {peer: seconds(job) for peer, job in peers.items()}
    fastest, own = min(times, key=times.get), seconds(ours)
    return name, f"{own * 1e3:.3g}", fastest, f"{times[fastest] / own:.2f}x"


def reading_rows(scratch, side, grey, color):
    deep = color * np.uint16(257)
    for name, image in {"grey.png": grey, "rgb.jpg": color, "rgb16.png": deep}.items():
        cv2.imwrite(scratch / name, image)
    tifffile.imwrite(scratch / "grey16.tif", deep[..., 0])
    for name in "grey.png", "rgb.jpg", "rgb16.png", "grey16.tif":
        file = scratch / name
        yield compare(
            f"read {name}, {side} x {side}",
            lambda file=file: read_image(file),
            {"OpenCV": lambda file=file: cv2.imread(file, cv2.IMREAD_UNCHANGED)},
        )


def rescaling_rows(side, grey):
    size, step = (round(0.3 * side),) * 2, ImagePreprocessor(scale=0.3)
    for peer, job in {
        "OpenCV": lambda: cv2.resize(grey.astype("f4"), size, interpolation=cv2.INTER_AREA),
        "Pillow": lambda: Image.fromarray(grey).convert("F").resize(size, Image.BILINEAR),
        "scikit-image": lambda: skimage.transform.rescale(grey, 0.3, anti_aliasing=True),
    }.items():
        yield compare(
            f"rescale by 0.3, {side} x {side}", lambda: step.transform([grey]), {peer: job}
        )


def loader_rows(scratch):
    cv2.setNumThreads(1)
    for side in 200, 3000:
        grey = make_texture("sand", (side, side), random_state=0)
        yield from reading_rows(scratch, side, grey, np.dstack([grey, grey.T, grey[::-1]]))
        yield from rescaling_rows(side, grey)
    for per_class in 10, 3000:
        folder = write_folder(scratch / f"listing{per_class}", per_class, 8)
        yield compare(
            f"load_folder, {3 * per_class} files",
            lambda folder=folder: load_folder(folder),
            {
                "load_files, names only": lambda folder=folder: load_files(
                    folder, load_content=False
                )
            },
        )
    files, lbp = (
        load_folder(write_folder(scratch / "tiled", 2, 2048)).images,
        VarianceLBPHistogram(),
    )
    yield compare(
        "extract_tiles + LBP, 6 files of 2048 x 2048",
        lambda: lbp.transform(extract_tiles(files).images),
        {"LBP on the whole files": lambda: lbp.transform(files)},
    )


def run_command(arguments, scratch, **environment):
    """Return a command's seconds on the clock, its CPU seconds, and its peak MiB."""
    command = [sys.executable, "-m", "skltexture", *arguments.split()]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | environment
    # A child of this large process would start with its peak, so a small one starts the command.
    measure = (
        "import resource, subprocess, sys;"
        "done = subprocess.run(sys.argv[1:], capture_output=True);"
        "assert done.returncode in (0, 3), done.stderr;"  # 3 says that defects were found.
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
    )
    start = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, "-c", measure, *command], cwd=scratch, env=environment
    )
    cpu, peak = map(float, output.split())
    return f"{time.perf_counter() - start:.2f}", f"{cpu:.2f}", f"{peak:.0f}"


def write_labels(folder, side):
    """Write two images of two textures each, and their scribbles."""
    scribbles = np.zeros((side, side), np.uint8)
    scribbles[side // 4 : -side // 4, side // 4 : side // 4 + 5] = 1
    scribbles[:, ::-1][scribbles == 1] = 2
    for part in "images", "labels":
        (folder / part).mkdir(parents=True)
    for seed in range(2):
        halves = [
            make_texture(kind, (side, side // 2), random_state=seed) for kind in TEXTURE_KINDS[:2]
        ]
        Image.fromarray(np.hstack(halves)).save(folder / f"images/{seed}.png", compress_level=1)
        Image.fromarray(scribbles).save(folder / f"labels/{seed}.png")


def command_rows(scratch):
    yield "`--help`", "", *run_command("--help", scratch)
    for name, per_class, side, suffix in ("small", 10, 200, ".png"), ("large", 3, 2048, ".tif"):
        write_folder(scratch / name, per_class, side, suffix)
        write_labels(scratch / f"{name}_drawn", side)
        drawn = f"{name}_drawn/images --labels {name}_drawn/labels --unlabeled 0"
        for title, arguments in {
            "evaluate": name,
            "classify": f"{name} {name} --save classifier.joblib",
            "classify --model": f"classifier.joblib {name}",
            "select": f"{name} -n 3",
            "segment -n 3": f"{name} -o out",
            "segment --train": f"{drawn} -o out {name} --save pixels.joblib",
            "segment --model": f"pixels.joblib {name} -o out",
            "inspect": f"{name}/{TEXTURE_KINDS[0]} {name} --save detector.joblib",
            "inspect --model": f"detector.joblib {name}",
            "features": f"{name} -o out.csv",
            "decompose": f"{name}/{TEXTURE_KINDS[0]}/0{suffix} -o out.tif",
            "surface": name,
        }.items():
            if name == "small":
                run_command(f"{title} {arguments}", scratch)  # Compiles.
            size = f"{1 if title == 'decompose' else 3 * per_class} of {side} x {side}"
            yield f"`{title}`", size, *run_command(f"{title} {arguments}", scratch)


def object_rows(scratch):
    rows, columns = np.ogrid[:4000, :4000]
    labels = (rows // 40 * 100 + columns // 40 + 1).astype(np.uint16)
    radii = np.random.default_rng(0).integers(4, 20, 10_001, dtype=np.int16)
    labels[(rows % 40 - 20) ** 2 + (columns % 40 - 20) ** 2 > radii[labels] ** 2] = 0
    tifffile.imwrite(scratch / "labels.tif", labels)
    tifffile.imwrite(scratch / "cells.tif", make_texture("sand", labels.shape, random_state=0))
    arguments = "features cells.tif --regions labels.tif -o out.csv"
    run_command(arguments, scratch)  # Compiles.
    yield "`features --regions`", "10,000 objects in 4000 x 4000", *run_command(arguments, scratch)


def memory_rows(scratch):
    run_command(f"evaluate {write_folder(scratch / 'few', 3, 200).name}", scratch)  # Compiles.
    for per_class in 50, 500:
        folder = write_folder(scratch / f"many{per_class}", per_class, 200)
        size = f"{3 * per_class} of 200 x 200"
        yield "`evaluate`", size, *run_command(f"evaluate {folder.name}", scratch)


def cold_rows(scratch):
    for state in "compiling", "compiled":
        cache = str(scratch / "kernels")
        yield (
            f"`evaluate`, {state}",
            "built in",
            *run_command("evaluate", scratch, NUMBA_CACHE_DIR=cache),
        )


def main():
    commands = ["Command", "Images", "Seconds", "CPU seconds", "Peak MiB"]
    tables = {
        "loaders": (["Job", "ms", "Peer", "Speed against it"], loader_rows),
        "commands": (commands, command_rows),
        "objects": (commands, object_rows),
        "memory": (commands, memory_rows),
        "cold": (commands, cold_rows),
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)} (default: all)")
    with tempfile.TemporaryDirectory() as scratch:
        for name in parser.parse_args().tables or tables:
            header, rows = tables[name]
            print_table(header, rows(Path(scratch)))


if __name__ == "__main__":
    main()
