"""Finding the sentences of a document, which has one sentence a line or is running text."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from fairseq_align.errors import UsageError
from fairseq_align.text.sentence_breaks import breaks_in_any_text
from fairseq_align.text.wrapping import TERMINAL, paragraphs, spaced, wrapping_of

# The share of a document's sentences that start inside a line. Files with one sentence a line have
# a few, because no two programs split alike. Between these two shares, the user must decide.
_MOST_INSIDE_LINES, _LEAST_INSIDE_PARAGRAPHS = 1 / 3, 1 / 2
_LONGEST_UNMARKED_SENTENCE = 300  # characters; Thai has spaces both in sentences and between them


class Located(NamedTuple):
    """A sentence, and the line on which it or its paragraph starts, counted from 1."""

    text: str
    line: int


def is_running_text(lines: Sequence[str], name: object, language: str = "") -> bool:
    """Return whether the lines are paragraphs or parts of paragraphs, or else refuse to guess."""
    lines = [line.strip() for line in lines]
    wrapping = wrapping_of(lines)
    if wrapping.is_in_doubt:
        raise unclear_lines(name, "its lines may be wrapped, or be whole and of similar length")
    if wrapping.width:
        return True
    inside = sum(
        len(breaks_in_any_text(line, language))
        for line in lines
        if TERMINAL.search(line) or len(line) > _LONGEST_UNMARKED_SENTENCE
    )
    share = inside / max(inside + sum(map(bool, lines)), 1)
    if _MOST_INSIDE_LINES < share < _LEAST_INSIDE_PARAGRAPHS:
        raise unclear_lines(name, "many of its lines have several sentences, but most have one")
    return share >= _LEAST_INSIDE_PARAGRAPHS


def unclear_lines(name: object, cause: str) -> UsageError:
    """Make the error for a document whose lines may be either sentences or paragraphs."""
    return UsageError(
        f"{name}: {cause}. Pass --split to find the sentences as in running text, or --no-split "
        "to take each line as one sentence (in Python, split=True or split=False)"
    )


def split_sentences(lines: Sequence[str], language: str = "") -> list[Located]:
    """Return the sentences of running text. The end of a paragraph always ends a sentence."""
    return [
        Located(text[start:end].strip(), line)
        for text, line in paragraphs([line.strip() for line in lines])
        for start, end in pairwise([0, *breaks_in_any_text(text, language), len(text)])
    ]


def joined(texts: Sequence[str]) -> str:
    """Join sentences, with a space between them unless their script has none."""
    return "".join(map(spaced, texts)).removesuffix(" ")
