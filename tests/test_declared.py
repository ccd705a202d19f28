"""A model remembers its files' pixel size and channels, and adapts a new image or refuses it."""

import pickle

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import skltexture as s
from skltexture._input.masks import MaskedImage
from skltexture.datasets import add_flaw, extract_tiles, make_mosaic, make_texture

SAND = make_texture("sand", (64, 64), random_state=0)
NAMES = ["DNA", "CD3", "CK"]


@pytest.fixture
def save(tmp_path):
    def write(image, size=None, names=None):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.ome.tif"
        metadata = {"axes": "CYX"[-image.ndim :]}
        metadata |= {"PhysicalSizeX": size, "PhysicalSizeY": size} if size else {}
        metadata |= {"Channel": {"Name": names}} if names else {}
        tifffile.imwrite(path, image, metadata=metadata, photometric="minisblack")
        return path

    return write


def resized(image, factor):
    sides = [round(side * factor) for side in image.shape[::-1]]
    return np.asarray(Image.fromarray(image).resize(sides, Image.Resampling.LANCZOS))


def tag(code, text):
    return {"extratags": [(code, "s", 0, text, True)]}


def imagej(unit, size, **more):
    return {"imagej": True, "resolution": (1 / size, 1 / size), "metadata": {"unit": unit, **more}}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (imagej("micron", 0.25), (0.25, 0.25)),
        (imagej("\\u00B5m", 0.25), (0.25, 0.25)),
        (imagej("nm", 250), (0.25, 0.25)),
        (imagej("mm", 0.5), (500, 500)),
        (imagej("pixel", 2), None),
        (imagej("inch", 1 / 72), None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeY": 2}}, (2, 0.5)),
        ({"ome": True}, None),
        ({"resolution": (20_000, 10_000), "resolutionunit": "CENTIMETER"}, (1, 0.5)),
        ({"resolution": (118.11, 118.11), "resolutionunit": "CENTIMETER"}, None),
        ({"resolution": (300, 300), "resolutionunit": "INCH"}, None),
        ({"resolution": (0, 0), "resolutionunit": "INCH"}, None),
        (tag(34682, "[Scan]\r\nPixelWidth=2e-008\r\nPixelHeight=2e-008\r\n"), (0.02, 0.02)),
        (tag(34118, "0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 12.5 nm\r\n"), (0.0125,) * 2),
        ({}, None),
    ],
)
def test_the_pixel_size_of_a_tiff(tmp_path, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", SAND, **options)
    assert s.pixel_size(tmp_path / "a.tif") == (expected and pytest.approx(expected))


def test_the_pixel_size_of_slices_and_of_other_files(tmp_path):
    options = imagej("um", 0.5, spacing=2, axes="ZYX")
    tifffile.imwrite(tmp_path / "a.tif", np.stack([SAND] * 5), **options)
    assert s.pixel_size(tmp_path / "a.tif") == (2, 0.5, 0.5)
    for dpi, expected in (72, None), (25_400, (1, 1)):
        for name in f"{dpi}.png", f"{dpi}.jpg":
            Image.fromarray(SAND).save(tmp_path / name, dpi=(dpi, dpi))
            assert s.pixel_size(tmp_path / name) == (expected and pytest.approx(expected))
    with pytest.raises(FileNotFoundError):
        s.pixel_size(tmp_path / "none.tif")


def mosaic(seed):
    """Return one texture at two scales, which a change of magnification would swap."""
    textures = [make_texture("pores", (256, 256), scale=k, random_state=seed) for k in (1, 2)]
    return make_mosaic(2, textures=textures, shape=(256, 256), random_state=seed)


@pytest.mark.parametrize("size", [0.05, 0.2])
@pytest.mark.parametrize("crop", [None, (0, 0.25, 0, 0)])
def test_labels_of_another_pixel_size_have_the_images_own_size(save, size, crop):
    images, truths = zip(*map(mosaic, range(3)), strict=True)
    model = s.Preprocessed(s.PixelClassifier(), crop=crop) if crop else s.PixelClassifier()
    model.fit([save(image, 0.1) for image in images[:2]], truths[:2])
    model = pickle.loads(pickle.dumps(model))
    new = resized(images[2], 0.1 / size)
    truth = np.kron(truths[2], np.ones((4, 4)))[:: 1024 // len(new), :: 1024 // len(new)]
    truth = truth[: len(new) * 3 // 4] if crop else truth
    (labels,) = model.predict([save(new, size)])
    assert np.mean(labels == truth) > 0.9 > np.mean(model.predict([new])[0] == truth) + 0.1
    assert_array_equal(model.predict_proba([save(new, size)])[0].argmax(axis=2), labels)


def test_training_images_are_brought_to_one_pixel_size(save):
    images, truths = zip(*map(mosaic, range(4)), strict=True)
    files = [save(images[0], 0.1), save(resized(images[1], 2), 0.05), save(images[2], 0.1)]
    model = s.PixelClassifier().fit(
        files, [truths[0], truths[1].repeat(2, 0).repeat(2, 1), truths[2]]
    )
    assert model.declared_.pixel_size == (0.1, 0.1)
    assert model.score([save(images[3], 0.1)], [truths[3]]) > 0.9


@pytest.mark.parametrize("method", ["fit", "fit_many"])
def test_a_segmenter_adapts(save, method):
    image, _ = mosaic(0)
    file = save(image, 0.1)
    segmenter = getattr(s.TextureSegmenter(2), method)(file if method == "fit" else [file])
    labels = segmenter.predict(save(resized(image, 2), 0.05))
    assert np.mean(labels[::2, ::2] == segmenter.predict(file)) > 0.95


@pytest.mark.parametrize(
    "model", [s.TextureClassifier(memory=True), s.make_vsbemd_lbp()[:-1]], ids=["ours", "paper"]
)
def test_a_model_of_whole_images_adapts(save, tmp_path_factory, model):
    if model.memory is True:
        model.set_params(memory=tmp_path_factory.mktemp("cache"))
    y = [1, 2] * 6
    images = [make_texture("pores", (96, 96), scale=k, random_state=n) for n, k in enumerate(y)]
    model.fit([save(image, 0.1) for image in images[:8]], y[:8])
    new = [resized(image, 2) for image in images[8:]]
    expected = answers(model, [resized(image, 0.5) for image in new])
    as_they_are = abs(answers(model, new) - expected).sum()
    files = [save(image, 0.05) for image in new]
    masked = [MaskedImage(str(file), np.ones((192, 192))) for file in files]
    tiles = extract_tiles(files, size=180).images
    for items in files, masked, tiles, list(map(Image.open, files)):
        assert abs(answers(model, items) - expected).sum() < as_they_are / 3


def test_defects_are_in_the_images_own_pixels(save):
    good = [make_texture("sand", (128, 128), scale=2, random_state=seed) for seed in range(9)]
    detector = s.DefectDetector().fit([save(image, 0.1) for image in good[:8]])
    flawed, _ = add_flaw(good[8], "spot", center=(40, 90), random_state=0)
    (expected,) = detector.inspect([flawed])
    new = [save(resized(image, 2), 0.05) for image in (good[8], flawed)]
    passed, found = detector.inspect(new, maps=True)
    assert passed.is_good and found.map.shape == (256, 256)
    assert_allclose(found.regions[0].box, 2 * np.array(expected.regions[0].box), atol=8)
    assert found.regions[0].area == pytest.approx(4 * expected.regions[0].area, rel=0.2)


def test_a_far_magnification_is_refused_unless_training_had_all_sorts(save):
    lbp = s.VarianceLBPHistogram().fit([save(SAND, 0.1)])
    with pytest.raises(ValueError, match=r"1\.ome\.tif: Its pixels are 2 micrometres.* 0\.1"):
        lbp.transform([save(SAND, 2)])
    for size in 0.15, 0.01:  # A descriptor takes no enlarged image.
        with pytest.raises(ValueError, match="cannot make up"):
            lbp.transform([save(SAND, size)])
    with pytest.warns(UserWarning, match="from 0.1 to 2 micrometres"):
        lbp.fit([save(SAND, 0.1), save(SAND, 2)])
    assert_array_equal(lbp.transform([save(SAND, 50)]), lbp.transform([SAND]))


def test_a_crop_counts_the_files_own_pixels(save):
    step = s.ImagePreprocessor((0, 24, 0, 0)).fit([save(SAND, 0.1)])
    assert step.transform([save(SAND, 0.05)]).shape == (1, 20, 32)


def cells(seed):
    return np.stack(
        [make_texture(k, (96, 96), random_state=seed) for k in ("sand", "maze", "pores")]
    )


def answers(model, files):
    if isinstance(model, s.TextureSegmenter):
        return list(map(model.predict, files))
    methods = "predict_proba", "score_samples", "transform"
    return next(getattr(model, name) for name in methods if hasattr(model, name))(files)


@pytest.mark.parametrize(
    "model",
    [
        s.TextureClassifier(views=[]),
        s.PixelClassifier(),
        s.TextureSegmenter(),
        s.DefectDetector(),
        s.HaralickFeatures(),
        s.LocalFeatures(),
        s.make_vsbemd_lbp(),
        s.Preprocessed(s.PixelClassifier(), scale=0.5),
    ],
    ids=lambda model: type(model).__name__,
)
def test_channels_go_by_name(save, model):
    images = [
        cells(0),
        cells(1),
        cells(2) // [[[1]], [[3]], [[1]]],
        cells(3) // [[[1]], [[3]], [[1]]],
    ]
    images = [image.astype(np.uint8) for image in images]
    is_of_pixels = "PixelClassifier" in repr(model)
    y = [image[2] > 100 for image in images] if is_of_pixels else [0, 0, 1, 1]

    def fit(files):
        return model.fit_many(files) if hasattr(model, "fit_many") else model.fit(files, y)

    def turned(image):
        return save(image[[2, 0, 1]], names=["ck", "DNA", "CD3"])

    files = [save(image, names=NAMES) for image in images]
    expected = answers(fit(files), [cells(4)])
    assert_array_equal(answers(model, [turned(cells(4))]), expected)
    assert_array_equal(answers(model, [save(cells(4), names=["Ch1", "Ch2", "Ch3"])]), expected)
    for names in ["DNA", "CD8", "CK"], ["DNA", "CK"], ["DNA"]:
        with pytest.raises(ValueError, match=r"lacks the channel 'CD3'"):
            answers(model, [save(cells(4)[: len(names)], names=names)])
    more = save(np.stack([cells(5)[0], *cells(4)]), names=["CD8", *NAMES])
    assert_array_equal(answers(model, [more]), expected)
    assert_array_equal(answers(fit([turned(images[0]), *files[1:]]), [cells(4)]), expected)


def test_names_that_differ_from_file_to_file_say_nothing(save, tmp_path):
    files = [save(SAND, names=[name]) for name in ("first", "second")]
    assert s.HaralickFeatures().fit(files).declared_.channels == ()
    for labels, expected in (NAMES, NAMES), (["c:1/3 - a", "c:2/3 - a", "c:3/3 - a"], []):
        path = tmp_path / f"{len(expected)}.tif"
        tifffile.imwrite(path, cells(0), imagej=True, metadata={"axes": "CYX", "Labels": labels})
        assert s.HaralickFeatures().fit([path]).declared_.channels == tuple(expected)
