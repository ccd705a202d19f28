"""Chains of image steps that never hold all the intermediate images at once."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, TransformerMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._base import ImageTransformer
from ._checks import check_integer
from ._running.chaining import Steps, advance, collect
from ._running.stream import start_stream
from ._stored import Stored

__all__ = ["Batched", "ImagePipeline"]


def _streamed(name: str) -> Callable[..., Any]:
    """Make a method that streams the image steps, and leaves the others to a plain Pipeline."""

    def method(self: "ImagePipeline", X: Any, *args: Any, **params: Any) -> Any:
        fits = name.startswith("fit")
        if not fits:
            check_is_fitted(self)
        data, rest = self._advance(X, args[0] if args else params.get("y"), fit=fits)
        if not rest:
            return data
        return getattr(Pipeline(rest, verbose=self.verbose), name)(data, *args, **params)

    method.__name__ = name
    method.__doc__ = f"Stream the images, and call ``{name}`` on the steps that remain."
    return available_if(lambda self: hasattr(Pipeline(self.steps), name))(method)


class ImagePipeline(Stored, Pipeline):
    """A Pipeline that takes each image through all its image steps before it starts the next.

    Its answers are those of a plain Pipeline, but only the features of all images are ever in
    memory together, and ``memory`` caches per image instead of per fold.

    Parameters
    ----------
    steps : list of (str, estimator)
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
        self, steps: Steps, *, memory: Any = None, n_jobs: int | None = None, verbose: bool = False
    ) -> None:
        super().__init__(steps, memory=memory, verbose=verbose)
        self.n_jobs = n_jobs

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return part.set_params(n_jobs=self.n_jobs) if isinstance(index, slice) else part

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Stream the images, fitting each step in turn."""
        data, rest = self._advance(X, y, fit=True)
        if rest:
            Pipeline(rest, verbose=self.verbose).fit(data, y, **params)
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

    def _advance(self, X: Any, y: Any, *, fit: bool) -> tuple[Any, Steps]:
        if not any(_holds_image_step(step) for _, step in self.steps):
            return X, self.steps  # A slice that starts after the image steps.
        data, rest = advance(self.steps, start_stream(X, self), y, fit=fit)
        return _indexed_like(X, collect(data)), rest


class Batched(
    Stored, MetaEstimatorMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None
):  # type: ignore[call-arg]
    """Run a chain of image steps on a few images at a time, and keep only its last output.

    Memory then stays flat in the number of images. Steps that learn are fitted on a stream of
    their input. Only another library's transformer that learns from images gets them all at once.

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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit a clone of the transformer on a collection of images."""
        self._run(X, y, fit=True)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the chain's last output for the same images."""
        return _indexed_like(X, collect(self._run(X, y, fit=True)))

    def transform(self, X: Any) -> Any:
        """Return the chain's last output for a collection of images."""
        return _indexed_like(X, collect(self._run(X, None, fit=False)))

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

    def _run(self, X: Any, y: Any, *, fit: bool) -> Any:
        if not hasattr(self.transformer, "transform"):
            raise ValueError(
                f"transformer must have a transform method, got {self.transformer!r}. Put a "
                "classifier after Batched, not inside it."
            )
        transformer = clone(self.transformer) if fit else self._fitted()
        images = start_stream(X, self)
        if isinstance(transformer, ImagePipeline):
            images = start_stream(images, transformer)
        if not (isinstance(self.batch_size, str) and self.batch_size == "auto"):
            size = check_integer('batch_size, unless it is "auto",', self.batch_size, 1)
            images = images.but(task_size=size)
        data, _ = advance([("transformer", transformer)], images, y, fit=fit)
        if fit:
            self.transformer_ = transformer
        return data


def _holds_image_step(step: Any) -> bool:
    if isinstance(step, ImageTransformer):
        return True
    parts = step.get_params().values() if hasattr(step, "get_params") else ()
    return any(isinstance(part, ImageTransformer) for part in parts)


def _indexed_like(X: Any, output: Any) -> Any:
    """Give a pandas output its pandas input's index, as scikit-learn's transformers do."""
    if hasattr(X, "iloc") and hasattr(output, "iloc"):
        output.index = X.index
    return output
