"""Writing files and folders so that a half-written one never looks whole."""

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from xopen import xopen

from fairseq_align.errors import InputError

_DRAFT_PREFIX = ".partial-"


@contextmanager
def atomically(destination: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder, and move it to `destination` on success.

    The draft is in a hidden folder beside `destination`, which no other user can read.
    """
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    remove_drafts(destination)
    folder = destination.with_name(f"{_DRAFT_PREFIX}{secrets.token_hex(6)}-{_label(destination)}")
    draft = folder / destination.name  # the suffix chooses the compression
    try:
        # The lock is taken before the folder exists, so no other run ever finds it unlocked.
        with _try_lock(folder):
            try:
                folder.mkdir(mode=0o700)
                yield draft
                if destination.exists():
                    shutil.copymode(destination, draft)
                os.replace(draft, destination)
            finally:
                remove(folder)
    except OSError as error:
        # A full disk names no file, and the name of the draft means nothing to the user.
        if not error.filename or str(error.filename).startswith(str(folder)):
            error.filename = str(destination)
        raise


def remove_drafts(destination: Path) -> None:
    """Remove the drafts of `destination` that killed runs left. A live run's draft stays."""
    destination = destination.resolve()
    for draft in destination.parent.glob(f"{_DRAFT_PREFIX}*"):
        if draft.name.split("-", 2)[-1] == _label(destination):
            with _try_lock(draft) as is_abandoned, suppress(OSError):  # it may be another user's
                if is_abandoned:
                    remove(draft)


def _label(destination: Path) -> str:
    """Return the start of the name, so that a draft's name is never too long for the disk."""
    return destination.name[:50]


@contextmanager
def _try_lock(draft: Path) -> Iterator[bool]:
    """Hold the lock of a draft if it is free, and yield whether it was.

    The system releases the lock when its process dies. On a disk without locks, this yields False.
    """
    from filelock import FileLock  # slow to import

    path = draft.with_name(f".lock{draft.name}")
    lock = FileLock(path)
    with suppress(OSError, NotImplementedError):
        lock.acquire(timeout=0)
    try:
        yield lock.is_locked
    finally:
        lock.release()
        if not os.path.lexists(draft):
            with suppress(OSError):
                path.unlink()


def remove(path: Path) -> None:
    """Remove a file or a folder, if it exists."""
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def _is_device(path: Path) -> bool:
    """Return whether `path` is a device or a pipe. /dev/stdout can look like an ordinary file."""
    return str(path).startswith(("/dev/std", "/dev/fd/")) or (path.exists() and not path.is_file())


def require_vacant(path: Path) -> None:
    """Raise an `InputError` unless `path` does not exist yet, or is an empty folder."""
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
    """Yield a function that writes one line as UTF-8.

    A file is replaced only when all its lines are written. Stdout (``-``) gets each line at once.
    """
    path = Path(destination)
    if destination == "-":
        yield lambda line: _write_to_stdout(f"{line}\n".encode())
    elif _is_device(path):
        with path.open("a", encoding="utf-8", newline="\n", buffering=1) as stream:
            yield lambda line: stream.write(f"{line}\n")
    else:
        with (
            atomically(path) as draft,
            xopen(draft, "wt", threads=0, encoding="utf-8", newline="\n") as file,
        ):
            yield lambda line: file.write(f"{line}\n")


def write_bytes(data: bytes, destination: str) -> None:
    """Replace a file atomically, or write to a device or to stdout (``-``)."""
    path = Path(destination)
    if destination == "-":
        _write_to_stdout(data)
    elif _is_device(path):
        with path.open("ab") as stream:
            stream.write(data)
    else:
        with atomically(path) as draft, xopen(draft, "wb", threads=0) as file:
            file.write(data)


def _write_to_stdout(data: bytes) -> None:
    # With PYTHONUNBUFFERED, a write to a full disk takes part of the data and raises no error.
    while data:
        data = data[sys.stdout.buffer.write(data) or 0 :]
    sys.stdout.buffer.flush()
