"""Temporary files: a clear error when their disk is full, and reading those that have no name."""

import errno
import io
import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile, gettempdir
from threading import Lock
from typing import Any

from fairseq_align.errors import InputError

_SEEKING = Lock()  # all readers of a descriptor share its position


@contextmanager
def writing_scratch() -> Iterator[None]:
    """Report a full disk as that of the temporary folder, not as that of the command's output."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"cannot write a temporary file in {gettempdir()}: {error.strerror}. "
            "Make room there, or set TMPDIR to another folder"
        ) from None


class Spool:
    """Numbered blocks of bytes in a file with no name, so that a killed process leaves nothing."""

    def __init__(self) -> None:
        with writing_scratch():
            self._file = TemporaryFile()  # noqa: SIM115
        self._places: dict[int, tuple[int, int]] = {}
        self._lock = Lock()
        weakref.finalize(self, self._file.raw.close)  # without a flush, which could fail again

    def put(self, number: int, data: bytes) -> None:
        """Store `data` under `number`. Several threads may call this at the same time."""
        with self._lock, writing_scratch():
            self._places[number] = self._file.seek(0, os.SEEK_END), len(data)
            self._file.write(data)
            self._file.flush()

    def get(self, number: int) -> bytes:
        """Return the bytes that were stored under `number`, or empty bytes if there are none."""
        offset, size = self._places.get(number, (0, 0))
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)


class Rereader(io.RawIOBase):
    """Reads an open file from its start, independently of its other readers in this process."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._offset = descriptor, 0

    def readable(self) -> bool:
        """Return True, since this stream can always be read."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Read the next bytes into `buffer`, and return their number."""
        with _SEEKING:
            os.lseek(self._descriptor, self._offset, os.SEEK_SET)
            data = os.read(self._descriptor, len(buffer))
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)
