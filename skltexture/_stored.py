"""How estimators are pickled, and how those of earlier releases are opened.

A pickle holds public names, plain values and a format number. No other file knows of old formats:
a chain of migrations, at the end of this one, takes a state from each format to the next. This file
loads with the package, so it imports nothing slow.
"""

import functools
import importlib
import inspect
import math
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar

State = dict[str, Any]
Record = TypeVar("Record", bound=type)

# Raise this when the fitted state of a released estimator changes, add a step to `_MIGRATIONS`, and
# add a set under tests/stored.
FORMAT = 2

_RECORDS: dict[str, Any] = {}
# Format 0 names private modules and carries no number. These two have gone since.
_OLD_MODULES = {"_cache": "ImageCache", "classification._features": "TextureFeatures"}


def record(kind: Record) -> Record:
    """Let a named tuple be fitted state. Its name and its fields are then part of the format."""
    _RECORDS[kind.__name__] = kind
    return kind


class Stored:
    """Makes a pickle hold the class's public name and a format number, so that classes can move."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not _is_public(type(self)):  # A user's subclass goes by its own module.
            return super().__reduce_ex__(protocol)
        return restore_estimator, (type(self).__name__, FORMAT), self.__getstate__()

    def __getstate__(self) -> State:
        state = {
            name: _as_plain(value) if name.endswith("_") else value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), functools.cached_property)
        }
        return state | {"_format": FORMAT}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        number = state.pop("_format", 0)
        _check_format(type(self).__name__, number)
        for kind in filter(_is_public, type(self).__mro__) if number < FORMAT else ():
            _upgrade(kind, state, number)
        for name, value in state.items():
            vars(self)[name] = _as_records(value) if name.endswith("_") else value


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
    for path, name in _OLD_MODULES.items():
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


def _as_plain(value: Any) -> Any:
    """Turn records into dicts, which name no module."""
    if type(value) is list:
        return list(map(_as_plain, value))
    if type(value) is not _RECORDS.get(type(value).__name__):
        return value
    return _plain(type(value).__name__, **{k: _as_plain(v) for k, v in value._asdict().items()})


def _plain(record: str, **fields: Any) -> State:
    return {"_record": record, **fields}


def _as_records(value: Any) -> Any:
    if type(value) is list:
        return list(map(_as_records, value))
    if not (type(value) is dict and "_record" in value):
        return value
    fields = {name: _as_records(field) for name, field in value.items()}
    return _RECORDS[fields.pop("_record")](**fields)


def _upgrade(kind: type, state: State, number: int) -> None:
    """Bring a state up to date. Parameters that are newer get their defaults."""
    for migrations in _MIGRATIONS[number:]:
        attribute, migrate = migrations.get(kind.__name__, (None, None))
        if migrate is not None and attribute in state:
            migrate(state)
    for name, parameter in inspect.signature(kind).parameters.items():
        if parameter.default is not parameter.empty:
            state.setdefault(name, parameter.default)


def _segmenter_from_0(state: State) -> None:
    """Gather the descriptors and the bin edges into a LocalFeatures."""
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
    state.update(leave_out_=(), levels_=None, rules_=[], grey_=None, network_=None)
    state.update(familiarity_=None, offset_=-math.inf, held_out_accuracy_=math.nan)


def _classifier_from_1(state: State) -> None:
    """Gather the steps into an ensemble. The one for grey images was a classifier of its own."""
    import numpy as np

    scaler, ridge = state.pop("scaler_"), state.pop("ridge_")
    members = [_plain("Member", scaler=scaler, ridge=ridge, share=1)]
    if "network_ridge_" in state:
        others = {name: state.pop(f"network_{name}_") for name in ("scaler", "ridge")}
        if state["network_"] is not None:  # Otherwise they were left by an earlier fit.
            members = [members[0] | {"share": 1 / 3}, _plain("Member", **others, share=2 / 3)]
    rules = []
    for rule in state.pop("rules_"):
        is_read = "columns" in rule
        weights = np.eye(5)[:, rule.pop("columns")] if is_read else rule["weights"][:, None]
        if rule["cue"] == "brightness":
            rule["white"] = white = _white_of_cue(math.exp(rule["centers"].max()), state["levels_"])
            rule["centers"] = rule["centers"] - math.log(white)
        rules.append(_plain("Rule", intercept=0) | rule | {"weights": weights})
    # Format 0 kept no examples. A unit of NaN makes every familiarity NaN.
    zeros = np.zeros((len(ridge.classes_), len(scaler.mean_)), np.float32)
    rows = {"examples": zeros[:0], "classes": np.zeros(0, int), "centers": zeros, "noise": zeros}
    known = state.pop("familiarity_") or rows | {"spreads": np.ones(len(zeros)), "unit": math.nan}
    familiarity = _plain("Familiarity", **known, offset=state.pop("offset_"))
    state["ensemble_"] = _plain("Ensemble", members=members, rules=rules, familiarity=familiarity)
    if "grey_" in state:
        state["grey_"] = state["grey_"] and state["grey_"].ensemble_
        levels = state.pop("levels_")
        state["preparation_"] = _plain(
            "Preparation",
            leave_out=state.pop("leave_out_"),
            smallest_view=0,
            levels=levels and _plain("UsualLevels", **levels),
        )
        blocks = np.array([block.split("__")[-1] for block in scaler.blocks])
        state["color_columns_"] = np.flatnonzero(
            blocks == ("color" if "color" in blocks else "hue")
        )


def _white_of_cue(brightness: float, levels: State | None) -> int:
    """Return the white of a cue's units, which in a mix of depths were those of its first image."""
    highest = min(levels["white"] if levels else brightness, 65535)
    if highest > 100 * brightness:
        highest /= 257
    return next(white for white in (1, 255, 1023, 4095, 16383, 65535) if white >= highest)


