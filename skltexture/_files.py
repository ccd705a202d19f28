"""Image files and Pillow images to the arrays that a viewer shows."""

import os
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps


def read_image(file: str | os.PathLike[str] | BinaryIO) -> np.ndarray:
    """Read an image file into an ``(H, W)`` or ``(H, W, C)`` array."""
    with Image.open(file) as image:
        return from_pillow(image)


def from_pillow(image: Image.Image) -> np.ndarray:
    """Convert a Pillow image, with its orientation and palette applied."""
    image = ImageOps.exif_transpose(image)
    if image.mode not in ("1", "L", "LA", "RGB", "RGBA", "F") and image.mode[0] != "I":
        image = image.convert("RGBA")
    return np.asarray(image)
