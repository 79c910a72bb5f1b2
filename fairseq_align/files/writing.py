"""Writing files and folders so that a half-written one never looks whole."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from xopen import xopen

from fairseq_align.errors import InputError


@contextmanager
def atomically(destination: Path) -> Iterator[Path]:
    """Give a path to make a file or folder at, and move it to `destination` on success."""
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    # The name keeps its suffix, which chooses the compression.
    draft = destination.with_name(f".partial-{os.getpid()}-{destination.name}")
    try:
        yield draft
        os.replace(draft, destination)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def require_vacant(path: Path) -> None:
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path} already exists. Remove it, or choose another --out")


def write_lines(lines: Iterable[str], destination: str | Path = "-") -> None:
    """Write UTF-8 lines to a file, or to stdout, where each is sent as soon as it is known."""
    path = Path(destination)
    if destination == "-":
        for line in lines:
            sys.stdout.buffer.write(f"{line}\n".encode())
            sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # a device or a named pipe must not be replaced
        with path.open("w", encoding="utf-8", newline="\n", buffering=1) as stream:
            stream.writelines(f"{line}\n" for line in lines)
    else:
        with (
            atomically(path) as draft,
            xopen(draft, "wt", threads=0, encoding="utf-8", newline="\n") as file,
        ):
            file.writelines(f"{line}\n" for line in lines)
