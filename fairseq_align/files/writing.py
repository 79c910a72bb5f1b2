"""Writing files and folders so that a half-written one never looks whole."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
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
        if destination.exists():
            shutil.copymode(destination, draft)
        os.replace(draft, destination)
    except OSError as error:  # a full disk names no file
        error.filename = error.filename or str(destination)
        raise
    finally:
        remove(draft)


def remove_drafts(destination: Path) -> None:
    """Clear what killed processes left. Only for a caller that is `destination`'s sole writer."""
    destination = destination.resolve()
    for draft in destination.parent.glob(".partial-*"):
        if draft.name.split("-", 2)[-1] == destination.name:
            remove(draft)


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def _is_device(path: Path) -> bool:
    """Whether it must be written to, not replaced. /dev/stdout can pass for an ordinary file."""
    return str(path).startswith(("/dev/std", "/dev/fd/")) or (path.exists() and not path.is_file())


def require_vacant(path: Path) -> None:
    """Refuse a place for a result unless it is free, or is an empty folder."""
    for parent in filter(Path.is_file, path.parents):
        raise InputError(f"cannot make {path}, since {parent} is a file. Choose another --out")
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path} already exists. Remove it, or choose another --out")


def write_lines(lines: Iterable[str], destination: str | Path = "-") -> None:
    """Write all `lines` through a `line_writer`."""
    with line_writer(destination) as write:
        for line in lines:
            write(line)


@contextmanager
def line_writer(destination: str | Path) -> Iterator[Callable[[str], object]]:
    """Write UTF-8 lines to a file, or to stdout, where each is sent as soon as it is known."""
    path = Path(destination)
    if destination == "-":
        yield _send
    elif _is_device(path):
        with path.open("a", encoding="utf-8", newline="\n", buffering=1) as stream:
            yield lambda line: stream.write(f"{line}\n")
    else:
        with (
            atomically(path) as draft,
            xopen(draft, "wt", threads=0, encoding="utf-8", newline="\n") as file,
        ):
            yield lambda line: file.write(f"{line}\n")


def _send(line: str) -> None:
    sys.stdout.buffer.write(f"{line}\n".encode())
    sys.stdout.buffer.flush()
