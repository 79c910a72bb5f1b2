"""Reading and writing a whole file as bytes, for a format that declares its own encoding."""

import sys
from pathlib import Path

from xopen import xopen

from fairseq_align.errors import InputError
from fairseq_align.files.writing import _is_device, atomically


def read_bytes(path: str) -> bytes:
    """Return the content of a file, which may be compressed."""
    try:
        with xopen(path, "rb", threads=0) as file:
            return file.read()
    except Exception as error:  # each of xopen's decompressors has its own error class
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def write_bytes(data: bytes, destination: str) -> None:
    """Replace a file atomically, or write to a device or to stdout (``-``)."""
    path = Path(destination)
    if destination == "-":
        while data:  # an unbuffered stream may take only part of the data
            data = data[sys.stdout.buffer.write(data) or 0 :]
        sys.stdout.buffer.flush()
    elif _is_device(path):
        with path.open("ab") as stream:
            stream.write(data)
    else:
        with atomically(path) as draft, xopen(draft, "wb", threads=0) as file:
            file.write(data)