def _pixel_classifier_from_1(state: State) -> None:
    def linear(old: State) -> State:
        return _plain("Linear", weights=old["weights"], bias=old["bias"])

    def perceptron(old: State) -> State:
        second = _plain("Linear", weights=old["outputs"], bias=old["output_bias"])
        return _plain("Perceptron", first=linear(old), second=second, limits=old["limits"])

    old = state.pop("model_")
    if old["kind"] == "masks":
        head = _plain(
            "AutoContextHead", first=perceptron(old["first"]), second=perceptron(old["second"])
        )
    elif old["kind"] == "phases":
        head = _plain("PhaseHead", perceptron=perceptron(old["pixels"]), step=old["step"])
    elif old["kind"] == "regions":
        head = _plain("RegionHead", textures=linear(old["textures"]), classes=old["classes"])
    else:
        scaling = _plain("Scaling", means=old["means"], scales=old["scales"])
        head = _plain("EstimatorHead", estimator=old["estimator"], scaling=scaling)
    leave_out, size = tuple(state.pop("leave_out_")), state.pop("size_")
    preparation = _plain(
        "Preparation",
        leave_out=leave_out,
        smallest_view=0,
        light_threshold=0.9,
        crop_pixels=size / 2,
    )
    state.update(head_=head, preparation_=preparation, class_names_=None)


def _segmenter_from_1(state: State) -> None:
    """Gather the model and the preparation, and mend a ``fit_many`` that had a ``data_range``."""
    window, local, phases = state["window_"], state["features_"], state.pop("phases_")
    projection, whitening = state.pop("projection_"), state.pop("whitening_")
    is_from_0 = local is not None and local.statistics == "image"
    for *_, descriptor in local.features_ if local else ():
        if isinstance(descriptor, _public("MultiscalePatternHistogram")) and not hasattr(
            descriptor, "pairs_"
        ):
            descriptor.pairs_ = []
            is_from_0 = True
    # That fit saw values that had been divided by white, but took them for the images' own.
    is_misread = state["data_range"] and "labels_" not in state and not is_from_0
    white = state["full_scale_"] if is_misread else 1

    def prototypes(whitening: Any) -> State:
        return _plain(
            "Prototypes", whitening=whitening.T, origin=0 * whitening[0], centers=state["centers_"]
        )

    state["model_"] = None
    if state["method_"] == "phases":
        components = _plain(
            "Components",
            n_bands=int(phases["n_bands"]),
            origin=phases["origin"] * white,
            axes=phases["axes"] / white,
            variances=phases["variances"],
            floor=float(phases["floor"]),
        )
        mixture = _plain(
            "Mixture", prototypes=prototypes(phases["whitening"]), shares=phases["shares"]
        )
        state["model_"] = _plain("Phases", window=window, components=components, mixture=mixture)
    elif state["method_"] == "merge":
        state["model_"] = _plain(
            "Regions", window=window, projection=projection, prototypes=prototypes(whitening)
        )
    elif state["method_"] == "kmeans":  # Its descriptors say which histograms are sorted.
        state["model_"] = _plain(
            "WindowKMeans", window=window, centers=state["centers_"], sort=True
        )
    if local:
        local.white_ /= white
        local.level_ *= white
    state["preparation_"] = _plain(
        "Preparation",
        leave_out=state.pop("leave_out_"),
        smallest_view=0,
        light_threshold=0.6 if state.pop("evens_light_") else math.inf,
        exposure=_plain("Reference", **exposure) if (exposure := state.pop("exposure_")) else None,
    )


def _detector_from_1(state: State) -> None:
    sources, old = state["sources_"], state["model_"]
    given = sources.get("given", {})
    state["sources_"] = _plain(
        "Sources",
        own=sources["own"],
        given=given.get("local"),
        projection=given.get("projection"),
        network=sources.get("network"),
    )
    kinds = ("frames", "lines", "pixels", "marks") if "fixtures" in sources else ()
    state["preparation_"] = _plain("Preparation", leave_out=kinds, places=sources.get("fixtures"))
    cells = [
        _plain(
            "Prototypes", whitening=one["whitening"], origin=one["center"], centers=one["exemplars"]
        )
        for one in old["cells"]
    ]
    parts = {name: _plain("Subspace", **old["frames"][name]) for name in ("texture", "tints")}
    frames = _plain("Frames", **old["frames"] | parts)
    scales = _plain("Scales", **old["scales"])
    state["model_"] = _plain(
        "GoodParts", **old | {"cells": cells, "frames": frames, "scales": scales}
    )


def _network_from_1(state: State) -> None:
    """It knew its weights by their checksum alone."""
    state.update(probe_=None, revision_=None)


# From each format to the next. By public name: an attribute that says it is fitted, and its step.
_MIGRATIONS: list[dict[str, tuple[str, Callable[[State], None]]]] = [
    {
        "TextureSegmenter": ("center_labels_", _segmenter_from_0),
        "TextureClassifier": ("ridge_", _classifier_from_0),
    },
    {
        "TextureSegmenter": ("center_labels_", _segmenter_from_1),
        "TextureClassifier": ("familiarity_", _classifier_from_1),
        "PixelClassifier": ("model_", _pixel_classifier_from_1),
        "DefectDetector": ("model_", _detector_from_1),
        "NetworkFeatures": ("checksum_", _network_from_1),
    },
]
