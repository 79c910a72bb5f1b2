"""Removing characters from a text, such as soft hyphens, without losing the offsets of the rest."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex

from fairseq_align.text.scripts import UNSPACED
from fairseq_align.text.words import Span

_ALPHABET = r"[\p{Latin}\p{Greek}\p{Cyrillic}]"
# Thai and Khmer separate words by the zero-width space. Persian, the scripts of India and emoji
# need the zero-width joiner and non-joiner, which in European words only control ligatures.
_INVISIBLE = regex.compile(
    rf"""[\xad\u2060\ufeff\u200e\u200f]
    | \u200b (?<![{UNSPACED}]\u200b) (?![{UNSPACED}])
    | [\u200c\u200d] (?<={_ALPHABET}\p{{M}}*[\u200c\u200d]+)""",
    regex.VERBOSE,
)


class Visible(NamedTuple):
    """What is left of a text. `origins` has the original offset of each character."""

    text: str
    origins: Sequence[int]

    def to_original(self, span: Span) -> Span:
        """Convert a span of `text`, which is not empty, to a span of the original."""
        return self.origins[span[0]], self.origins[span[1] - 1] + 1

    def from_original(self, span: Span) -> Span:
        """Convert a span of the original to a span of `text`."""
        return bisect_left(self.origins, span[0]), bisect_left(self.origins, span[1])


def visible(text: str, hidden: Iterable[Span] = ()) -> Visible:
    """Remove the invisible characters that do not change a word, and also the `hidden` spans."""
    removed = {n for span in hidden for n in range(*span)}
    if not text.isascii():
        removed.update(found.start() for found in _INVISIBLE.finditer(text))
    if not removed:
        return Visible(text, range(len(text)))
    origins = [n for n in range(len(text)) if n not in removed]
    return Visible("".join(text[n] for n in origins), origins)
