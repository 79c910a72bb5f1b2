"""Telling whether two encoders have the same weights."""

import hashlib
import re
import zlib
from pathlib import Path

# An encoder's weights are in the first of these kinds of file that it has.
WEIGHT_FILES = "model*.safetensors*", "pytorch_model*.bin*"

_SHA256 = re.compile("[0-9a-f]{64}")
_SAMPLED_BLOCKS = 64


def fingerprint(folder: Path) -> int:
    """Return a checksum of every byte of the weights in `folder`. It is at least ``2 ** 32``."""
    files = next(filter(None, (sorted(folder.glob(kind)) for kind in WEIGHT_FILES)), [])
    return fingerprint_of(*map(_sha256, files))


def fingerprint_of(*sha256: str) -> int:
    """Return the `fingerprint` of weight files that have these SHA-256 digests."""
    return 1 << 52 | int(hashlib.sha256("".join(sha256).encode()).hexdigest()[:13], 16)


def matches(stored: int, folder: Path, found: int) -> bool:
    """Tell whether a model's `stored` fingerprint fits `folder`, whose fingerprint is `found`."""
    return stored == (found if stored >> 32 else _sampled_checksum(folder))


def _sha256(file: Path) -> str:
    target = file.resolve()
    if target.parent.name == "blobs" and _SHA256.fullmatch(target.name):
        return target.name  # the hub's cache names a large file by its digest
    digest = hashlib.sha256()
    with file.open("rb") as data:
        while block := data.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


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
