"""Deciding, from the first lines of a text, how to find its words."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex

from fairseq_align.errors import UsageError
from fairseq_align.text.scripts import is_raw_line, is_segmented, needs_segmenting
from fairseq_align.text.words import Pair, Sentence, is_huge, split_unless_huge

SAMPLE_LINES = 1000

Text = str | Sentence  # a sentence has its words already
TextPair = tuple[Text, Text]

_TAG = regex.compile(
    r"""<([A-Za-z][\w:-]*+)> [^<>]*+ </\1> | </[A-Za-z][\w:-]++>
    | <[A-Za-z][\w:-]*+ (?: \s++ [\w:-]++ = [^<>]*+ | \s?/ ) >""",
    regex.VERBOSE,
)
_LEAST_TAGGED_SHARE = 0.05  # a corpus from the web has a few tags, and they do no harm


class Splitting(NamedTuple):
    """How to find the words of each side.

    Attributes:
        tokenize: the user's choice. True splits both sides at ICU's word boundaries, and False
            only at spaces. With None, a side is split by ICU only if it is `unspaced`.
        unspaced: for the source and the target, whether spaces do not separate its words.
        by_line: also segment single lines of a side that is not `unspaced`.
        segmented: for each side, whether it is segmented already. Only `by_line` needs this.
    """

    tokenize: bool | None = None
    unspaced: tuple[bool, bool] = (False, False)
    by_line: bool = False
    segmented: tuple[bool, bool] = (False, False)

    def for_text(self, sample: Sequence[TextPair]) -> "Splitting":
        """Return the splitting for a text that begins with these pairs."""
        if self.tokenize is not None:
            return self
        source, target = (
            needs_segmenting(_strings(sample, side), self.unspaced[side]) for side in (0, 1)
        )
        first, second = (self.by_line and is_segmented(_strings(sample, side)) for side in (0, 1))
        return self._replace(unspaced=(source, target), segmented=(first, second))

    def flipped(self) -> "Splitting":
        """Return the splitting for the same text with its source and target swapped."""
        return self._replace(unspaced=self.unspaced[::-1], segmented=self.segmented[::-1])

    def of_side(self, side: int) -> bool | None:
        """Return the `tokenize` argument of `split_words` for the source (0) or the target (1)."""
        return True if self.tokenize is None and self.unspaced[side] else self.tokenize

    def split(self, text: Text, side: int) -> Sentence:
        """Return the words of one side. A huge text has none."""
        if not isinstance(text, str):
            return text
        tokenize = self.of_side(side)
        if self.by_line and tokenize is None and not is_huge(text):
            tokenize = is_raw_line(text, self.segmented[side]) or None
        return split_unless_huge(text, tokenize)

    def split_pair(self, pair: TextPair) -> Pair:
        """Return the words of both sides."""
        return self.split(pair[0], 0), self.split(pair[1], 1)

    @property
    def has_hidden_words(self) -> bool:
        """Whether we segment a side without being asked, so that bare indices mean nothing."""
        return self.tokenize is None and any(self.unspaced)

    def require_readable_indices(self, names: Sequence[object]) -> None:
        """Refuse to print indices without their words, if the reader cannot know those words."""
        if self.has_hidden_words:
            raise UsageError(
                f"plain spaces do not separate the words of {names[self.unspaced.index(True)]}, so "
                "bare indices would not show which words are linked. Pass --format jsonl to get "
                "the words too, --tokenize to count the tokens of both sides, or --no-tokenize to "
                "count only what spaces separate"
            )


def require_no_tags(sample: Sequence[TextPair], names: Sequence[object]) -> None:
    """Refuse a text with many inline tags, for a user who has not said how to read them."""
    for side, name in enumerate(names):
        lines = _strings(sample, side)
        tags = [(number, tag) for number, tag in enumerate(map(first_tag, lines), 1) if tag]
        if len(tags) > _LEAST_TAGGED_SHARE * len(lines):
            number, tag = tags[0]
            raise UsageError(
                f"{name}, line {number}: the text has tags, such as {tag[:40]!r}. Pass --markup to "
                "keep them out of the words, or --no-markup to count them as text "
                "(in Python, markup=True or markup=False)"
            )


def first_tag(line: str) -> str:
    """Return the first inline tag near the start of a line, or "" if there is none."""
    found = _TAG.search(line[:2000]) if "<" in line else None
    return found[0] if found else ""


def _strings(pairs: Iterable[TextPair], side: int) -> list[str]:
    return [text if isinstance(text := pair[side], str) else "" for pair in pairs]
