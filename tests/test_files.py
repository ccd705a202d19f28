import io
import pickle
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import skimage.data
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from skltexture import VarianceLBPHistogram
from skltexture._input.files import from_pillow, read_image
from skltexture._input.images import as_picture
from skltexture._input.listing import find_images

GREY = skimage.data.gravel()[:40, :56]
RGB = skimage.data.coffee()[100:140, 200:256]
BLACK_WHITE = np.where(GREY > 128, 255, 0).astype(np.uint8)
DIM_GREY = GREY.astype(np.uint16) + 3  # Nothing is left of these in the top 8 bits.
DIM_RGB = RGB.astype(np.uint16) + 3
ALPHA = np.where(GREY > 60, 255, 0).astype(np.uint8)
RGBA = np.dstack([RGB, ALPHA])
DEEP_GREY_ALPHA = np.dstack([DIM_GREY, ALPHA * np.uint16(257)])
PALETTE = Image.fromarray(RGB).quantize(32)


def pillow(image, format, **options):
    file = io.BytesIO()
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    image.save(file, format, **options)
    return file.getvalue()


def tiff(*pages, bigtiff=False, byteorder=None, **options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file, bigtiff=bigtiff, byteorder=byteorder) as writer:
        for page in pages:
            page, own = page if isinstance(page, tuple) else (page, {})
            writer.write(page, **options, **own)
    return file.getvalue()


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def deep_png(array, *chunks):
    data = imagecodecs.png_encode(np.ascontiguousarray(array))
    return data[:33] + b"".join(chunks) + data[33:]


def read(data):
    return read_image(io.BytesIO(data))


