"""Telling whether two encoders have the same weights."""

import hashlib
import zlib
from pathlib import Path

from fairseq_align.runtime.hub import WEIGHT_FILES, file_digest, weight_files

_SAMPLED_BLOCKS = 64


def fingerprint(folder: Path) -> int:
    """Return a checksum of every byte of the weights in `folder`. It is at least ``2 ** 32``."""
    return fingerprint_of(*map(file_digest, weight_files(folder)))


def fingerprint_of(*sha256: str) -> int:
    """Return the `fingerprint` of weight files that have these SHA-256 digests."""
    return 1 << 52 | int(hashlib.sha256("".join(sha256).encode()).hexdigest()[:13], 16)


def matches(stored: int, folder: Path, found: int) -> bool:
    """Tell whether a model's `stored` fingerprint fits `folder`, whose fingerprint is `found`."""
    return stored == (found if stored >> 32 else _sampled_checksum(folder))


def _sampled_checksum(folder: Path) -> int:
    """Return the 32-bit checksum that folders of format 4 store. It reads only a few blocks."""
    files = (file for kind in WEIGHT_FILES for file in sorted(folder.glob(kind)))
    checksum = 0
    if file := next(files, None):
        with file.open("rb") as data:
            for step in range(_SAMPLED_BLOCKS):
                data.seek(file.stat().st_size * step // _SAMPLED_BLOCKS)
                checksum = zlib.crc32(data.read(4096), checksum)
    return checksum
