"""The options that several commands share, and how their values are read."""

import argparse
import ast
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

Command = argparse.ArgumentParser


def add_images(command: Command, *, required: bool = True) -> None:
    """Add the images to work on."""
    count = "+" if required else "*"
    add_path(command, "images", "IMAGE", "image files, or folders of them", nargs=count)


def add_path(command: Any, option: str, name: str, what: str, **options: Any) -> None:
    """Add an argument that is a file or a folder. ``option`` may list several spellings."""
    command.add_argument(*option.split(), metavar=name, type=Path, help=what, **options)


def add_paths(command: Command, option: str, name: str, what: str) -> None:
    """Add an option that takes a folder or several files."""
    add_path(command, option, name, what, nargs="+", action="extend", default=[])


def add_flag(command: Command, option: str, what: str) -> None:
    """Add an option that takes no value. It is None unless it is passed."""
    command.add_argument(option, action="store_true", default=None, help=what)


def add_settings(command: Command, owner: str, example: str) -> None:
    """Add --set."""
    command.add_argument(
        "--set",
        metavar="NAME=VALUE",
        dest="settings",
        type=_setting,
        action="append",
        default=[],
        help=f"set a parameter of {owner}, such as {example}; may be repeated",
    )


def add_models(command: Command, what: str, *, loads: bool = True) -> None:
    """Add --save and --model."""
    group = command.add_argument_group("training once")
    add_path(group, "--save", "FILE", f"write {what}, with its crop and scale, to this joblib file")
    if loads:
        add_path(
            group,
            "--model",
            "FILE",
            "learn nothing, and use this joblib file from --save or from Python. Loading one "
            "can run code, so load only files that you trust",
        )


def add_network(command: Command, *, trains: bool = True) -> None:
    """Add --network."""
    joining = "also use a pretrained network: DINOv2-small, or this timm model or folder of weights"
    pointing = "where the weights of a --model are now"
    command.add_argument(
        "--network",
        metavar="NAME",
        nargs="?",
        const=True,
        type=_network,
        help=f"{joining}; or {pointing}. Needs the network extra" if trains else pointing,
    )


def add_shared(command: Command, *, is_batch: bool = True) -> None:
    """Add the options that apply to every image, and those for a batch of them."""
    if is_batch:
        add_flag(
            command, "--skip-bad", "name the images that cannot be used, and go on without them"
        )
        command.add_argument(
            "-j",
            "--jobs",
            metavar="N",
            type=_jobs,
            default=-1,
            help="threads to use (default: -1, one per core)",
        )
    else:
        command.set_defaults(skip_bad=False, jobs=None)
    group = command.add_argument_group("applied to every image")
    add_path(
        group,
        "--masks",
        "PATH",
        "one mask for all, or a folder of masks named as the images; nonzero means inside",
    )
    group.add_argument(
        "--mask-label",
        metavar="VALUE",
        type=literal,
        help="what is inside the masks, if not all that is nonzero: such as 2, 1,3 or '#ff0000'",
    )
    group.add_argument(
        "--crop",
        metavar="T,B,L,R",
        type=_crop,
        help="pixels, or shares such as 10%%, to cut off the top, bottom, left and right; one "
        "value stands for all four",
    )
    group.add_argument(
        "--scale", metavar="S", type=float, default=1, help="then multiply the sides by this"
    )


def integer(low: int, high: float = math.inf) -> Callable[[str], int]:
    """Return a reader of whole numbers from ``low`` to ``high``."""

    def parse(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
            raise argparse.ArgumentTypeError(f"must be a whole number {bounds}, got {text!r}")
        return int(text)

    return parse


def share(text: str) -> float:
    """Read a number, or a percentage."""
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def literal(text: str) -> Any:
    """Read a Python value. A word needs no quotes."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text


def _network(text: str) -> str:
    if not Path(text).exists():
        return text
    if not Path(text, "config.json").is_file():
        raise argparse.ArgumentTypeError(
            f"{text} is no folder of weights. Put a bare --network after the images"
        )
    return str(Path(text).absolute())  # A saved model may be used from another folder.


def _jobs(text: str) -> int:
    return -1 if text == "-1" else integer(1, 1024)(text)


def _crop(text: str) -> tuple[float, ...]:
    try:
        margins = tuple(map(_margin, text.replace(" ", "").split(",")))
    except ValueError:
        margins = ()
    if len(margins) not in (1, 4):
        raise argparse.ArgumentTypeError(
            f"must be TOP,BOTTOM,LEFT,RIGHT, such as 0,64,0,0 or 0,10%,0,0, got {text!r}"
        )
    return margins if len(margins) == 4 else margins * 4


def _margin(text: str) -> float:
    return share(text) if "." in text or "%" in text else int(text)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must be NAME=VALUE, got {text!r}")
    return name.strip(), literal(value)
