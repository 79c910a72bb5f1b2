"""What the HMM sees of a word: hashes of its parts, and never the word itself."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from fairseq_align.text.punctuation import without_edges

WordPair = tuple[Sequence[str], Sequence[str]]

# The form, a suffix and two prefixes, which stand in for forms that a corpus has once or never.
WORD_FEATURES = (slice(None), slice(-3, None), slice(3), slice(5))
FORM, SUFFIX = 0, 1
_BIGRAM_BITS = 256
COLUMNS = len(WORD_FEATURES) + _BIGRAM_BITS // 64


def spell(words: Iterable[str]) -> NDArray[np.uint64]:
    """``(words, COLUMNS)``: a hash for each feature, then a bit set of the word's letter pairs."""
    return np.frombuffer(b"".join(map(_spell, words)), "<u8").reshape(-1, COLUMNS)


def find_rows(known: NDArray[np.uint64], hashes: NDArray[np.uint64]) -> NDArray[np.int64]:
    """Give the place of each hash among the sorted `known`, or their number if it has none."""
    rows = known.searchsorted(hashes)
    return np.where(known.take(rows, mode="clip") == hashes, rows, len(known))


@lru_cache(1 << 17)
def _spell(word: str) -> bytes:
    word = _plain(word)
    hashes = (
        blake2b(_encode(word[feature]), digest_size=8, salt=bytes([number])).digest()
        for number, feature in enumerate(WORD_FEATURES)
    )
    marked = f" {word}"
    bits = {crc32(_encode(marked[n : n + 2])) % _BIGRAM_BITS for n in range(len(word))}
    return b"".join(hashes) + sum(1 << bit for bit in bits).to_bytes(_BIGRAM_BITS // 8, "little")


def _plain(word: str) -> str:
    """Without case, accents, or the punctuation that raw text leaves at a word's edges."""
    start, end = without_edges(word, (0, len(word)))
    letters = unicodedata.normalize("NFD", word[start:end].casefold())
    # Only this block holds accents. The marks of other scripts are vowels and consonants.
    bare = "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
    return unicodedata.normalize("NFC", bare)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
