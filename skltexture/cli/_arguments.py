"""The commands' options and help. Nothing slow is imported here."""

import argparse
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ._options import (
    Command,
    add_images,
    add_models,
    add_output,
    add_settings,
    add_shared,
    integer,
)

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

# The options that say how to learn, which a stored model has no use for.
_LEARNING = {
    "save": "--save",
    "settings": "--set",
    "groups": "--groups",
    "descriptor": "--descriptor",
    "fit_on": "--fit-on",
    "segments": "--segments",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"skltexture: error: {message}. See '{self.prog} --help'.\n")


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    """Read a command line, and end with status 2 if it is mistaken."""
    parser = _Parser(
        prog="skltexture",
        description="Classify, describe, decompose and segment images by their texture.",
        epilog="Each command has its own --help. To see it work, run: skltexture evaluate",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for add in _add_evaluate, _add_classify, _add_segment, _add_features, _add_decompose:
        add(commands)

    options, others = parser.parse_known_args(arguments)
    command = commands.choices[options.command]
    # argparse leaves over the images that come after an option.
    end = others.index("--") if "--" in others else len(others)
    if others and ("images" not in options or any(word.startswith("-") for word in others[:end])):
        command.error(f"unrecognized arguments: {' '.join(others)}")
    if "images" in options:
        options.images = [*options.images, *map(Path, others[:end] + others[end + 1 :])]
    if mistake := _mistake(options):
        command.error(mistake)
    return options


def _mistake(options: argparse.Namespace) -> str | None:
    """Check the options against each other."""
    if "model" not in options:
        return None
    if options.model:
        for name, option in _LEARNING.items():
            if getattr(options, name, None) not in (None, False, []):
                return f"--model has been trained already, so it takes no {option}"
        if "folder" in options:  # Without a folder to train on, the first path is an image too.
            options.images.insert(0, options.folder)
    elif options.command == "segment" and not options.segments:
        return "pass -n K or --model FILE"
    if not (options.images or options.save):
        return "pass at least one IMAGE, or --save FILE to train only"
    if options.command == "features" and not (options.output or options.save):
        return "the following arguments are required: -o/--output"
    return None


def _add_command(commands: Any, name: str, summary: str, details: str, *examples: str) -> Command:
    return commands.add_parser(
        name,
        help=summary,
        description=textwrap.fill(f"{summary[0].upper()}{summary[1:]}. {details}", 79),
        epilog="examples:" + "".join(f"\n  skltexture {name} {example}" for example in examples),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def _add_evaluate(commands: Any) -> None:
    command = _add_command(
        commands,
        "evaluate",
        "find out which method suits a folder of classes, and how well it will do",
        "Searches combinations of modes and local binary patterns, chooses between the winner and "
        "the recommended classifier on training images alone, and scores both and plain LBP on "
        "held-out images. With few images it repeats that on several splits. Needs 3 images per "
        "class.",
        "steel --groups --crop 0,64,0,0 --save steel.joblib",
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
        "--all", action="store_true", help="list every misclassified file, and more of the search"
    )
    command.add_argument(
        "--seed", type=integer(0, 2**32 - 1), default=0, help="decides the splits (default: 0)"
    )
    add_models(command, "the chosen method, refitted on all the images", loads=False)
    add_shared(command)


def _add_classify(commands: Any) -> None:
    command = _add_command(
        commands,
        "classify",
        "label images after learning from a folder of classes",
        "Prints CSV: the file, its label, and that label's probability. One training image per "
        "class is enough.",
        "steel new/*.png > labels.csv",
        "steel --save steel.joblib",
        "--model steel.joblib new",
    )
    command.add_argument(
        "folder",
        metavar="TRAIN_FOLDER",
        type=Path,
        help="one subfolder per class; left out with --model",
    )
    add_images(command, required=False)
    add_output(command, "FILE", "write to this .csv file, not to stdout")
    command.add_argument(
        "--groups",
        action="store_true",
        help="treat each subfolder of a class as one physical sample, and give the confidence "
        "that holds for new samples",
    )
    add_models(command, "the classifier")
    add_shared(command)


def _add_segment(commands: Any) -> None:
    command = _add_command(
        commands,
        "segment",
        "divide images into regions of one texture each",
        "A label means the same texture in every image. Label images hold 0 to K - 1, and 255 "
        "where there is no data. Prints CSV: each segment's pixels and share of each image.",
        "sections/*.tif -n 3 --overlay -o regions",
    )
    add_images(command)
    command.add_argument(
        "-n",
        "--segments",
        metavar="K",
        type=lambda text: text if text == "auto" else integer(1)(text),
        help="how many textures there are in all, or auto",
    )
    add_output(command, "PATH", "a folder, or for one image a .png or .tif file")
    command.add_argument(
        "--overlay", action="store_true", help="write the images tinted by their labels"
    )
    add_settings(command, "TextureSegmenter", "window=48")
    add_models(command, "what was learnt")
    add_shared(command)


def _add_features(commands: Any) -> None:
    command = _add_command(
        commands,
        "features",
        "write a table of texture features",
        "It has a row per image. An NPZ file holds the arrays features, files and feature_names.",
        "steel -d lbp --set mapping=riu2 -o features.csv",
    )
    add_images(command)
    add_output(command, "FILE", "a .csv or .npz file")
    command.add_argument(
        "-d",
        "--descriptor",
        metavar="NAME",
        choices=DESCRIPTORS,
        help=f"{', '.join(DESCRIPTORS)} (default: lbp)",
    )
    command.add_argument(
        "--fit-on",
        metavar="FOLDER",
        type=Path,
        help="the training images, for a descriptor that learns (default: those described)",
    )
    add_settings(command, "the descriptor", "'neighborhoods=[(8, 1), (24, 3)]'")
    add_models(command, "the descriptor")
    add_shared(command)


def _add_decompose(commands: Any) -> None:
    command = _add_command(
        commands,
        "decompose",
        "split an image into its modes, finest first, and a residue",
        "The planes sum to the grey image. Prints each one's standard deviation.",
        "sample.tif -n 3 -o modes.tif",
    )
    command.add_argument("image", metavar="IMAGE", type=Path, help="an image file")
    add_output(
        command,
        "FILE",
        ".tif, .npy or .npz for the modes without loss; .png, .pdf or .svg for a picture of them",
        required=True,
    )
    command.add_argument(
        "-n", "--modes", metavar="N", type=integer(1), default=2, help="how many (default: 2)"
    )
    add_settings(command, "BEMDDecomposer", "max_sifts=10")
    add_shared(command, is_batch=False)
