"""Bands, display tables, no-data, previews and pages, as instruments save them."""

import io
import logging
import re
import struct
import zlib

import numpy as np
import pytest
import skimage.data
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, PngImagePlugin
from scipy import ndimage

from skltexture import VarianceLBPHistogram
from skltexture._input.files import read_file, read_image
from skltexture._input.images import as_picture
from skltexture._input.rasters import measurement_of
from skltexture.datasets import load_pages

from .test_files import GREY, RGB, pillow, png_chunk, read, tiff

DEEP = GREY.astype(np.uint16) * 9
BANDS = np.array([np.roll(DEEP, 5 * band, axis=1) for band in range(6)])
RAMP = np.arange(256)
TABLES = {
    "red": [RAMP, 0 * RAMP, 0 * RAMP],
    "inverted": [255 - RAMP] * 3,
    "jet": [np.clip(383 - abs(4 * RAMP - peak), 0, 255) for peak in (765, 510, 255)],
    "sixteen colors": np.random.default_rng(0).integers(256, size=(3, 16)).repeat(16, axis=1),
    "random": np.random.default_rng(0).integers(256, size=(3, 256)),
}


def written(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


def last(bands):
    return np.moveaxis(bands, 0, -1)


def planes(data):
    return as_picture(read(data)).planes


@pytest.mark.parametrize("name", TABLES)
def test_a_display_table_changes_nothing(name):
    table = np.uint16(TABLES[name]) * 256
    for image in GREY, DEEP:
        data = written(image, imagej=True, colormap=table)
        assert_array_equal(read(data), image, strict=True)
        assert_array_equal(as_picture(Image.open(io.BytesIO(data))).planes[0], image)
    ome = tifffile.OmeXml()
    ome.addimage(GREY.dtype, GREY.shape, (1, 1, 1, *GREY.shape, 1), axes="YX")
    assert_array_equal(
        read(tiff(GREY, description=ome.tostring(), metadata=None, colormap=table)), GREY
    )


def test_imagej_inverts_only_the_display_and_its_color_pictures_keep_their_colors():
    imagej = {"description": "ImageJ=1.54f\n", "metadata": None}
    data = tiff(GREY, photometric="miniswhite", **imagej)
    assert_array_equal(read(data), GREY)
    assert_array_equal(as_picture(Image.open(io.BytesIO(data))).planes[0], GREY)
    for photograph in skimage.data.coffee(), skimage.data.immunohistochemistry():
        reduced = Image.fromarray(photograph[100:300, 100:300]).quantize(256)
        data = pillow(reduced, "TIFF", description=imagej["description"])
        assert_array_equal(read(data), reduced.convert("RGB"))


def channels(axes="CYX", **options):
    return {"metadata": {"axes": axes}, **options}


STACKS = {
    "RGB and infrared": (4, last, {"photometric": "rgb", "extrasamples": [0]}),
    "infrared declared as alpha by default": (4, last, {}),
    "RGB and two more": (5, last, {"photometric": "rgb", "planarconfig": "contig"}),
    "RGB and three more, planar": (6, np.array, {"photometric": "rgb", "planarconfig": "separate"}),
    **{
        f"{n} samples": (n, last, {"photometric": "minisblack", "planarconfig": "contig"})
        for n in (2, 3, 4, 6)
    },
    "2 planar samples": (2, np.array, {"photometric": "minisblack", "planarconfig": "separate"}),
    **{f"ImageJ, {n}": (n, np.array, channels(imagej=True)) for n in (2, 3, 4, 6)},
    "ImageJ, one header": (6, np.array, channels(imagej=True, truncate=True)),
    **{f"OME, {n}": (n, np.array, channels(ome=True, photometric="minisblack")) for n in (2, 3, 6)},
    "OME, five axes": (2, lambda x: x[None, :, None], channels("TCZYX", ome=True)),
    "OME, tiled": (5, np.array, channels(ome=True, tile=(16, 16), compression="zlib")),
    "tifffile, CYX": (5, np.array, channels()),
    "tifffile, CYX as RGB": (3, np.array, channels(photometric="rgb", planarconfig="separate")),
    **{f"tifffile, {n} last": (n, last, {}) for n in (2, 5)},
}


@pytest.mark.parametrize("name", STACKS)
def test_every_band_is_read(name):
    n_bands, arrange, options = STACKS[name]
    data = written(arrange(BANDS[:n_bands]), **options)
    assert_array_equal(read(data), BANDS[:n_bands], strict=True)
    with pytest.raises(ValueError, match="The file"):
        read(data[: len(data) * 2 // 3])


def test_bands_with_alpha_an_orientation_or_an_odd_shape():
    alpha = np.where(GREY > 60, 65535, 0).astype(np.uint16)
    data = tiff(
        last(np.array([*BANDS[:3], alpha])), photometric="minisblack", extrasamples=[0, 0, 2]
    )
    assert_array_equal(planes(data), np.where(alpha, BANDS[:3], np.nan))
    samples = {"photometric": "minisblack", "planarconfig": "separate"}
    turned = tiff(BANDS, extratags=[(274, "H", 1, 6)], **samples)
    assert_array_equal(planes(turned), np.rot90(BANDS, -1, (1, 2)))
    assert_array_equal(planes(tiff(BANDS[:, :6], **samples)), BANDS[:, :6])
    opened = Image.open(io.BytesIO(tiff(np.dstack([RGB, GREY]), extrasamples=[0])))
    assert_array_equal(as_picture(opened).planes[3], GREY)
    opened.load()  # Nothing now says where it came from.
    with pytest.raises(ValueError, match="Pass its path"):
        as_picture(opened)


def test_a_smooth_fourth_band_is_no_alpha_but_a_vignette_is():
    smooth = ndimage.gaussian_filter(GREY, 2)
    assert_array_equal(read(written(np.dstack([RGB, smooth])))[3], smooth)
    rows, columns = np.indices(GREY.shape)
    vignette = np.uint8(200 - 5 * np.hypot(rows - 20, columns - 28))
    assert_array_equal(as_picture(read(written(np.dstack([RGB, vignette])))).rgb, RGB)


@pytest.mark.parametrize("share", [0.01, 0.2, 0.5])
@pytest.mark.parametrize("on", [np.uint8(1), np.uint8(255), np.uint16(65535), np.float32(1)])
def test_a_sparse_band_hides_nothing(share, on, rng):
    band = (rng.random(GREY.shape) < share) * on
    image = np.dstack([RGB.astype(on.dtype), band])
    planar = written(np.moveaxis(image, 2, 0), photometric="rgb", planarconfig="separate")
    for data in written(image, photometric="rgb"), planar, tiff(image[..., 2:], extrasamples=[2]):
        with pytest.raises(ValueError, match=r"would hide \d+%.*'unspecified'"):
            read(data)
    assert_array_equal(read(tiff(image, photometric="rgb", extrasamples=["unspecified"]))[3], band)


def test_a_small_cut_out_and_sparse_strokes_keep_their_alpha():
    inside = np.zeros(GREY.shape, bool)
    inside[10:20, 10:20] = True
    layer = np.dstack([RGB, inside * np.uint8(255)])
    for data in written(layer * inside[..., None]), pillow(layer, "PNG"):
        assert_array_equal(np.isnan(planes(data)[0]), ~inside)
    assert_array_equal(read_file(io.BytesIO(written(layer)), measurement_of)[0].values, layer)


def test_too_many_bands_can_be_chosen_from(tmp_path):
    cube = np.tile(BANDS, (20, 1, 1))
    (tmp_path / "cube.tif").write_bytes(written(cube, **channels(ome=True)))
    with pytest.raises(
        ValueError, match=r"120 bands.*load_pages\(path\)\[0\]\[\.\.\., :64, :, :\]"
    ):
        as_picture(tmp_path / "cube.tif")
    assert_array_equal(
        as_picture(load_pages(tmp_path / "cube.tif")[0][..., :64, :, :]).planes, cube[:64]
    )


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("uint8", 0, "0"),
        ("uint16", 65535, "65535"),
        ("int16", -9999, "-9999.0"),
        ("float32", -9999.9, "-9999,9"),
        ("float32", np.nan, "nan"),
        ("float32", np.finfo("float32").min, "-3.40282e+38"),
        ("float64", np.finfo("float64").min, "-1.7976931348623157e+308"),
    ],
)
def test_no_data_is_missing(dtype, value, text):
    grey = GREY.clip(1).astype(dtype)
    grey[:6, :6] = value
    expected = GREY.clip(1).astype(float)
    expected[:6, :6] = np.nan
    tag = {"extratags": [(42113, "s", 0, text)]}
    assert_array_equal(planes(tiff(grey, **tag))[0], expected)
    assert_array_equal(planes(tiff(np.dstack([grey] * 3), photometric="rgb", **tag))[0], expected)
    bands = tiff(np.array([grey, grey[::-1]]), planarconfig="separate", **tag)
    assert_array_equal(planes(bands), [expected, expected[::-1]])
    if dtype != "float64":
        assert_array_equal(
            as_picture(Image.open(io.BytesIO(tiff(grey, **tag)))).planes[0], expected
        )


def test_a_pure_color_is_data_and_an_internal_mask_is_not():
    red = RGB * np.uint8([1, 0, 0])
    assert not as_picture(read(tiff(red, extratags=[(42113, "s", 0, "0")]))).has_holes
    mask = GREY > 60, {"subfiletype": 4, "photometric": "mask"}
    for image in GREY, RGB, (RGB, {"compression": "jpeg"}), (BANDS, {"planarconfig": "separate"}):
        assert_array_equal(np.isnan(planes(tiff(image, mask, metadata=None))[-1]), GREY <= 60)


TINTED = GREY[..., None] // np.uint8([1, 2, 4])
PREVIEWS = {
    "8-bit color of the same size": ((TINTED, {"compression": "jpeg"}), DEEP),
    "8-bit grey of the same size": (GREY, DEEP),
    "a larger preview": (TINTED.repeat(2, axis=0).repeat(2, axis=1), DEEP),
    "a quarter": (DEEP[::4, ::4], DEEP),
    "a half": (DEEP[::2, ::2], DEEP),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PREVIEWS)
@pytest.mark.parametrize("options", [{}, {"metadata": None}])
def test_previews_are_passed_over_without_a_flag(name, options):
    preview, image = PREVIEWS[name]
    for pages in (preview, image), (image, preview):
        assert_array_equal(read(tiff(*pages, **options)), image, strict=True)


@pytest.mark.parametrize("icon", [RGB[:16, :16], GREY[:8, :8]])
@pytest.mark.parametrize("options", [{}, {"metadata": None}])
def test_an_icon_of_something_else_is_reported(icon, options):
    for pages in (icon, GREY), (GREY, icon):
        with pytest.warns(UserWarning, match="small page.*load_pages"):
            assert_array_equal(read(tiff(*pages, **options)), GREY, strict=True)


def ome(*images):
    """An OME file of (name, array) pairs. An array of three axes has channels."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file, ome=True) as writer:
        for name, array in images:
            metadata = {"Name": name, "axes": "CYX"[-array.ndim :]}
            writer.write(array, metadata=metadata, photometric="minisblack")
    return file.getvalue()


def test_load_pages_drops_only_what_is_flagged(tmp_path):
    path = tmp_path / "pages.tif"
    small = GREY[::4, ::4]
    grey = np.uint8(BANDS.mean(axis=0) / 9)
    for data, expected in [
        (tiff(DEEP, small, GREY), [DEEP, small, GREY]),
        (tiff((BANDS, channels()), grey), [BANDS, grey]),
        (tiff(DEEP, (small, {"subfiletype": 1})), [DEEP]),
        (ome(("slide", BANDS), ("Thumbnail", small)), [BANDS]),
    ]:
        path.write_bytes(data)
        for image, page in zip(load_pages(path), expected, strict=True):
            assert_array_equal(image, page, strict=True)
        assert_array_equal(read_image(path), expected[0], strict=True)


HYPERSTACK = BANDS.reshape(3, 2, *DEEP.shape)
PAGES = {
    "no axes": (written(BANDS), BANDS),
    "no metadata": (tiff(*BANDS, metadata=None), BANDS),
    "depth": (written(BANDS, **channels("ZYX", imagej=True)), BANDS),
    "depth in one page": (written(BANDS, volumetric=True, tile=(2, 16, 16)), BANDS),
    "time": (written(BANDS, **channels("TYX", ome=True)), BANDS),
    "depth and channels": (written(HYPERSTACK, **channels("ZCYX", imagej=True)), HYPERSTACK),
    "channels and time": (
        written(HYPERSTACK.swapaxes(0, 1), **channels("CTYX", ome=True)),
        HYPERSTACK,
    ),
    "color": (written(np.array([RGB, RGB[::-1]])), [RGB, RGB[::-1]]),
    "two sizes": (tiff(GREY, GREY[:30]), [GREY, GREY[:30]]),
    "another, half as large": (tiff(GREY, GREY[20:, 28:]), [GREY, GREY[20:, 28:]]),
    "after a thumbnail": (tiff(RGB[::4, ::4], DEEP, DEEP + 1), [RGB[::4, ::4], DEEP, DEEP + 1]),
    "8 bits beside other 16": (tiff(GREY[::-1], DEEP), [GREY[::-1], DEEP]),
    "color beside other 16 bits": (tiff(DEEP, RGB, metadata=None), [DEEP, RGB]),
    "an overview and its regions": (
        ome(("overview", DEEP), ("left", DEEP[:10, :14]), ("all", DEEP[::2, ::2])),
        [DEEP, DEEP[:10, :14], DEEP[::2, ::2]],
    ),
    "regions with channels": (
        ome(("region", BANDS[:, :10, :14]), ("overview", BANDS)),
        [BANDS[:, :10, :14], BANDS],
    ),
    "animation": (
        pillow(GREY, "PNG", save_all=True, append_images=[Image.fromarray(~GREY)]),
        [GREY, ~GREY],
    ),
}


@pytest.mark.parametrize("name", PAGES)
def test_the_advice_on_several_pages_works(name, tmp_path):
    data, expected = PAGES[name]
    path = tmp_path / "pages.tif"
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"datasets\.load_pages\(path\) as the images") as error:
        read_image(path)
    for image, page in zip(load_pages(path), expected, strict=True):
        assert_array_equal(image, page)
    for advice in re.findall(r"\[numpy.*\]", str(error.value)):
        images = eval(advice, {"numpy": np, "load_pages": load_pages, "path": path})
        assert VarianceLBPHistogram().fit(images).n_planes_in_ == len(expected)


def test_the_advice_on_a_cube_with_its_bands_last_works(tmp_path, rng):
    path = tmp_path / "cube.tif"
    cube = rng.integers(256, size=(80, 80, 50), dtype=np.uint8)
    path.write_bytes(written(cube))
    with pytest.raises(ValueError, match="bands last") as error:
        read_image(path)
    (image,) = eval(
        re.findall(r"\[numpy.*\]", str(error.value))[0],
        {"numpy": np, "tifffile": tifffile, "path": path},
    )
    assert_array_equal(last(as_picture(image).planes), cube)


def with_tag(data, name, change):
    """The same TIFF, with a tag of its last page changed."""
    file = io.BytesIO(data)
    with tifffile.TiffFile(file) as opened:
        tag = opened.pages[-1].tags[name]
        tag.overwrite(change(tag.value))
    return file.getvalue()


LAYOUTS = {
    "one strip": ("Strip", {}),
    "strips": ("Strip", {"rowsperstrip": 16}),
    "tiles": ("Tile", {"tile": (16, 16)}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("compression", [None, "lzw", "packbits", "zlib", "zstd", "jpeg", "png"])
@pytest.mark.parametrize("share", [0, 0.75])
def test_a_short_strip_is_never_padded(layout, compression, share, caplog):
    caplog.set_level(logging.CRITICAL, "tifffile")  # As many programs do.
    kind, options = LAYOUTS[layout]
    for image in GREY, RGB:
        whole = tiff(image, (GREY[:9], {"subfiletype": 1}), compression=compression, **options)
        assert read(whole).shape == image.shape
        file = io.BytesIO(whole)
        with tifffile.TiffFile(file) as opened:
            tag = opened.pages[0].tags[f"{kind}ByteCounts"]
            tag.overwrite([int(tag.value[0] * share), *tag.value[1:]])
        with pytest.raises(ValueError, match="The file cannot be read"):
            read(file.getvalue())


@pytest.mark.parametrize("compression", [None, "lzw", "zlib"])
@pytest.mark.parametrize("n_rows", [41, 49], ids=["a row", "a strip"])
def test_rows_that_were_never_written_are_not_made_up(compression, n_rows):
    data = tiff(DEEP, rowsperstrip=16, compression=compression, metadata=None)
    with pytest.raises(ValueError, match="lacks some of its pixels"):
        read(with_tag(data, "ImageLength", lambda _: n_rows))


def test_a_hyperstack_that_lacks_a_page_is_not_filled(tmp_path):
    description = "ImageJ=1.54f\nimages=6\nchannels=2\nframes=3\nhyperstack=true\n"
    first = BANDS[0], {"description": description}
    (tmp_path / "cut.tif").write_bytes(tiff(first, *BANDS[1:5], metadata=None, compression="zlib"))
    with pytest.raises(ValueError, match="lacks some of the pages"):
        load_pages(tmp_path / "cut.tif")


def test_a_tile_that_gdal_leaves_out_is_missing_data():
    data = tiff(DEEP + 1, tile=(16, 16), extratags=[(42113, "s", 0, "0")])
    for name in "TileOffsets", "TileByteCounts":
        data = with_tag(data, name, lambda values: [0, *values[1:]])
    assert_array_equal(np.isnan(planes(data)[0]), np.indices(DEEP.shape).max(axis=0) < 16)
    with pytest.raises(ValueError, match="lacks some of its pixels"):
        read(with_tag(data, "TileByteCounts", lambda values: [0, 0, *values[2:]]))


def part_of_ome_set(own, pages):
    """One file of a set of 2 channels at 2 times, which holds the (channel, time) pairs ``own``."""
    entries = "".join(
        f'<TiffData FirstC="{c}" FirstT="{t}" IFD="{own.index((c, t)) if (c, t) in own else 0}">'
        f'<UUID FileName="other.ome.tif">urn:uuid:{int((c, t) in own)}</UUID></TiffData>'
        for c in (0, 1)
        for t in (0, 1)
    )
    xml = (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
        'UUID="urn:uuid:1"><Image ID="Image:0"><Pixels DimensionOrder="XYZCT" SizeC="2" SizeT="2" '
        f'SizeX="56" SizeY="40" SizeZ="1" Type="uint16">{entries}</Pixels></Image></OME>'
    )
    return tiff((pages[0], {"description": xml}), *pages[1:], metadata=None)


def test_an_ome_file_gives_its_own_pages_quietly(tmp_path, caplog):
    (tmp_path / "other.ome.tif").write_bytes(part_of_ome_set([(0, 1)], BANDS[5:]))
    path = tmp_path / "this.ome.tif"
    caplog.set_level(logging.DEBUG, "tifffile")
    for own, expected in ([(1, 0)], BANDS[0]), ([(1, 0), (0, 0)], BANDS[1::-1]):
        path.write_bytes(part_of_ome_set(own, BANDS[: len(own)]))
        assert_array_equal(read_image(path), expected, strict=True)
    path.write_bytes(part_of_ome_set([(0, 0), (0, 1)], BANDS[:2]))
    with pytest.raises(ValueError, match="2 pages"):
        read_image(path)
    assert not caplog.records
    tifffile.logger().warning("The user's own calls still log.")
    assert len(caplog.records) == 1


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_a_transparent_level_is_found_at_every_depth(bits):
    levels = GREY >> (8 - bits)
    rows = np.packbits(
        np.unpackbits(levels[..., None], axis=2)[..., -bits:].reshape(40, -1), axis=1
    )
    for level in {int(levels[0, 0]), int(levels.min())}:
        data = b"\x89PNG\r\n\x1a\n" + b"".join(
            [
                png_chunk(b"IHDR", struct.pack(">IIB4x", 56, 40, bits)),
                png_chunk(b"tRNS", struct.pack(">H", level)),
                png_chunk(b"IDAT", zlib.compress(np.pad(rows, [(0, 0), (1, 0)]).tobytes())),
                png_chunk(b"IEND", b""),
            ]
        )
        opened = Image.open(io.BytesIO(data))
        for item in read(data), opened, opened:
            assert_array_equal(np.isnan(as_picture(item).planes[0]), levels == level)


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF"])
def test_alpha_that_a_file_declares_is_alpha_however_soft(kind):
    ramp = np.broadcast_to(np.arange(56, dtype=np.uint8) * 3, GREY.shape)
    picture = as_picture(read(pillow(np.dstack([RGB, ramp]), kind, lossless=True)))
    assert_array_equal(picture.planes[0], np.where(ramp, as_picture(RGB).planes[0], np.nan))


def test_an_orientation_in_xmp_alone_is_ignored():
    xmp = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    cmyk = Image.fromarray(RGB).convert("CMYK")
    for data in [
        pillow(RGB, "JPEG", xmp=xmp),
        pillow(RGB, "WEBP", xmp=xmp),
        pillow(RGB, "PNG", pnginfo=text),
        pillow(cmyk, "TIFF", tiffinfo={700: xmp}),
    ]:
        assert b"tiff:Orientation" in data
        assert read(data).shape == as_picture(Image.open(io.BytesIO(data))).rgb.shape == RGB.shape
