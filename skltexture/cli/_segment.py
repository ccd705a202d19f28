"""``skltexture segment``."""

import argparse
import os
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from .._input.files import SUFFIXES
from .._input.images import Picture
from .._input.masks import with_masks
from .._operators.display import overlay
from .._running.workers import in_order
from ..segmentation import TextureSegmenter
from ._inputs import configure, files_behind, list_files, prepare
from ._outputs import check_outputs, staged, write_csv

_NO_DATA = 255


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    files = list(dict.fromkeys(list_files(options.images, but_not=options.masks)))
    items = with_masks(files, options.masks)
    outputs = _output_paths(files, options.output, "overlay" if options.overlay else "labels")
    check_outputs(outputs, [".png", ".tif", ".tiff"], files_behind(items))
    images = prepare(items, options.crop, options.scale)

    segmenter = configure(TextureSegmenter(options.segments), options)
    segmenter._check_params()
    if len(images) > 1:
        segmenter.fit_many(images.items)

    def segment(index: int, draft: Path) -> np.ndarray:
        def write(picture: Picture) -> np.ndarray:
            labels = (segmenter.predict if len(images) > 1 else segmenter.fit_predict)(picture)
            stored = np.where(labels < 0, _NO_DATA, labels).astype(np.uint8)
            Image.fromarray(overlay(picture, labels) if options.overlay else stored).save(draft)
            return np.bincount(stored.ravel(), minlength=_NO_DATA)[: segmenter.n_segments_]

        return images.take([index]).but(verbose=0).map(write)[0]  # Its errors name the file.

    with staged(outputs) as drafts, in_order(segment, enumerate(drafts), options.jobs) as done:
        is_quiet = not images.verbose
        areas = list(tqdm(done, total=len(files), unit="image", leave=False, disable=is_quiet))

    write_csv(
        None,
        ["file", "segment", "pixels", "share"],
        [[file] for file, counts in zip(files, areas, strict=True) for _ in counts],
        (
            [str(label), str(count), f"{count / counts.sum():.4f}"]
            for counts in areas
            for label, count in enumerate(counts)
        ),
    )


def _output_paths(files: list[Path], output: Path, ending: str) -> list[Path]:
    """Name a file for each image. In a folder, the images' own subfolders are kept."""
    if output.suffix.lower() in SUFFIXES and not output.is_dir():
        if len(files) > 1:
            raise ValueError(f"For {len(files)} images, -o must name a folder. Got {output}.")
        return [output]
    files = [file.parent.resolve() / file.name for file in files]
    common = os.path.commonpath([file.parent for file in files])
    uses = Counter(str(file.with_suffix("")).casefold() for file in files)
    names = [
        file if uses[str(file.with_suffix("")).casefold()] > 1 else file.with_suffix("")
        for file in files
    ]
    return [output / f"{name.relative_to(common)}_{ending}.png" for name in names]
