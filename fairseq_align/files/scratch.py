"""Temporary files: saying so when they fill their disk, and reading one that has no name."""

import errno
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import gettempdir
from typing import Any

from fairseq_align.errors import InputError


@contextmanager
def writing_scratch() -> Iterator[None]:
    """Surround writes to temporary files, whose errors would otherwise be blamed on the output."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"cannot write a temporary file in {gettempdir()}: {error.strerror}. "
            "Make room there, or set TMPDIR to another folder"
        ) from None


class Rereader(io.RawIOBase):
    """Reads an open file from its start, whatever its other readers do. It needs no name."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._offset = descriptor, 0

    def readable(self) -> bool:
        """It always is."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Fill as much of `buffer` as there are bytes left."""
        data = os.pread(self._descriptor, len(buffer), self._offset)
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)
