"""The commands' options and help. Nothing slow is imported here."""

import argparse
import ast
import math
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__

# What --descriptor takes, and the public name behind each.
DESCRIPTORS = {
    "lbp": "VarianceLBPHistogram",
    "vsbemd-lbp": "make_vsbemd_lbp",
    "recommended": "TextureFeatures",
    "pattern-map": "PCAPatternMap",
    "clbp": "CLBPHistogram",
    "lbp-fourier": "LBPFourierHistogram",
    "dominant-lbp": "DominantLBPHistogram",
    "lbpv": "LBPVHistogram",
    "gabor-lbp": "GaborLBPHistogram",
    "monogenic-lbp": "MonogenicLBPHistogram",
    "mr8": "MR8TextonHistogram",
    "bif": "BIFHistogram",
    "mrelbp": "MRELBPHistogram",
    "letrist": "LETRISTHistogram",
    "haralick": "HaralickFeatures",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"skltexture: error: {message}. See '{self.prog} --help'.\n")


def make_parser() -> argparse.ArgumentParser:
    """Describe every command."""
    parser = _Parser(
        prog="skltexture",
        description="Classify, describe, decompose and segment images by their texture.",
        epilog="Each command has its own --help. To see it work, run: skltexture evaluate",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def add(name: str, summary: str, details: str, example: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=summary,
            description=textwrap.fill(f"{summary[0].upper()}{summary[1:]}. {details}", 79),
            epilog=f"example:\n  skltexture {name} {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    command = add(
        "evaluate",
        "find out how well a folder's classes can be told apart",
        "Holds out a third of the images and searches the settings of BEMD + LBP on the rest. "
        "Then scores the winner, plain LBP and the recommended classifier on the held-out images. "
        "Needs 3 images per class.",
        "steel --groups --crop 0,64,0,0 --plot report.png",
    )
    command.add_argument(
        "folder",
        metavar="FOLDER",
        nargs="?",
        type=Path,
        help="one subfolder per class (default: the built-in textures)",
    )
    command.add_argument(
        "--groups",
        action="store_true",
        help="treat each subfolder of a class as one physical sample, and never split it",
    )
    command.add_argument(
        "--plot", metavar="FILE", type=Path, help="also draw the results: .png, .pdf or .svg"
    )
    command.add_argument(
        "--seed", type=_integer(0, 2**32 - 1), default=0, help="decides the splits (default: 0)"
    )
    _add_shared(command)

    command = add(
        "classify",
        "label images after learning from a folder of classes",
        "Prints CSV: the file, its label, and that label's probability. One training image per "
        "class is enough.",
        "steel new/*.png > labels.csv",
    )
    command.add_argument("train", metavar="TRAIN_FOLDER", type=Path, help="one subfolder per class")
    _add_images(command)
    _add_output(command, "FILE", "write to this .csv file, not to stdout", required=False)
    command.add_argument(
        "--groups",
        action="store_true",
        help="treat each subfolder of a class as one physical sample, and give the confidence "
        "that holds for new samples",
    )
    _add_shared(command)

    command = add(
        "features",
        "write a table of texture features",
        "It has a row per image. An NPZ file holds the arrays features, files and feature_names.",
        "steel -d lbp --set mapping=riu2 -o features.csv",
    )
    _add_images(command)
    _add_output(command, "FILE", "a .csv or .npz file")
    command.add_argument(
        "-d",
        "--descriptor",
        metavar="NAME",
        choices=DESCRIPTORS,
        default="lbp",
        help=f"{', '.join(DESCRIPTORS)} (default: lbp)",
    )
    command.add_argument(
        "--fit-on",
        metavar="FOLDER",
        type=Path,
        help="the training images, for a descriptor that learns (default: those described)",
    )
    _add_settings(command, "the descriptor", "'neighborhoods=[(8, 1), (24, 3)]'")
    _add_shared(command)

    command = add(
        "decompose",
        "split an image into its modes, finest first, and a residue",
        "The planes sum to the grey image. Prints each one's standard deviation.",
        "sample.tif -n 3 -o modes.tif",
    )
    command.add_argument("image", metavar="IMAGE", type=Path, help="an image file")
    _add_output(
        command,
        "FILE",
        ".tif, .npy or .npz for the modes without loss; .png, .pdf or .svg for a picture of them",
    )
    command.add_argument(
        "-n", "--modes", metavar="N", type=_integer(1), default=2, help="how many (default: 2)"
    )
    _add_settings(command, "BEMDDecomposer", "max_sifts=10")
    _add_shared(command, jobs=False)

    command = add(
        "segment",
        "divide images into regions of one texture each",
        "A label means the same texture in every image. Label images hold 0 to K - 1, and 255 "
        "where there is no data. Prints CSV: each segment's pixels and share of each image.",
        "sections/*.tif -n 3 --overlay -o regions",
    )
    _add_images(command)
    command.add_argument(
        "-n",
        "--segments",
        metavar="K",
        type=lambda text: text if text == "auto" else _integer(1)(text),
        required=True,
        help="how many textures there are in all, or auto",
    )
    _add_output(command, "PATH", "a folder, or for one image a .png or .tif file")
    command.add_argument(
        "--overlay", action="store_true", help="write the images tinted by their labels"
    )
    _add_settings(command, "TextureSegmenter", "window=48")
    _add_shared(command)
    return parser


def _add_images(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "images", metavar="IMAGE", nargs="+", type=Path, help="image files, or folders of them"
    )


def _add_output(
    command: argparse.ArgumentParser, name: str, what: str, *, required: bool = True
) -> None:
    command.add_argument("-o", "--output", metavar=name, type=Path, required=required, help=what)


def _add_settings(command: argparse.ArgumentParser, owner: str, example: str) -> None:
    command.add_argument(
        "--set",
        metavar="NAME=VALUE",
        dest="settings",
        type=_setting,
        action="append",
        default=[],
        help=f"set a parameter of {owner}, such as {example}; may be repeated",
    )


def _add_shared(command: argparse.ArgumentParser, *, jobs: bool = True) -> None:
    if jobs:
        command.add_argument(
            "-j",
            "--jobs",
            metavar="N",
            type=_jobs,
            default=-1,
            help="threads to use (default: -1, one per core)",
        )
    group = command.add_argument_group("applied to every image")
    group.add_argument(
        "--masks",
        metavar="PATH",
        type=Path,
        help="one mask for all, or a folder of masks named as the images; nonzero means inside",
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


def _integer(low: int, high: float = math.inf) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
            raise argparse.ArgumentTypeError(f"must be a whole number {bounds}, got {text!r}")
        return int(text)

    return parse


def _jobs(text: str) -> int:
    return -1 if text == "-1" else _integer(1, 1024)(text)


def _crop(text: str) -> tuple[float, ...]:
    try:
        margins = tuple(
            float(part[:-1]) / 100
            if part.endswith("%")
            else float(part)
            if "." in part
            else int(part)
            for part in text.replace(" ", "").split(",")
        )
    except ValueError:
        margins = ()
    if len(margins) not in (1, 4):
        raise argparse.ArgumentTypeError(
            f"must be TOP,BOTTOM,LEFT,RIGHT, such as 0,64,0,0 or 0,10%,0,0, got {text!r}"
        )
    return margins if len(margins) == 4 else margins * 4


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must be NAME=VALUE, got {text!r}")
    try:
        return name.strip(), ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError):  # A word needs no quotes.
        return name.strip(), value
