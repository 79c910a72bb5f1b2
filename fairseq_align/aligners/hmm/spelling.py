"""The features of a word for the HMM: hashes of the word and its parts, and its letter pairs."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from fairseq_align.text.punctuation import without_edges

WordPair = tuple[Sequence[str], Sequence[str]]

# The whole word, a suffix and two prefixes. The parts help with rare and unknown words.
WORD_FEATURES = (slice(None), slice(-3, None), slice(3), slice(5))
FORM, SUFFIX, LONG_PREFIX = 0, 1, 3
_BIGRAM_BITS = 256
COLUMNS = len(WORD_FEATURES) + _BIGRAM_BITS // 64


def spell(words: Iterable[str]) -> NDArray[np.uint64]:
    """Return ``(words, COLUMNS)``: a hash for each feature, then a bit set of letter pairs."""
    return np.frombuffer(b"".join(map(_spell, words)), "<u8").reshape(-1, COLUMNS)


def find_rows(known: NDArray[np.uint64], hashes: NDArray[np.uint64]) -> NDArray[np.int64]:
    """Return the index of each hash in the sorted `known`, or ``len(known)`` if it is missing."""
    rows = known.searchsorted(hashes)
    return np.where(known.take(rows, mode="clip") == hashes, rows, len(known))


@lru_cache(1 << 17)
def _spell(word: str) -> bytes:
    word = _plain(word)
    hashes = [_hash(word[feature], number) for number, feature in enumerate(WORD_FEATURES)]
    bits = sum(set(map(_bit, f" {word}", word)))
    return b"".join(hashes) + bits.to_bytes(_BIGRAM_BITS // 8, "little")


@lru_cache(1 << 14)  # many words share a prefix or a suffix
def _hash(part: str, feature: int) -> bytes:
    return blake2b(_encode(part), digest_size=8, salt=bytes([feature])).digest()


@lru_cache(1 << 14)
def _bit(letter: str, following: str) -> int:
    return 1 << crc32(_encode(letter + following)) % _BIGRAM_BITS


def _plain(word: str) -> str:
    """Return the word without its case, its accents and the punctuation at its edges."""
    if word.isascii() and word.isalnum():
        return word.lower()
    start, end = without_edges(word, (0, len(word)))
    letters = unicodedata.normalize("NFD", word[start:end].casefold())
    # Only this block holds accents. The marks of other scripts are vowels and consonants.
    bare = "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
    return unicodedata.normalize("NFC", bare)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
