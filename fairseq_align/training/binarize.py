"""Writing fairseq's memory-mapped datasets, without importing torch."""

import struct
from array import array
from collections.abc import Sequence
from pathlib import Path

import numpy as np

_MAGIC, _VERSION = b"MMIDIDX\0\0", 1
_TYPE_CODES = {"<u2": 8, "<i4": 4}


class DatasetWriter:
    """Writes the dataset ``PREFIX.bin`` and ``PREFIX.idx``: rows of whole numbers below `limit`."""

    def __init__(self, prefix: Path, limit: int) -> None:
        self._prefix = prefix
        self._type = "<u2" if limit <= 1 << 16 else "<i4"
        self._sizes = array("i")
        self._data = Path(f"{prefix}.bin").open("wb")  # noqa: SIM115 (see `close`)

    def add(self, row: Sequence[int]) -> None:
        """Append one row."""
        self._data.write(np.array(row, self._type).tobytes())
        self._sizes.append(len(row))

    def close(self) -> None:
        """Write the index. A dataset with only empty rows leaves no files."""
        self._data.close()
        sizes = np.array(self._sizes, "<i4")
        if not sizes.any():  # fairseq cannot map an empty file
            Path(f"{self._prefix}.bin").unlink()
            return
        offsets = (sizes.cumsum(dtype="<i8") - sizes) * np.dtype(self._type).itemsize
        header = _MAGIC + struct.pack("<QBQ", _VERSION, _TYPE_CODES[self._type], len(sizes))
        Path(f"{self._prefix}.idx").write_bytes(header + sizes.tobytes() + offsets.tobytes())
