"""A pretrained network as one more descriptor."""

import importlib.metadata
import itertools
import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone

from ..._base import HasWeights
from ..._checks import check_real, is_auto
from ..._columns import Column, Role
from ..._input.images import Picture
from ..._operators.counting import NOTHING_COUNTS, FeatureMap
from ..._operators.holes import bounding_box, data_side
from ..._operators.sampling import some_of
from ..._operators.statistics import Statistics
from ..._operators.tiling import Box, crop, split
from ..._prepare.wild_pixels import tame_picture
from ..._running.stream import Stream
from .._base import Descriptor
from ._model import TILE_SIDE, Network
from ._weights import load_network

DEFAULT_MODEL = "vit_small_patch14_dinov2.lvd142m"

_MIN_SIDE = 8
_MAX_SCALE = 4
_IMAGES_MEASURED = 15
_FEWEST_PRESENT = 0.5  # Of a sample's pixels, for it to count.
# Each tile is also seen at this scale, and turned. On four sets, a view at half size gained up to
# 2 points from 3 images per class. It takes a quarter more time.
_SECOND_VIEW = 0.5
_GRID_TILE_SIDE = 336  # Larger tiles have fewer seams, but attention is quadratic in their area.
_PROBE_TOLERANCE = 1e-3  # Processors and thread counts differ by about 1e-6.


