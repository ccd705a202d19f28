"""Ready pipelines."""

from typing import Any

from .classification import ChiSquareNN, make_texture_classifier
from .decomposition import BEMDDecomposer, BIMFSelector
from .descriptors import VarianceLBPHistogram
from .pipeline import ImagePipeline
from .segmentation import make_pattern_segmenter

__all__ = ["make_pattern_segmenter", "make_texture_classifier", "make_vsbemd_lbp"]


def make_vsbemd_lbp(memory: Any = None, *, n_jobs: int | None = None) -> ImagePipeline:
    """Build Pan and Tang's classifier: saddle-point BEMD, variance-normalised LBP, chi-square 1-NN.

    Its 361 features are LBP (8, 1) and (16, 2) of the first mode, and (8, 1) of the second.

    Parameters
    ----------
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's modes and features. Give one for any search.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.

    Returns
    -------
    ImagePipeline
        With the steps ``bemd``, ``select``, ``lbp`` and ``nn``.

    See Also
    --------
    combination_grid : The candidates that the paper compares.
    make_texture_classifier : A more accurate classifier.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import make_vsbemd_lbp
    >>> classifier = make_vsbemd_lbp().fit([brick()[:200], grass()[:200]], ["brick", "grass"])
    >>> print(classifier.predict([grass()[300:]]))
    ['grass']
    """
    steps = [
        ("bemd", BEMDDecomposer()),
        ("select", BIMFSelector()),
        ("lbp", VarianceLBPHistogram([[(8, 1), (16, 2)], [(8, 1)]])),
        ("nn", ChiSquareNN()),
    ]
    return ImagePipeline(steps, memory=memory, n_jobs=n_jobs)
