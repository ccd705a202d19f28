"""The ``skltexture`` command. Each subcommand is a module with a ``run(options)`` function."""

import contextlib
import importlib
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from ._arguments import make_parser

__all__ = ["main"]

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    options = make_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # File names may be in any encoding.
    try:
        with contextlib.ExitStack() as undo, warnings.catch_warnings():
            warnings.showwarning = _show_warning
            warnings.filterwarnings("ignore", "Image size")  # Pillow's limit is below ours.
            # Being killed then cleans up as Ctrl-C does.
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            undo.callback(signal.signal, signal.SIGTERM, previous)
            # Decoders log what they find odd in a file, and raise what matters.
            logging.disable(logging.ERROR)
            undo.callback(logging.disable, logging.NOTSET)
            # Imported only now, so that --help and usage errors do not wait for scikit-learn.
            importlib.import_module(f"._{options.command}", __name__).run(options)
            sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as head, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        _say("interrupted")
        return _INTERRUPTED
    except (OSError, ValueError, ImportError, MemoryError) as error:
        _say(f"error: {_describe(error)}")
        return 1
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Pass a smaller --scale, or fewer --jobs."
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say(f"warning: {message}")


def _say(message: str) -> None:
    print("skltexture:", *message.splitlines(), file=sys.stderr)
