"""The segmenter as Zeng et al. set it up."""

from typing import Any

from ..descriptors import gabor_templates as gabor_templates
from ._segmenter import TextureSegmenter


def make_pattern_segmenter(
    n_segments: int,
    window: int | str = 60,
    sort: bool = True,
    *,
    features: Any = "patterns",
    random_state: Any = 0,
) -> TextureSegmenter:
    """Set up Zeng et al.'s method: k-means on the sorted pattern histogram around every pixel.

    Parameters
    ----------
    n_segments : int
        How many textures to find.
    window : int or "auto", default=60
        The window's side in pixels. The time does not depend on it.
    sort : bool, default=True
        Sort the histograms of pattern maps, which makes them roughly invariant to rotation.
    features : Descriptor, str or a list of those, default="patterns"
        The paper compares with "lbp8", "lbp16" and "gabor", and proposes ``["patterns", "lbp8"]``.
    random_state : int, RandomState or None, default=0
        Seeds k-means, which is fitted on about 4,000 evenly spread pixels, from five starts.

    Returns
    -------
    TextureSegmenter

    References
    ----------
    X. Zeng, M. Naghedolfeizi, S. Arora, N. Yousif, R. Gosukonda and D. Aberra, "Illumination and
    rotation invariant texture representation", sections 3 and 4.

    Examples
    --------
    >>> from skltexture.datasets import make_mosaic
    >>> from skltexture.segmentation import make_pattern_segmenter
    >>> image, truth = make_mosaic(3, shape=(256, 256))
    >>> make_pattern_segmenter(3, window=40).fit_predict(image).shape
    (256, 256)
    """
    return TextureSegmenter(
        n_segments,
        features=features,
        window=window,
        method="kmeans",
        sort=sort,
        random_state=random_state,
    )
