"""The commands' options and help. Nothing slow is imported here."""

import argparse
import textwrap
from typing import Any

from ._options import (
    Command,
    add_flag,
    add_images,
    add_models,
    add_network,
    add_path,
    add_paths,
    add_settings,
    add_shared,
    integer,
    literal,
    share,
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
    "network": "NetworkFeatures",
}


def add_commands(commands: Any) -> None:
    """Add every command to a parser's subparsers, in the order of the help."""
    _add_evaluate(commands)
    _add_classify(commands)
    _add_select(commands)
    _add_segment(commands)
    _add_inspect(commands)
    _add_features(commands)
    _add_decompose(commands)
    _add_surface(commands)


def _add_command(commands: Any, name: str, summary: str, details: str, *examples: str) -> Command:
    return commands.add_parser(
        name,
        help=summary,
        description=textwrap.fill(f"{summary[0].upper()}{summary[1:]}. {details}", 79),
        epilog="examples:" + "".join(f"\n  skltexture {name} {example}" for example in examples),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def _add_groups(command: Command) -> None:
    command.add_argument(
        "--groups",
        action=argparse.BooleanOptionalAction,
        help="keep each subfolder of a class whole, as one physical sample, so that scores and "
        "confidence hold for new samples (default: if every class has 3)",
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
        "steel --crop 0,64,0,0 --save steel.joblib",
    )
    add_path(
        command,
        "folder",
        "FOLDER",
        "one subfolder per class (default: the built-in textures)",
        nargs="?",
    )
    _add_groups(command)
    add_path(command, "--plot", "FILE", "also draw the results: .png, .pdf or .svg")
    add_flag(command, "--all", "list every misclassified file, and more of the search")
    command.add_argument(
        "--seed", type=integer(0, 2**32 - 1), default=0, help="decides the splits (default: 0)"
    )
    add_network(command)
    add_models(command, "the chosen method, refitted on all the images", loads=False)
    add_shared(command)


def _add_classify(commands: Any) -> None:
    command = _add_command(
        commands,
        "classify",
        "label images after learning from a folder of classes",
        "Prints CSV: the file, its label, that label's probability, and whether the image is "
        "unlike all the training images. One training image per class is enough. Frames, scale "
        "bars and the like are left out, as 'skltexture surface' shows.",
        "steel new/*.png > labels.csv",
        "steel --save steel.joblib",
        "--model steel.joblib new",
    )
    add_path(command, "folder", "TRAIN_FOLDER", "one subfolder per class; left out with --model")
    add_images(command, required=False)
    add_path(command, "-o --output", "FILE", "write to this .csv file, not to stdout")
    _add_groups(command)
    add_settings(command, "TextureClassifier", "leave_out=[]")
    add_network(command)
    add_models(command, "the classifier")
    add_shared(command)


def _add_select(commands: Any) -> None:
    command = _add_command(
        commands,
        "select",
        "choose which images to label first",
        "Prints the files as CSV, the most representative first. Together they cover the kinds of "
        "texture that there are.",
        "unsorted -n 20",
    )
    add_images(command)
    command.add_argument(
        "-n", "--count", metavar="N", type=integer(1), default=20, help="how many (default: 20)"
    )
    add_path(command, "-o --output", "FILE", "write to this .csv file, not to stdout")
    add_shared(command)


def _add_segment(commands: Any) -> None:
    command = _add_command(
        commands,
        "segment",
        "label every pixel, from scribbles or masks or with no labels at all",
        "A label means the same in every image. Label images hold the classes, or 0 to K - 1, and "
        "255 where there is no data. Prints CSV: each segment's pixels and share of each image. "
        "With several training images, it first says how well each class does on images held out.",
        "sections --train drawn/images --labels drawn/scribbles -o phases",
        "sections/*.tif -n 3 --overlay -o regions",
    )
    add_images(command, required=False)
    add_paths(command, "--train", "IMAGES", "learn from these images, or folders of them")
    add_paths(
        command,
        "--labels",
        "LABELS",
        "their scribbles or masks: a folder of files named as the images, or a file for each",
    )
    command.add_argument(
        "--unlabeled",
        metavar="VALUE",
        type=literal,
        help="the value or color that means 'not labelled', such as 0 for napari and ilastik, or "
        "-1 if all are classes",
    )
    command.add_argument(
        "-n",
        "--segments",
        metavar="K",
        type=lambda text: text if text == "auto" else integer(1)(text),
        help="with no labels: how many textures there are in all, or auto",
    )
    add_path(command, "-o --output", "PATH", "a folder, or for one image a .png or .tif file")
    add_flag(command, "--overlay", "write the images tinted by their labels")
    add_flag(
        command,
        "--probabilities",
        "also write a TIFF for each image, with each class's probability as a channel",
    )
    add_settings(command, "TextureSegmenter or PixelClassifier", "window=48")
    add_network(command)
    add_models(command, "what was learnt")
    add_shared(command)


def _add_inspect(commands: Any) -> None:
    command = _add_command(
        commands,
        "inspect",
        "find defects, after learning from good images alone",
        "Prints CSV: each image's verdict, and its score, which is higher the worse it is. The "
        "exit status is 0 if all images are good, 3 if any is defective, and 1 if any could not be "
        "inspected.",
        "good new --overlays marked --defects defects.csv",
        "good --save cloth.joblib",
        "--model cloth.joblib new",
    )
    add_path(command, "folder", "GOOD", "a folder of good images; left out with --model")
    add_images(command, required=False)
    add_path(command, "-o --output", "FILE", "write the verdicts to this .csv file, not to stdout")
    add_path(command, "--overlays", "FOLDER", "write the images with defects outlined")
    add_path(
        command, "--defects", "FILE", "write each defect's box, area and score to this .csv file"
    )
    command.add_argument(
        "--min-area",
        metavar="N",
        type=integer(0),
        default=0,
        help="ignore defects of fewer pixels than this",
    )
    command.add_argument(
        "--false-alarm-rate",
        metavar="RATE",
        type=share,
        help="the share of good images that may be called defective (default: 5%%)",
    )
    add_settings(command, "DefectDetector", "memory=cache")
    add_network(command)
    add_models(command, "the detector")
    add_shared(command)


def _add_features(commands: Any) -> None:
    command = _add_command(
        commands,
        "features",
        "write a table of texture features",
        "It has a row per image, or per object. An NPZ file holds the arrays features, files and "
        "feature_names, and for objects their labels.",
        "steel -d lbp --set mapping=riu2 -o features.csv",
        "cells.tif --regions cells_labels.tif -o cells.csv",
    )
    add_images(command)
    add_path(command, "-o --output", "FILE", "a .csv or .npz file")
    command.add_argument(
        "-d",
        "--descriptor",
        metavar="NAME",
        choices=DESCRIPTORS,
        help=f"{', '.join(DESCRIPTORS)} (default: lbp)",
    )
    add_path(
        command,
        "--fit-on",
        "FOLDER",
        "the training images, for a descriptor that learns (default: those described)",
    )
    add_paths(
        command,
        "--regions",
        "LABELS",
        "write a row for each object of these label images: a folder, or one for each image",
    )
    add_settings(command, "the descriptor", "'neighborhoods=[(8, 1), (24, 3)]'")
    add_network(command, trains=False)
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
    add_path(command, "image", "IMAGE", "an image file")
    add_path(
        command,
        "-o --output",
        "FILE",
        ".tif, .npy or .npz for the modes without loss; .png, .pdf or .svg for a picture of them",
        required=True,
    )
    command.add_argument(
        "-n", "--modes", metavar="N", type=integer(1), default=2, help="how many (default: 2)"
    )
    add_settings(command, "BEMDDecomposer", "max_sifts=10")
    add_shared(command, is_batch=False)


def _add_surface(commands: Any) -> None:
    command = _add_command(
        commands,
        "surface",
        "show which pixels are left out as not being the surface",
        "Those are frames, data bars, scale bars, captions, dead rows, wild pixels and glare. "
        "Prints CSV: their number and share of each image.",
        "steel -o checked",
    )
    add_images(command)
    add_path(
        command,
        "-o --output",
        "PATH",
        "write the images with those pixels in magenta, to this folder or file",
    )
    add_shared(command)
