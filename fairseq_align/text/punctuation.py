"""The punctuation at the edges of words."""

import unicodedata

from fairseq_align.text.words import Span


def is_punctuation(character: str) -> bool:
    """Return whether Unicode classes a character as punctuation. Symbols such as ``$`` are not."""
    return unicodedata.category(character).startswith("P")


def edges(text: str) -> tuple[str, str]:
    """Return the punctuation that `text` begins with, and the punctuation that it ends with."""
    marks = "".join(filter(is_punctuation, set(text)))
    return text[: len(text) - len(text.lstrip(marks))], text[len(text.rstrip(marks)) :]


def without_edges(text: str, span: Span, keep: tuple[str, str] = ("", "")) -> Span:
    """Narrow `span` to leave out the punctuation at its edges, as far as a mark in `keep`."""
    start, end = span
    while start < end and is_punctuation(text[start]) and text[start] not in keep[0]:
        start += 1
    while start < end and is_punctuation(text[end - 1]) and text[end - 1] not in keep[1]:
        end -= 1
    return (start, end) if start < end else span
