"""The ``skltexture`` command. Each subcommand is a module with a ``run(options)`` function."""

import contextlib
import functools
import importlib
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from ._messages import current_image, describe_error, say
from ._parsing import parse_arguments

__all__ = ["main"]

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    _open_streams()
    options = parse_arguments(arguments)
    try:
        with contextlib.ExitStack() as undo, warnings.catch_warnings():
            warnings.showwarning = functools.partial(_show_warning, set())
            # Python would show a warning only for the first image that has it.
            warnings.filterwarnings("always", category=UserWarning, append=True)
            warnings.filterwarnings("ignore", "Image size")  # Pillow's limit is below ours.
            # Being killed then cleans up as Ctrl-C does.
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            undo.callback(signal.signal, signal.SIGTERM, previous)
            # Decoders log what they find odd in a file, and raise what matters.
            logging.disable(logging.ERROR)
            undo.callback(logging.disable, logging.NOTSET)
            # Imported only now, so that --help and usage errors do not wait for scikit-learn.
            from .._running.workers import thread_limit

            undo.enter_context(thread_limit(options.jobs))
            status = importlib.import_module(f"._{options.command}", __name__).run(options)
            sys.stdout.flush()
            return status or 0
    except BrokenPipeError:  # The reader, such as head, has all that it wants.
        return 1
    except KeyboardInterrupt:
        say("interrupted")
        return _INTERRUPTED
    except (OSError, ValueError, ImportError, MemoryError, ExceptionGroup) as error:
        for one in error.exceptions if isinstance(error, ExceptionGroup) else [error]:
            say(f"error: {describe_error(one)}")
        return 1
    finally:
        _give_up_on_broken_streams()


def _open_streams() -> None:
    """Stand in for a stream that is closed, as it is after ``>&-`` or under pythonw."""
    for name in "stdout", "stderr":
        stream = getattr(sys, name)
        if stream is None or stream.closed:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # File names may be in any encoding.


def _give_up_on_broken_streams() -> None:
    """Drop what cannot be written, or Python would try again at exit and print a traceback."""
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _show_warning(shown: set[str], message: Warning | str, *_: Any, **__: Any) -> None:
    """Say each warning once, with the name of the image that it is about."""
    line = ": ".join(filter(None, ["warning", current_image.get(), str(message)]))
    if line not in shown:
        shown.add(line)
        say(line)
