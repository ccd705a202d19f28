"""Writing results: whole or not at all, never over an input, and with names kept as text."""

import contextlib
import os
import re
import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

PICTURE_SUFFIXES = (".png", ".pdf", ".svg")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What a spreadsheet would run as a formula, or rewrite as a number, a date or a truth value.
_NOT_LEFT_AS_TEXT = re.compile(
    rf"""\s*[=+\-@'\t\r].*
    | (?!0$|[1-9]\d{{0,10}}$) [\s$(]* \.?\d [\d\s.,:/%)-]* (?:e[+-]?\d+ | [ap]m)?
    | {_MONTH}[\s./-]*\d{{1,4}} | \d{{1,2}}[\s./-]*{_MONTH}[\s\d./-]*
    | true | false""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def check_outputs(paths: Sequence[Path], suffixes: Sequence[str], inputs: Iterable[Any]) -> None:
    """Refuse, before any work is done, outputs that cannot or must not be written."""
    if len(set(paths)) < len(paths):
        raise ValueError(f"Two outputs would both be written to {max(paths, key=paths.count)}.")
    existing = {}
    for path in paths:
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Pass a file name.")
        if path.suffix.lower() not in suffixes:
            raise ValueError(f"The output {path} must end in {' or '.join(suffixes)}.")
        if path.exists():
            existing[_identity(path)] = path
    for file in inputs if existing else ():
        if Path(file).exists() and _identity(file) in existing:
            raise ValueError(f"Writing {existing[_identity(file)]} would replace the input {file}.")
    for path in {path.parent: path for path in paths}.values():
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise ValueError(f"Cannot write {path}: {folder} is no folder that you may write to.")


@contextlib.contextmanager
def staged(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Give drafts to write to, and move those that were written into place at the end.

    Each lies hidden beside its file, so that it has the permissions of any new file there.
    """
    mark = uuid.uuid4().hex[:12]
    drafts = [
        path.with_name(f".skltexture-{mark}-{index}{path.suffix.lower()}")
        for index, path in enumerate(paths)
    ]
    folders = {folder for path in paths for folder in path.parents}
    new_folders = sorted(folder for folder in folders if not folder.exists())
    try:
        for folder in new_folders:
            folder.mkdir(exist_ok=True)
        yield drafts
        for draft, path in zip(drafts, paths, strict=True):
            if draft.exists():
                draft.replace(path)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
        for folder in reversed(new_folders):
            with contextlib.suppress(OSError):  # It stays if something was written to it.
                folder.rmdir()


def write_csv(
    path: Path | None,
    header: Sequence[str],
    names: Sequence[Sequence[Any]],
    numbers: Iterable[Iterable[str]],
) -> None:
    """Write rows of names and then formatted numbers, to a file or else to stdout."""
    if path is None:
        _write_rows(sys.stdout, header, names, numbers)
        return
    # Without a byte-order mark, Excel garbles all but ASCII.
    is_ascii = all(str(name).isascii() for row in names for name in row)
    encoding = "utf-8" if is_ascii else "utf-8-sig"
    with (
        staged([path]) as (draft,),
        draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        _write_rows(file, header, names, numbers)


def save_figure(figure: Any, path: Path) -> None:
    """Write a matplotlib figure, and close it."""
    from matplotlib import pyplot

    with staged([path]) as (draft,):
        figure.savefig(draft, dpi=150)
    pyplot.close(figure)


def start_pictures() -> None:
    """Check that pictures can be drawn, and keep matplotlib from opening windows."""
    from .._operators.display import pyplot

    pyplot().switch_backend("agg")


def _write_rows(
    file: TextIO,
    header: Sequence[str],
    names: Sequence[Sequence[Any]],
    numbers: Iterable[Iterable[str]],
) -> None:
    # The csv module would test every number for characters to quote, and is slow at it.
    print(*map(_as_text, header), sep=",", file=file)
    for row_names, row_numbers in zip(names, numbers, strict=True):
        file.write(",".join([*(_as_text(str(name)) for name in row_names), *row_numbers]) + "\n")


def _as_text(name: str) -> str:
    # Where the separator is a semicolon or a tab, a cell may start in the middle of a name.
    name = re.sub(r"(?<=[;\t\r\n])(?=[\s\"]*[=+@-])", "'", name)
    name = f"'{name}" if _NOT_LEFT_AS_TEXT.fullmatch(name) else name
    return '"' + name.replace('"', '""') + '"' if re.search(r'[,;"\t\r\n]', name) else name


def _identity(path: Any) -> tuple[int, int]:
    status = Path(path).stat()
    return status.st_dev, status.st_ino
