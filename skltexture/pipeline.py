"""Chains of image steps that never hold all the intermediate images at once."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, TransformerMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._base import ImageTransformer
from ._checks import check_integer, is_auto
from ._running.chaining import OwnChain, as_plain, run_streamed
from ._running.stream import Stream, start_stream
from ._stored import Stored

__all__ = ["Batched", "ImagePipeline"]


def _streamed(name: str) -> Callable[..., Any]:
    """Make a method that does what a plain Pipeline's does, on a stream of the images."""

    def method(self: "ImagePipeline", X: Any, *args: Any, **params: Any) -> Any:
        return self._run(name, X, *args, **params)

    method.__name__ = name
    method.__doc__ = f"Stream the images, and otherwise do as a Pipeline's ``{name}``."
    return available_if(lambda self: hasattr(Pipeline(self.steps), name))(method)


class ImagePipeline(Stored, OwnChain, Pipeline):
    """A Pipeline that takes each image through all its image steps before it starts the next.

    Its answers are those of a plain Pipeline, but only the features of all images are ever in
    memory together, and ``memory`` caches per image instead of per fold.

    Parameters
    ----------
    steps : list of (str, estimator)
        As in a Pipeline.
    transform_input : list of str, optional
        As in a Pipeline.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's modes and features.
    n_jobs : int, optional
        Threads to spread the images over; -1 for all cores.
    verbose : bool, default=False
        Show a progress bar.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from skltexture import BEMDDecomposer, ImagePipeline, PCAPatternMap
    >>> pipeline = ImagePipeline([("bemd", BEMDDecomposer()), ("patterns", PCAPatternMap())])
    >>> pipeline.fit_transform([brick(), grass()]).shape
    (2, 30)
    """

    def __init__(
        self,
        steps: list[tuple[str, Any]],
        *,
        transform_input: list[str] | None = None,
        memory: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(steps, transform_input=transform_input, memory=memory, verbose=verbose)
        self.n_jobs = n_jobs

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return part.set_params(n_jobs=self.n_jobs) if isinstance(index, slice) else part

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Stream the images, fitting each step in turn."""
        self._run("fit", X, y, **params)
        return self

    fit_transform = _streamed("fit_transform")
    fit_predict = _streamed("fit_predict")
    transform = _streamed("transform")
    predict = _streamed("predict")
    predict_proba = _streamed("predict_proba")
    predict_log_proba = _streamed("predict_log_proba")
    decision_function = _streamed("decision_function")
    score = _streamed("score")
    score_samples = _streamed("score_samples")

    def _run(self, method: str, X: Any, *args: Any, **params: Any) -> Any:
        start = functools.partial(start_stream, owner=self)
        return run_streamed(as_plain(self), start, method, X, *args, **params)


class Batched(  # type: ignore[call-arg]
    Stored,
    OwnChain,
    MetaEstimatorMixin,
    TransformerMixin,
    BaseEstimator,
    auto_wrap_output_keys=None,
):
    """Run a chain of image steps on a few images at a time, and keep only its last output.

    Memory then stays flat in the number of images. Steps that learn are fitted on a stream of
    their input. The answers are the transformer's own, so another library's step gets all the
    images at once if it learns from them, or if its output for one depends on the others.

    Parameters
    ----------
    transformer : estimator
        An image step, or a Pipeline or FeatureUnion of them. It is cloned.
    batch_size : int or "auto", default="auto"
        The most images that a worker takes at once. "auto" is up to 64. Our own steps work on one
        of them at a time, and others get at most about 32 MiB of planes.
    n_jobs : int, optional
        Workers to spread the batches over; -1 for all. They are threads, unless
        ``joblib.parallel_config`` names another backend such as Dask.
    memory : str, path or ImageCache, optional
        A folder in which to cache each image's modes and features.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    transformer_ : estimator
        The fitted clone.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from sklearn.pipeline import make_pipeline
    >>> from skltexture import Batched, BEMDDecomposer, BIMFSelector, VarianceLBPHistogram
    >>> chain = make_pipeline(BEMDDecomposer(), BIMFSelector(), VarianceLBPHistogram())
    >>> Batched(chain).fit_transform([brick(), grass()]).shape
    (2, 604)
    """

    def __init__(
        self,
        transformer: Any,
        *,
        batch_size: int | str = "auto",
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
    ) -> None:
        self.transformer = transformer
        self.batch_size = batch_size
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit a clone of the transformer on a collection of images, passing it ``params``."""
        self._run("fit", X, y, **params)
        return self

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, and return the chain's last output for the same images."""
        return self._run("fit_transform", X, y, **params)

    def transform(self, X: Any, **params: Any) -> Any:
        """Return the chain's last output for a collection of images."""
        return self._run("transform", X, **params)

    def get_metadata_routing(self) -> Any:
        """Ask for the metadata that the transformer asks for."""
        return get_routing_for_object(self.transformer)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Return the transformer's feature names."""
        return self._fitted().get_feature_names_out(input_features)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Set the transformer's output container, as in scikit-learn."""
        for transformer in self.transformer, getattr(self, "transformer_", self.transformer):
            transformer.set_output(transform=transform)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(ImageTransformer()).input_tags
        return tags

    def _fitted(self) -> Any:
        """Return the fitted clone, or the transformer itself if it needs no fit."""
        if not hasattr(self, "transformer_"):
            check_is_fitted(self.transformer)
        return getattr(self, "transformer_", self.transformer)

    def _run(self, method: str, X: Any, *args: Any, **params: Any) -> Any:
        if not hasattr(self.transformer, "transform"):
            raise ValueError(
                f"transformer must have a transform method, got {self.transformer!r}. Put a "
                "classifier after Batched, not inside it."
            )
        fits = method != "transform"
        transformer = clone(self.transformer) if fits else self._fitted()
        output = run_streamed(transformer, self._start, method, X, *args, **params)
        if fits:
            self.transformer_ = transformer
        return output

    def _start(self, X: Any) -> Stream:
        images = start_stream(X, self)
        if is_auto(self.batch_size):
            return images
        size = check_integer('batch_size, unless it is "auto",', self.batch_size, 1)
        return images.but(task_size=size)
