"""The estimators that the commands make and load."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import joblib
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from .._base import LabelsPixels, fitted_networks
from .._input.images import Picture
from .._running.chaining import run_streamed
from .._running.stream import Stream, as_stream
from ..compose import Preprocessed
from ..pipeline import ImagePipeline
from ..preprocessing import ImagePreprocessor

# What each command's model is called in an error.
_KINDS = {
    "classify": "a classifier of images",
    "segment": "a segmenter or pixel classifier",
    "inspect": "a defect detector",
    "features": "a descriptor",
}


class Model(NamedTuple):
    """A fitted estimator taken apart, so that a command can show what its head was given."""

    preprocessors: list[ImagePreprocessor]
    head: Any = None

    def prepare(self, images: Stream) -> Stream:
        """Return the images, to be cropped and rescaled as they are read."""
        for preprocessor in self.preprocessors:
            images = preprocessor._queue(images)
        return images

    def picture(self, image: Stream) -> Picture:
        """Read and prepare the one image of a stream."""
        return self.prepare(image).map(lambda picture: picture)[0]

    def call(self, method: str, images: Stream) -> Any:
        """Prepare the images, and call a method of the head on them."""
        return run_streamed(self.head, as_stream, method, self.prepare(images))


def configure(estimator: Any, options: argparse.Namespace) -> Any:
    """Apply --network and --set."""
    if options.network:
        estimator.set_params(network=options.network)
    known = [
        name
        for name, value in estimator.get_params().items()
        if not hasattr(value, "get_params")
        and name.rpartition("__")[2] not in ("steps", "n_jobs", "verbose")
    ]
    for name, _ in options.settings:
        if name not in known:
            raise ValueError(f"--set takes {', '.join(known)} here. Got {name!r}.")
    return estimator.set_params(**dict(options.settings))


def make_estimator(estimator: Any, options: argparse.Namespace) -> Any:
    """Apply --network and --set, and make --crop and --scale part of an estimator."""
    configure(estimator, options)
    if not preprocessors_for(options):
        return estimator
    return Preprocessed(estimator, crop=options.crop, scale=options.scale)


def preprocessors_for(options: argparse.Namespace) -> list[ImagePreprocessor]:
    """Return the step that applies --crop and --scale, if either was passed."""
    is_needed = options.crop is not None or options.scale != 1
    return [ImagePreprocessor(options.crop, scale=options.scale)] if is_needed else []


def load_model(options: argparse.Namespace) -> Model:
    """Read the file that --model names, and check that it suits the command."""
    estimator = _read(options.model)
    try:
        model = take_apart(estimator)
        command = _command_for(model.head)
        if command == options.command:
            check_is_fitted(model.head)
    except NotFittedError as error:
        raise ValueError(f"{options.model} holds a model that has not been fitted.") from error
    if command != options.command:
        found = f"{_KINDS[command]}, for 'skltexture {command}'" if command else None
        raise ValueError(
            f"{options.model} holds {found or f'a {type(estimator).__name__}'}, but "
            f"'skltexture {options.command}' needs {_KINDS[options.command]}."
        )
    networks = list(fitted_networks(model.head))
    if options.network and not networks:
        raise ValueError(f"{options.model} was trained without a network. Pass no --network.")
    for network in networks:
        network._point_at(options.network or network.model)
        network._network()  # So that no image is blamed for the wrong weights.
    if not preprocessors_for(options):
        return model
    if not model.preprocessors:
        return model._replace(preprocessors=preprocessors_for(options))
    if [(step.crop, step.scale) for step in model.preprocessors] != [(options.crop, options.scale)]:
        raise ValueError(f"{options.model} has its own crop and scale. Pass no --crop or --scale.")
    return model


def take_apart(estimator: Any) -> Model:
    """Split a fitted estimator into its crop and scale, and the rest."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if isinstance(estimator, Preprocessed):
        check_is_fitted(estimator)
        first = estimator.preprocessor_
        rest = estimator.estimator_
    elif isinstance(estimator, Pipeline) and len(estimator) == 1:
        return take_apart(estimator[0])
    elif isinstance(estimator, Pipeline) and isinstance(estimator[0], ImagePreprocessor):
        first = estimator[0]
        rest = ImagePipeline(estimator.steps[1:])
    else:
        return Model([], estimator)
    preprocessors, head = take_apart(rest)
    return Model([first, *preprocessors], head)


def _read(path: Path) -> Any:
    with path.open("rb") as file:
        try:
            return joblib.load(file)
        except MemoryError:
            raise
        except Exception as error:  # Unpickling reports a damaged file with errors of any type.
            raise ValueError(
                f"{path} cannot be loaded: it is damaged, is no joblib file, or needs other "
                f"software. {type(error).__name__}: {error}"
            ) from error


def _command_for(head: Any) -> str | None:
    """Name the command that predicts with this kind of estimator."""
    if isinstance(head, type) or not hasattr(head, "__sklearn_tags__"):
        return None
    if hasattr(head, "defect_maps"):
        return "inspect"
    if isinstance(head, LabelsPixels):
        return "segment"
    parts = [head, *head.get_params().values()]
    parts = [part for part in parts if hasattr(part, "__sklearn_tags__")]
    if any(isinstance(part, LabelsPixels) for part in parts) or not any(map(_takes_images, parts)):
        return None
    if get_tags(head).estimator_type == "classifier":
        return "classify"
    return "features" if hasattr(head, "transform") else None


def _takes_images(estimator: Any) -> bool:
    return get_tags(estimator).input_tags.three_d_array
