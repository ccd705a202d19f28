"""How ``evaluate`` spells a candidate, and the Python that makes a model."""

import argparse
import os
from collections.abc import Sequence
from typing import Any

from ..compose import Preprocessed
from ..descriptors import CLBPHistogram
from ..pipeline import ImagePipeline


def plane_name(plane: int | str) -> str:
    """Name a plane of a decomposition."""
    return plane if isinstance(plane, str) else f"mode {plane}"


def ring_name(ring: tuple[int, float]) -> str:
    """Name a (P, R)."""
    return f"({ring[0]},{ring[1]:g})"


def describe(candidate: dict[str, Any]) -> dict[str, str]:
    """Return a candidate's descriptor, and the (P, R) on each plane, by heading."""
    groups = zip(candidate["select__modes"], candidate["lbp__neighborhoods"], strict=True)
    return {"": "CLBP" if isinstance(candidate["lbp"], CLBPHistogram) else "LBP"} | {
        plane_name(plane): " ".join(map(ring_name, group)) or "-" for plane, group in groups
    }


def python_for(
    model: Any, candidate: dict[str, Any], options: argparse.Namespace, skipped: Sequence[str]
) -> list[str]:
    """Return the lines of a program that fits an unfitted model, as --save does.

    ``candidate`` is the search's winner. Every value is written with ``repr``, so that no name
    can be taken for code.
    """
    head = model.estimator if isinstance(model, Preprocessed) else model
    if isinstance(head, ImagePipeline):
        names = ["make_vsbemd_lbp", "SurfaceMasker", type(candidate["lbp"]).__name__]
        settings = [f"    {name}={value!r}," for name, value in candidate.items()]
        lines = ["model = make_vsbemd_lbp().set_params(", *settings, ")"]
        lines.append("model.steps.insert(0, ('surface', SurfaceMasker()))")
    else:
        names = ["make_texture_classifier"]
        network = f"network={options.network!r}" if options.network else ""
        lines = [f"model = make_texture_classifier({network})"]
    if head is not model:
        names.append("Preprocessed")
        lines.append(f"model = Preprocessed(model, crop={model.crop!r}, scale={model.scale!r})")

    if options.folder is None:
        lines.append("data = datasets.load_textures()")
    else:
        arguments = [repr(os.fspath(options.folder))]
        if options.masks is not None:
            arguments.append(f"masks={os.fspath(options.masks)!r}")
        if options.mask_label is not None:
            arguments.append(f"mask_label={options.mask_label!r}")
        lines.append(f"data = datasets.load_folder({', '.join(arguments)})")
    kept = "[kept]" if skipped else ""
    if skipped:
        lines.append(f"kept = [file not in {list(skipped)!r} for file in data.filenames]")
    arguments = [f"data.images{kept}", f"data.target_names[data.target{kept}]"]
    if options.groups and not isinstance(head, ImagePipeline):
        arguments.append(f"groups=data.groups{kept}")
    lines.append(f"model.fit({', '.join(arguments)})")
    return [f"from skltexture import {', '.join(sorted([*names, 'datasets']))}", *lines]
