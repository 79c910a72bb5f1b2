"""Finding the words that a model must not store: long numbers, e-mail addresses and URLs.

A tokeniser may have cut such a word into several tokens, even before the text reached us. So the
tokens are put together again before they are matched. Now and then this also takes in a word next
to the address, which only costs the model one occurrence of that word.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from fairseq_align.text.scripts import is_unspaced

_FEWEST_DIGITS = 4  # as in a PIN
_MOST_SEPARATORS = 2  # tokens between two groups of digits, as in "( 555 ) - 0199"

_QUICK_TEST = re.compile(r"[\d@/]|\.[a-z]|www|WWW")
_DIGIT = re.compile(r"\d")
# Moses's tokeniser writes "&" as "&amp;", and a hyphen as "@-@".
_ASCII_PUNCTUATION = re.compile(r"&#?\w+;|[!-/:-@\[-`{-~]+")
_ADDRESS = re.compile(r"\w@\w[\w@-]{0,80}\.\w|\w://|www\.|\w\.[a-z]{2,20}/", re.IGNORECASE)
_HOST_NAME = re.compile(r"\w\w\.[a-z]{2}")


def private_words(words: Sequence[str]) -> set[int]:
    """Return the indices of the words that are part of a long number, an address or a URL."""
    if not any(map(_may_be_private, words)):
        return set()
    return {*_long_numbers(words), *_addresses(words)}


@lru_cache(1 << 16)
def _may_be_private(word: str) -> bool:
    return _QUICK_TEST.search(word) is not None


def _long_numbers(words: Sequence[str]) -> Iterator[int]:
    """Find numbers by their digits, which may be in groups, or joined to letters."""
    groups: list[int] = []
    digits = separators = 0
    for index, word in enumerate(words):
        if not word.isalpha() and (found := _DIGIT.findall(word)):
            groups.append(index)
            digits, separators = digits + len(found), 0
            if digits >= _FEWEST_DIGITS:
                yield from groups
                groups = []
        elif digits:
            separators += 1
            if separators > _MOST_SEPARATORS or any(map(str.isalpha, word)):
                groups, digits = [], 0


def _addresses(words: Sequence[str]) -> Iterator[int]:
    yield from (n for n, word in enumerate(words) if "." in word and _HOST_NAME.search(word))
    text = "".join(words).lower()
    if not ("@" in text or "/" in text or "www." in text):  # each `_ADDRESS` has one of these
        return
    start = 0
    for end in range(1, len(words) + 1):
        if end == len(words) or not _may_have_been_joined(words[end - 1], words[end]):
            if _ADDRESS.search("".join(words[start:end])):
                yield from range(start, end)
            start = end


def _may_have_been_joined(left: str, right: str) -> bool:
    """Tell whether a tokeniser would have cut these two tokens apart, had they been one word."""
    if _ASCII_PUNCTUATION.fullmatch(left) or _ASCII_PUNCTUATION.fullmatch(right):
        return True
    edges = left[-1:] + right[:1]
    return edges.isalnum() and any(map(is_unspaced, edges))
