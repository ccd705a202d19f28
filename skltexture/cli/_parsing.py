"""Reading a command line, and refusing options that do not go together."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from .. import __version__
from ._arguments import add_commands

# The options that say how to learn, which a stored model has no use for.
_LEARNING = {
    "save": "--save",
    "settings": "--set",
    "groups": "--groups",
    "descriptor": "--descriptor",
    "fit_on": "--fit-on",
    "segments": "--segments",
    "train": "--train",
    "false_alarm_rate": "--false-alarm-rate",
    "labels": "--labels",
    "unlabeled": "--unlabeled",
}

_FILES = "model", "folder", "output", "overlays", "defects", "plot"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"skltexture: error: {message}. See '{self.prog} --help'.\n")


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    """Read a command line, and end with status 2 if it is mistaken."""
    parser = _Parser(
        prog="skltexture",
        description="Classify, segment, inspect and describe images by their texture.",
        epilog="Each command has its own --help. To see it work, run: skltexture evaluate",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    add_commands(commands)
    # What the shared parts read of every command, whether or not it has such an option.
    parser.set_defaults(**dict.fromkeys([*_LEARNING, *_FILES, "network"]))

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
    if options.model:
        for name, option in _LEARNING.items():
            if getattr(options, name) not in (None, []):
                return f"--model has been trained already, so it takes no {option}"
        if options.folder:  # Without a folder to train on, the first path is an image too.
            options.images.insert(0, options.folder)
            options.folder = None
    if options.command == "segment" and (mistake := _mistake_in_segment(options)):
        return mistake
    if "images" in options and not (options.images or options.save):
        return "pass at least one IMAGE, or --save FILE to train only"
    if options.command == "features" and options.network and not options.model:
        return "--network needs --model here. For a network's features, pass -d network"
    if options.command == "features" and not (options.output or options.save):
        return "the following arguments are required: -o/--output"
    return None


def _mistake_in_segment(options: argparse.Namespace) -> str | None:
    if bool(options.train) != bool(options.labels):
        return "--train and --labels go together"
    if sum(map(bool, [options.segments, options.train, options.model])) != 1:
        return "pass one of -n K, --train IMAGES with --labels LABELS, and --model FILE"
    if options.segments and (
        options.probabilities or options.network or options.unlabeled is not None
    ):
        return "--probabilities, --network and --unlabeled need --train and --labels"
    if options.segments and not options.images:
        return "pass at least one IMAGE"
    if (options.overlay or options.probabilities) and not options.output:
        return "--overlay and --probabilities need -o PATH"
    return None