class NetworkFeatures(HasWeights, Descriptor):
    """What a pretrained network makes of an image. It needs the ``network`` extra.

    A row is the network's embedding, and the mean and the spread of each channel in three of its
    layers. Inside `LocalFeatures` the features are the channels of the second of those.

    Brightness and contrast are standardised first, so the features are invariant to gain and
    offset. A large image is seen in tiles, and each band of a stack as a grey image. Missing data
    is shown as the mean grey, and is not counted. A pickle holds no weights. It refuses to work
    with other weights than those of the fit, or if the network now makes other features of them.

    Parameters
    ----------
    model : str or path, default="vit_small_patch14_dinov2.lvd142m"
        A timm model's name, whose weights come from the Hugging Face hub on first use, or a folder
        with its ``config.json`` and ``model.safetensors``. "resnet18.a1_in1k" is quicker.
    scale : float or "auto", default="auto"
        What to multiply the images' sides by, up to 4. "auto" brings a typical training image to
        224 pixels a side, but leaves those past 336 as they are, so that their texture remains.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores. torch shares that many among them.
        By default it keeps its own setting.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's features.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    checksum_ : str
        The SHA-256 of the weights.
    revision_ : str or None
        "repository@commit", if the weights came from the hub.
    probe_ : ndarray
        A few numbers from the network's output for a fixed input.
    scale_ : float
        The scale that is used.
    n_planes_in_ : int
        Planes per image seen in `fit`.

    References
    ----------
    M. Oquab and others, "DINOv2: learning robust visual features without supervision", 2023,
    https://arxiv.org/abs/2304.07193.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import NetworkFeatures
    >>> NetworkFeatures().fit_transform([brick(), grass()]).shape  # doctest: +SKIP
    (2, 2688)
    """

    _learns = True
    uses_statistics = True

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        scale: float | str = "auto",
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.model = model
        self.scale = scale
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    @classmethod
    def _from_parameter(cls, network: Any) -> "NetworkFeatures | None":
        """Return what an estimator's ``network`` asks for. If that cannot be had, raise at once."""
        if network is None or network is False:
            return None
        if not isinstance(network, bool | str | os.PathLike | cls):
            raise ValueError(
                "network must be True, a model's name or folder, or a NetworkFeatures. "
                f"Got {network!r}."
            )
        features = clone(network) if isinstance(network, cls) else cls(_model_of(network))
        features._check_params()
        load_network(features.model)
        return features

    def _is_at(self, network: Any) -> bool:
        """Tell this one from any other network in the same estimator."""
        return bool(self.model == _model_of(network))

    def _point_at(self, network: Any) -> None:
        """Take the fitted weights from where an estimator's ``network`` says that they are.

        They are checked when they are used, since a new fit with other weights may follow.
        """
        self.model = _model_of(network)

    def bin_names(self, index: int) -> list[str]:
        """Name a plane's features by their part and their channel."""
        network = self._network()
        parts = {"embedding": network.embedding_depth}
        for kind in "mean", "spread":
            parts |= {f"{kind}{layer}": depth for layer, depth in enumerate(network.depths)}
        return [f"{part}_channel{at}" for part, depth in parts.items() for at in range(depth)]

    def get_feature_blocks(self) -> np.ndarray:
        """Name the part that each feature belongs to, for `BlockScaler`."""
        return np.array([name.rpartition("_")[0] for name in self.get_feature_names_out()])

    def _window_names(self) -> list[str]:
        network = self._network()
        planes = range(self._n_bands_in() * self.n_planes_in_)
        channels = range(network.depths[network.map_layer()])
        return [f"plane{plane}_network_channel{at}" for plane in planes for at in channels]

    def _band_columns(self, n_planes: int, in_windows: bool) -> list[Column]:
        count = len(self._window_names()) if in_windows else len(self.get_feature_names_out())
        return [Column(Role.NETWORK)] * (count // self._n_bands_in())

    def _check_params(self) -> None:
        if not isinstance(self.model, str | os.PathLike) or self.model == "":
            raise ValueError(f"model must be a timm model's name or a folder, got {self.model!r}.")
        if not is_auto(self.scale):
            check_real('scale, unless "auto",', self.scale, high=_MAX_SCALE, above=True)

    def _min_size(self) -> int:
        return _MIN_SIDE

    def _learn(self, images: Stream, y: Any) -> None:
        network = load_network(self.model)
        self.checksum_ = network.checksum
        self.revision_ = network.revision
        self.probe_ = network.probe.copy()
        if self.scale != "auto":
            self.scale_ = float(self.scale)
            return
        side = float(np.median(some_of(images, _IMAGES_MEASURED).map(data_side)))
        self.scale_ = min(TILE_SIDE / side, _MAX_SCALE) if side <= 1.5 * TILE_SIDE else 1.0

    def _network(self) -> Network:
        self._check_params()
        network = load_network(self.model, self.revision_)
        if network.checksum != self.checksum_:
            raise ValueError(
                f"The weights of {self.model} are not those that this model was fitted with. Pass "
                "a folder that holds those, or fit again."
            )
        if self.probe_ is not None and not _agree(network.probe, self.probe_):
            raise ValueError(
                f"{self.model} has the weights that this model was fitted with, but makes other "
                "features of them. timm, torch or its config.json has changed since. Go back to "
                "those of the fit, or fit again."
            )
        return network

    def _cache_state(self) -> dict[str, Any]:
        self._network()
        versions = [importlib.metadata.version(name) for name in ("timm", "torch")]
        return super()._cache_state() | {"versions": versions}

    def _transform_picture(self, picture: Picture) -> np.ndarray:
        network = self._network()
        rows = []
        for image in tame_picture(picture).each_plane():
            image = crop(image, bounding_box(~np.isnan(image.planes[0])))
            if min(image.planes.shape[1:]) < _MIN_SIDE:
                raise ValueError(NOTHING_COUNTS)
            rows.append(_row(network, image, self.scale_))
        return np.concatenate(rows)

    def _maps(self, picture: Picture, statistics: Statistics) -> Iterator[FeatureMap]:
        network = self._network()
        for index, image in enumerate(picture.each_plane()):
            moments = statistics.of_plane(index).moments(image.planes[0])
            yield _grid(network, image, self.scale_, moments)


def _model_of(network: Any) -> Any:
    """Return the name or the folder that an estimator's ``network`` stands for."""
    return DEFAULT_MODEL if network is True else getattr(network, "model", network)


def _agree(probe: np.ndarray, fitted: np.ndarray) -> bool:
    allowed = _PROBE_TOLERANCE * abs(fitted).max(axis=1, keepdims=True)
    return probe.shape == fitted.shape and bool((abs(probe - fitted) <= allowed).all())


def _standardized(image: Picture, box: Box, moments: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """Return a part's channels ``(C, h, w)``, zero where it has no data, and where it has."""
    mean, deviation = moments
    channels = image.channels[:, *box]
    has_data = ~np.isnan(image.planes[0][box])
    standard = (np.where(has_data, channels.astype(float), mean) - mean) / (deviation or 1)
    return standard.clip(-20, 20).astype(np.float32), has_data


def _counted(has_data: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Say which samples of a lattice of this shape, laid over the pixels, mostly have data."""
    shares = has_data.astype(np.float32)
    for axis, count in enumerate(shape):
        starts = np.arange(count) * has_data.shape[axis] // count
        sizes = np.diff(starts, append=has_data.shape[axis]).clip(1)
        shares = np.add.reduceat(shares, starts, axis) / np.expand_dims(sizes, 1 - axis)
    return shares >= _FEWEST_PRESENT


def _row(network: Network, image: Picture, scale: float) -> np.ndarray:
    """Average an image's two views. A spread is that of all samples, across the tiles too."""
    moments = Statistics().moments(image.planes[0])
    embedding = np.zeros(network.embedding_depth)
    n_pixels = 0
    # By view and layer: the sums of the 0th, 1st and 2nd powers of each channel.
    sums = [[np.zeros((3, depth)) for depth in network.depths] for _ in range(2)]
    for box in _even_tiles(image.planes.shape[1:], network, scale):
        standard, has_data = _standardized(image, box, moments)
        if not (weight := int(np.count_nonzero(has_data))):
            continue
        for turns, zoom in enumerate([scale, scale * _SECOND_VIEW]):
            present = np.rot90(has_data, turns)
            units = (max(round(side * zoom / network.unit), 1) for side in present.shape)
            shape = tuple(network.unit * count for count in units)
            vector, layers = network.describe(np.rot90(standard, turns, (1, 2)), shape)
            embedding += weight * vector
            n_pixels += weight
            for total, layer in zip(sums[turns], layers, strict=True):
                counted = _counted(present, layer.shape[1:])
                # A sparse region has no sample that counts in full, and is still described.
                weights = np.where(counted, 1, 1e-6 * present.mean()).ravel()
                samples = layer.reshape(len(layer), -1).astype(float)
                total += [samples**power @ weights for power in range(3)]

    means = []
    spreads = []
    for views in zip(*sums, strict=True):
        counts, totals, squares = np.stack(views, axis=1)
        means.append((totals / counts).mean(axis=0))
        spreads.append(np.sqrt((squares / counts - (totals / counts) ** 2).clip(0)).mean(axis=0))
    return np.concatenate([embedding / n_pixels, *means, *spreads])


def _even_tiles(shape: tuple[int, ...], network: Network, scale: float) -> Iterator[Any]:
    """Cut an image into equal parts that suit the network, once they are scaled."""
    spans = []
    for length in shape:
        count = math.ceil(length * scale / (network.fixed_side or 1.5 * TILE_SIDE))
        edges = np.arange(count + 1) * length // count
        spans.append([slice(*pair) for pair in itertools.pairwise(edges)])
    return itertools.product(*spans)


def _grid(network: Network, image: Picture, scale: float, moments: list[float]) -> FeatureMap:
    """Piece one layer together from overlapping tiles. They are counted in the network's units."""
    layer = network.map_layer()
    # The last layer's step is no multiple of this one's if its size was rounded up.
    size = network.steps[layer] if network.unit % network.steps[layer] else network.unit
    per_unit = size // network.steps[layer]
    unit = max(round(size / scale), 1)  # In the image's pixels.
    shape = tuple(-(-length // unit) for length in image.planes.shape[1:])
    overlap = max(28 // size, 1)
    most = (network.fixed_side or _GRID_TILE_SIDE + 2 * overlap * size) // size
    values = np.full((network.depths[layer], *np.multiply(shape, per_unit)), np.nan, np.float32)
    for tile in split(shape, overlap, 1, most - 2 * overlap):
        standard, has_data = _standardized(image, _times(tile.outer, unit), moments)
        if not has_data.any():
            continue
        units = np.array([span.stop - span.start for span in tile.outer])
        margins = [(0, missing) for missing in units * unit - has_data.shape]
        standard = np.pad(standard, [(0, 0), *margins], "symmetric")
        samples = network.describe(standard, tuple((units * size).tolist()))[1][layer]
        counted = _counted(np.pad(has_data, margins, "symmetric"), samples.shape[1:])
        samples = np.where(counted, samples, np.nan)
        inner = _times(tile.inner_of_outer, per_unit)
        values[:, *_times(tile.inner, per_unit)] = samples[:, *inner]
    step = unit / per_unit
    return FeatureMap(values, step, (step - 1) / 2 if network.is_centered else 0)


def _times(box: Box, factor: int) -> Box:
    rows, columns = (slice(span.start * factor, span.stop * factor) for span in box)
    return rows, columns
