"""How estimators are pickled, and how those of earlier releases are opened.

No other file knows of old formats. This one loads with the package, so it imports nothing slow.
"""

import functools
import importlib
import inspect
import math
import sys
import types
from collections.abc import Callable
from typing import Any

State = dict[str, Any]

# Format 0 is version 0.1.0, whose pickles name private modules and carry no number. Raise this
# when the fitted state of a released estimator changes, and add a set under tests/stored.
FORMAT = 1


def _segmenter_from_0(state: State) -> None:
    """Gather the descriptors and the bin edges into a LocalFeatures."""
    if "center_labels_" not in state:
        return
    descriptors = state.pop("descriptors_")
    edges = state.pop("bin_edges_")
    white = state["full_scale_"]
    # Descriptors measured each image for itself, and the centres were fitted that way.
    local = _public("LocalFeatures")(descriptors or None, statistics="fit" if edges else "image")
    statistics: list[State] = [{} for _ in descriptors]
    if edges:  # They were in shares of white.
        default = _public("MultiscalePatternHistogram")()
        vars(default).update(has_color_="dark" in edges, n_planes_in_=1)
        descriptors = [default]
        renamed = {
            "grey": "plane0_moments",
            "red-green": "red",
            "yellow-blue": "yellow",
            "dark": "dark",
        }
        statistics = [{renamed.get(name, f"plane0_{name}"): one for name, one in edges.items()}]
        statistics[0]["plane0_moments"] = edges["grey"] * white
        if "dark" in edges:
            statistics[0]["dark"] = (edges["dark"] * white).reshape(())
    for descriptor in descriptors:
        if hasattr(descriptor, "sort") and not state["sort"]:
            descriptor.sort = False
    vars(local).update(
        features_=[[descriptor] for descriptor in descriptors],
        statistics_=statistics,
        window_=state["window_"],
        stride_=max(state["window_"] // 2, 1),
        white_=white,
        level_=math.hypot(*edges.get("grey", [])),
        n_planes_in_=1,
    )
    state.update(features_=local, method_="kmeans" if state["projection_"] is None else "merge")
    # It took images as they were, with no pixels left out and no change of exposure.
    state.update(leave_out_=(), evens_light_=False, exposure_={}, phases_=None, classifier_=None)


def _classifier_from_0(state: State) -> None:
    """It left no pixels out, and learnt no cues and nothing about how far to trust it."""
    if "ridge_" in state:
        state.update(leave_out_=(), levels_=None, rules_=[], grey_=None, network_=None)
        state.update(familiarity_=None, offset_=-math.inf, held_out_accuracy_=math.nan)


# By public name: the module that format 0 names, if that has gone, and what updates the state.
_FORMAT_0: dict[str, tuple[str | None, Callable[[State], None] | None]] = {
    "ImageCache": ("_cache", None),
    "TextureSegmenter": (None, _segmenter_from_0),
    "TextureClassifier": (None, _classifier_from_0),
    "TextureFeatures": ("classification._features", None),
}


class Stored:
    """Makes a pickle hold the class's public name and a format number, so that classes can move."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not _is_public(type(self)):  # A user's subclass goes by its own module.
            return super().__reduce_ex__(protocol)
        return restore_estimator, (type(self).__name__, FORMAT), self.__getstate__()

    def __getstate__(self) -> State:
        return vars(self) | {"_format": FORMAT}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        number = state.pop("_format", 0)
        _check_format(type(self).__name__, number)
        if number == 0:
            for kind in filter(_is_public, type(self).__mro__):
                _upgrade(kind, state)
        vars(self).update(state)


def restore_estimator(name: str, format_number: int) -> Any:
    """Return an empty estimator for pickle to fill in. Every stored model names this function.

    Parameters
    ----------
    name : str
        The estimator's name in ``skltexture``.
    format_number : int
        The format that it was stored in. One from a later release raises a ValueError.
    """
    _check_format(name, format_number)
    return object.__new__(_public(name))


restore_estimator.__module__ = "skltexture"


def add_old_modules() -> None:
    """Let pickle import the modules that format 0 names and that no longer exist."""
    for name, (path, _) in _FORMAT_0.items():
        if path is not None:
            module = types.ModuleType(f"skltexture.{path}")
            vars(module)["__getattr__"] = functools.partial(_moved_class, name)
            sys.modules[module.__name__] = module


def _moved_class(known: str, name: str) -> type:
    if name != known:
        raise AttributeError(name)
    return _public(name)


def _public(name: str) -> Any:
    return getattr(importlib.import_module("skltexture"), name)


def _is_public(kind: type) -> bool:
    return kind.__name__ in _public("__all__") and _public(kind.__name__) is kind


def _check_format(name: str, number: int) -> None:
    if number > FORMAT:
        raise ValueError(
            f"This {name} was stored by a later release of skltexture, in format {number}. Version "
            f"{_public('__version__')} reads formats up to {FORMAT}. Upgrade skltexture to open it."
        )


def _upgrade(kind: type, state: State) -> None:
    """Bring a state of format 0 up to date. Parameters that are newer get their defaults."""
    _, migrate = _FORMAT_0.get(kind.__name__, (None, None))
    if migrate is not None:
        migrate(state)
    for name, parameter in inspect.signature(kind).parameters.items():
        if parameter.default is not parameter.empty:
            state.setdefault(name, parameter.default)
