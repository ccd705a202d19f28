"""Writing results: whole or not at all, and with names kept as text."""

import contextlib
import re
import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from ._replacing import STAMP

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What a spreadsheet would run as a formula, or rewrite as a number, a date or a truth value.
_NOT_LEFT_AS_TEXT = re.compile(
    rf"""\s*[=+\-@'\t\r].*
    | (?!0$|[1-9]\d{{0,10}}$) [\s$(]* \.?\d [\d\s.,:/%)-]* (?:e[+-]?\d+ | [ap]m)?
    | {_MONTH}[\s./-]*\d{{1,4}} | \d{{1,2}}[\s./-]*{_MONTH}[\s\d./-]*
    | true | false""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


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
        field = "Software" if draft.suffix == ".png" else "Creator"
        figure.savefig(draft, dpi=150, metadata={field: STAMP})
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
