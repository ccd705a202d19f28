"""What the commands say on stderr, one line at a time."""

import contextlib
import contextvars
import sys

# The name of the one image that this thread is working on, if any.
current_image: contextvars.ContextVar[str | None] = contextvars.ContextVar("image", default=None)


def say(message: str) -> None:
    """Print a line. A file's name cannot break it up, or act on the terminal."""
    with contextlib.suppress(OSError):  # That nobody listens is no reason to stop.
        print("skltexture:", printable(" ".join(message.splitlines())), file=sys.stderr)


def printable(text: str) -> str:
    """Keep a name's control characters from acting on the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def describe_error(error: BaseException) -> str:
    """Word an error for someone who does not see Python."""
    if isinstance(error, MemoryError):
        return "Out of memory. Pass a smaller --scale, or fewer --jobs."
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}."
    return str(error)