EXACT = {
    **{f"grey {kind}": (pillow(GREY, kind), GREY) for kind in ("PNG", "TIFF", "BMP", "PPM")},
    **{f"rgb {kind}": (pillow(RGB, kind), RGB) for kind in ("PNG", "TIFF", "BMP", "PPM")},
    **{
        f"1-bit {kind}": (pillow(BLACK_WHITE > 0, kind), BLACK_WHITE)
        for kind in ("PNG", "TIFF", "BMP", "PPM")
    },
    **{f"16-bit {kind}": (pillow(DIM_GREY, kind), DIM_GREY) for kind in ("PNG", "TIFF", "PPM")},
    **{
        f"palette {kind}": (pillow(PALETTE, kind), np.asarray(PALETTE.convert("RGB")))
        for kind in ("PNG", "TIFF", "BMP", "GIF")
    },
    **{f"rgba {kind}": (pillow(RGBA, kind), RGBA) for kind in ("PNG", "TIFF")},
    **{
        f"grey + alpha {kind}": (pillow(np.dstack([GREY, ALPHA]), kind), np.dstack([GREY, ALPHA]))
        for kind in ("PNG", "TIFF")
    },
    **{
        f"{method} TIFF": (tiff(DIM_GREY, compression=method, predictor=True), DIM_GREY)
        for method in ("lzw", "zlib", "zstd")
    },
    **{
        f"{dtype} TIFF": (tiff(GREY.astype(dtype) - 7), GREY.astype(dtype) - 7)
        for dtype in ("int16", "int32", "uint32", "float16", "float32", "float64")
    },
    "LERC TIFF": (tiff(DIM_GREY, compression="lerc"), DIM_GREY),
    "lossless WebP": (pillow(RGBA, "WEBP", lossless=True, exact=True), RGBA),
    "fax TIFF": (pillow(BLACK_WHITE > 0, "TIFF", compression="group4"), BLACK_WHITE),
    "CMYK TIFF": (pillow(Image.fromarray(RGB).convert("CMYK"), "TIFF"), RGB),
    "16-bit rgb PNG": (deep_png(DIM_RGB), DIM_RGB),
    "16-bit grey + alpha PNG": (deep_png(DEEP_GREY_ALPHA), DEEP_GREY_ALPHA),
    "16-bit PNG, one level transparent": (
        deep_png(DIM_GREY, png_chunk(b"tRNS", struct.pack(">H", 130))),
        np.dstack([DIM_GREY, np.where(DIM_GREY == 130, 0, 65535)]).astype(np.uint16),
    ),
    "PNG, one level transparent": (
        pillow(GREY, "PNG", transparency=130),
        np.dstack([GREY, np.where(GREY == 130, 0, 255)]).astype(np.uint8),
    ),
    "16-bit rgb TIFF": (tiff(DIM_RGB), DIM_RGB),
    "planar TIFF": (tiff(np.moveaxis(RGB, 2, 0), photometric="rgb", planarconfig="separate"), RGB),
    "tiled BigTIFF": (tiff(DIM_RGB, tile=(16, 16), bigtiff=True), DIM_RGB),
    "big-endian TIFF": (tiff(DIM_GREY, byteorder=">"), DIM_GREY),
    "white is zero": (tiff(255 - GREY, photometric="miniswhite"), GREY),
    "white is zero, 16-bit": (tiff(65535 - DIM_GREY, photometric="miniswhite"), DIM_GREY),
    "white is zero, 1-bit": (tiff(BLACK_WHITE == 0, photometric="miniswhite"), BLACK_WHITE),
    "4-bit TIFF": (tiff(GREY // 16, bitspersample=4), GREY // 16 * 17),
    "a fourth channel that is no alpha": (
        tiff(RGBA, extrasamples=["unspecified"]),
        np.moveaxis(RGBA, 2, 0),
    ),
    "thumbnail last": (tiff(GREY, (RGB[::4, ::4], {"subfiletype": 1})), GREY),
    "thumbnail first": (tiff((RGB[::4, ::4], {"subfiletype": 1}), GREY), GREY),
    "text PGM": (b"P2\n# a note\n2 2\n255\n0 9\n200 255\n", np.uint8([[0, 9], [200, 255]])),
    "16-bit PPM": (b"P6 56 40 65535\n" + DIM_RGB.astype(">u2").tobytes(), DIM_RGB),
    **{
        f"palette TIFF, times {factor}": (
            tiff(GREY, colormap=np.tile(np.arange(256, dtype=np.uint16) * factor, (3, 1))),
            np.dstack([GREY if factor != 3 else GREY * np.uint16(3)] * 3),
        )
        for factor in (1, 3, 257)
    },
    "12-bit PGM": (b"P5 2 1 4095\n\x00\x01\x0f\xff", np.uint16([[16, 65535]])),
}


@pytest.mark.parametrize("name", EXACT)
def test_lossless_files_give_their_pixels(name):
    data, expected = EXACT[name]
    np.testing.assert_array_equal(read(data), expected, strict=True)


YCBCR = np.asarray(Image.fromarray(RGB).convert("YCbCr"))
LOSSY = {
    "progressive": pillow(RGB, "JPEG", quality=95, progressive=True),
    "CMYK": pillow(Image.fromarray(RGB).convert("CMYK"), "JPEG", quality=95),
    "with a preview": pillow(
        RGB, "MPO", quality=95, save_all=True, append_images=[Image.fromarray(RGB[::2, ::2])]
    ),
    "WebP": pillow(RGB, "WEBP", quality=95),
    "JPEG in TIFF": tiff(RGB, compression="jpeg"),
    "JPEG in a big-endian BigTIFF": tiff(RGB, compression="jpeg", bigtiff=True, byteorder=">"),
    "YCbCr in a big-endian BigTIFF": tiff(YCBCR, photometric="ycbcr", bigtiff=True, byteorder=">"),
    "planar YCbCr": tiff(np.moveaxis(YCBCR, 2, 0), photometric="ycbcr", planarconfig="separate"),
    "YCbCr with LZW": tiff(YCBCR, photometric="ycbcr", compression="lzw"),
}


@pytest.mark.parametrize("name", LOSSY)
def test_lossy_files_give_their_colours(name):
    assert abs(read(LOSSY[name]) - RGB.astype(float)).mean() < 4


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    tagged = pillow(RGB, "PNG", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(tagged))))
    tag = [(0x0112, "H", 1, orientation)]
    cmyk = pillow(Image.fromarray(RGB).convert("CMYK"), "TIFF", exif=exif)
    for data in tagged, pillow(RGB, "WEBP", lossless=True, exif=exif), tiff(RGB, extratags=tag):
        np.testing.assert_array_equal(read(data), upright)
        np.testing.assert_array_equal(from_pillow(Image.open(io.BytesIO(data))), upright)
    np.testing.assert_array_equal(read(cmyk), upright)
    deep = deep_png(DIM_RGB, png_chunk(b"eXIf", exif.tobytes()[6:]))
    np.testing.assert_array_equal(read(deep) - 3, upright)
    assert abs(read(pillow(RGB, "JPEG", quality=95, exif=exif)) - upright.astype(float)).mean() < 4


