"""What cameras, microscopes and editors leave in a picture, to add to 8-bit images."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

BAR = np.s_[-14:-10, -60:-10]


def put(image, where, value, dtype=None):
    image = image.astype(dtype or image.dtype)
    image[where] = value
    return image


def border(image, width, value):
    return put(image, ~np.pad(np.ones(np.subtract(image.shape[:2], 2 * width), bool), width), value)


def jpeg(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=90)
    return np.asarray(Image.open(file))


def text(image, corner, words, color="white", size=14):
    sheet = Image.fromarray(image)
    sheet = sheet if color in ("white", "black") else sheet.convert("RGB")
    ImageDraw.Draw(sheet).text(corner, words, fill=color, font=ImageFont.load_default(size))
    return np.asarray(sheet)


def radius(image):
    """Return each pixel's distance from the middle, where that of the nearest side is 1."""
    rows, columns = np.indices(image.shape[:2])
    return np.hypot(rows - rows.mean(), columns - columns.mean()) / (min(rows.shape) / 2)


def glare(image):
    return (image.T + 600 * np.exp(-((radius(image) / 0.17) ** 2)).T).T.clip(0, 255).astype("u1")


def specks(image):
    chance = np.random.default_rng(0).random(image.shape[:2])
    return put(put(image, chance < 0.001, 0), chance > 0.999, 255)


FLAWS = {
    "A black border of 1 pixel": lambda image: border(image, 1, 0),
    "A black border of 2 pixels": lambda image: border(image, 2, 0),
    "A grey frame of 4 pixels": lambda image: border(image, 4, 128),
    "A white frame of 11 pixels, then JPEG": lambda image: jpeg(border(image, 11, 255)),
    "JPEG alone": jpeg,
    "Letterboxing": lambda image: np.concatenate([0 * image[:60], image, 0 * image[:60]]),
    "A data bar with text": lambda image: text(
        put(image, np.s_[-24:], 0), (4, len(image) - 19), "15.0kV x500 WD 10mm 20um", size=12
    ),
    "Corners, from a turn by 20 degrees": lambda image: np.asarray(
        Image.fromarray(image).rotate(20)
    ),
    "A round field of view": lambda image: put(image, radius(image) > 0.95, 0),
    "One pixel at -1000": lambda image: put(image, (50, 60), -1000, np.float32),
    "Three pixels at 65535": lambda image: put(image, ([5, 50, 90], [70, 9, 99]), 65535, np.uint16),
    "Salt and pepper on 0.2%": specks,
    "A dead column": lambda image: put(image, np.s_[:, 70], 0),
    "A white scale bar, 4 x 50": lambda image: put(image, BAR, 255),
    "The same with its length, then JPEG": lambda image: jpeg(
        text(put(image, BAR, 255), (image.shape[1] - 55, len(image) - 32), "50 um")
    ),
    "A white caption": lambda image: text(image, (6, 6), "Sample 12 A"),
    "A black caption": lambda image: text(image, (6, 6), "Sample 12 A", "black"),
    "An orange time stamp": lambda image: text(image, (20, len(image) - 22), "'21 03 04", "orange"),
    "A saturated patch, 40 x 40": lambda image: put(image, np.s_[60:100, 50:90], 255),
    "Soft glare": glare,
    "An offset of 1000": lambda image: image.astype(np.uint16) + 1000,
    "An offset of 100": lambda image: image.astype(np.uint16) + 100,
}