FRAMES = {"save_all": True, "append_images": [Image.fromarray(255 - GREY)]}
REFUSED = {
    "pages": (tiff(GREY, GREY, GREY), "3 pages.*load_pages"),
    "pages behind one header": (tiff(np.stack([GREY] * 9), truncate=True), "9 pages"),
    "animated PNG": (pillow(GREY, "PNG", **FRAMES), "several frames"),
    "animated WebP": (pillow(GREY, "WEBP", **FRAMES), "several frames"),
    "animated GIF": (pillow(GREY, "GIF", **FRAMES), "several frames"),
    "16-bit CMYK": (tiff(RGBA.astype(np.uint16), photometric="separated"), "lose precision"),
    "16-bit text PPM": (b"P3 1 1 65535\n1 2 3\n", "lose precision"),
    "Aperio's YCbCr": (tiff(RGB, compression=33003, photometric="ycbcr"), "YCbCr in Aperio's"),
    "Aperio's YCbCr, tagged RGB": (tiff(RGB, compression=33003), "YCbCr in Aperio's"),
    "a sensor's mosaic": (tiff(GREY, photometric="cfa"), "CFA color.*is not read"),
    "a raw photograph": (tiff((RGB, {"subfiletype": 1, "subifds": 1}), DIM_GREY), "raw file"),
    "empty": (b"", "damaged"),
    "text": (b"<html>Not found</html>", "is no PNG"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_cause(name):
    data, message = REFUSED[name]
    with pytest.raises(ValueError, match=message):
        read(data)


@pytest.mark.parametrize("name", [name for name in [*EXACT, *LOSSY] if "thumbnail" not in name])
def test_truncated_files_are_refused(name):
    data = LOSSY.get(name) or EXACT[name][0]
    with pytest.raises(ValueError, match="The file"):
        read(data[: len(data) // 2])


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(list(EXACT)), st.integers(0, 200), st.integers(0, 255))
def test_a_damaged_header_gives_an_image_or_a_value_error(name, position, value):
    data = bytearray(EXACT[name][0])
    data[position % len(data)] = value
    try:
        image = read(bytes(data))
    except ValueError:
        return
    assert image.ndim in (2, 3, 4)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(("width", "height"), [(13_300, 13_300), (60_000, 60_000), (70_000, 9)])
def test_the_size_limit_is_checked_from_the_header(width, height, tmp_path):
    data = pillow(GREY, "PNG")
    header = png_chunk(b"IHDR", struct.pack(">II", width, height) + data[24:29])
    with pytest.raises(ValueError, match="past the limit"):
        read(data[:8] + header + data[33:])

    path = tmp_path / "large.tif"
    path.write_bytes(tiff(GREY))
    with tifffile.TiffFile(path, mode="r+b") as file:
        file.pages[0].tags["ImageWidth"].overwrite(width)
        file.pages[0].tags["ImageLength"].overwrite(height)
    with pytest.raises(ValueError, match="past the limit"):
        read_image(path)


def test_content_decides_the_format_and_errors_name_the_file(tmp_path):
    (tmp_path / "really a tiff.png").write_bytes(tiff(GREY))
    np.testing.assert_array_equal(read_image(tmp_path / "really a tiff.png"), GREY)
    (tmp_path / "cut.png").write_bytes(pillow(GREY, "PNG")[:500])
    with pytest.raises(ValueError, match=r"cut\.png: .*truncated"):
        VarianceLBPHistogram().transform(sorted(tmp_path.iterdir()))


@pytest.mark.parametrize("kind", [".nrrd", ".nii.gz", ".json", ".npy", ".h5", ".mha", ".unheard"])
def test_a_format_that_is_not_read_is_named(kind, tmp_path):
    path = tmp_path / f"scan.1{kind}"
    path.write_bytes(b"Some other format")
    with pytest.raises(ValueError, match=rf"{kind}: {kind} files are not read"):
        VarianceLBPHistogram().transform([path])
    for name in "a.png", "slide.SVS", "IM0001", "README", "notes.txt", "Thumbs.db":
        (tmp_path / name).touch()
    with pytest.warns(UserWarning, match="Left out 3 file") as caught:
        assert find_images(tmp_path) == [tmp_path / "a.png"]
    assert all(name in str(caught[0].message) for name in (kind, ".svs", "no extension"))


def two_channels():
    file = io.BytesIO()
    tifffile.imwrite(file, np.array([GREY, ~GREY]), imagej=True, metadata={"axes": "CYX"})
    return file.getvalue()


OPENED = {
    "two channels": two_channels(),
    **{
        name: EXACT[name][0]
        for name in ("16-bit rgb PNG", "16-bit rgb TIFF", "16-bit PPM", "thumbnail first")
    },
}


@pytest.mark.parametrize("name", OPENED)
def test_an_opened_file_is_read_as_its_path_every_time(name, tmp_path):
    path = tmp_path / "image"
    path.write_bytes(OPENED[name])
    with Image.open(path) as opened, Image.open(io.BytesIO(OPENED[name])) as streamed:
        for image in opened, opened, streamed, streamed, pickle.loads(pickle.dumps(opened)):
            np.testing.assert_array_equal(from_pillow(image), read_image(path), strict=True)


CHANGES = {
    "painted": lambda image, path: image.paste(9, (0, 0, 5, 5)),
    "shrunk": lambda image, path: image.thumbnail((20, 20)),
    "at its last frame": lambda image, path: image.seek(1),
    "its file gone": lambda image, path: path.unlink(),
    "its file replaced": lambda image, path: path.unlink() or path.write_bytes(tiff(GREY[::-1])),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_pillow_image_that_differs_from_its_file_is_read_as_it_is(change, tmp_path):
    path = tmp_path / "cells.tif"
    path.write_bytes(two_channels())
    with Image.open(path) as image:
        image.load()
        CHANGES[change](image, path)
        for same in image, image, pickle.loads(pickle.dumps(image)):
            np.testing.assert_array_equal(from_pillow(same), np.asarray(image), strict=True)


@pytest.mark.parametrize("kind", ["TIFF", "PNG", "GIF"])
def test_opened_frames_are_not_dropped(kind):
    image = Image.open(io.BytesIO(pillow(GREY, kind, **FRAMES)))
    with pytest.raises(ValueError, match=r"load_pages.*image\.copy\(\)"):
        from_pillow(image)
    np.testing.assert_array_equal(as_picture(image.copy()).planes[0], GREY)


def test_a_transparent_palette_entry_is_missing_data():
    picture = as_picture(read(pillow(PALETTE, "PNG", transparency=3)))
    np.testing.assert_array_equal(np.isnan(picture.planes[0]), np.asarray(PALETTE) == 3)
