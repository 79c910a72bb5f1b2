"""Finding the sentences of a document, which has one sentence a line or is running text."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from fairseq_align.errors import UsageError
from fairseq_align.text.sentence_breaks import breaks_in_any_text

# The share of a document's sentences that start inside a line. Files with one sentence a line have
# a few, because no two programs split alike. Between these two shares, the user must decide.
_MOST_INSIDE_LINES, _LEAST_INSIDE_PARAGRAPHS = 1 / 3, 1 / 2
_TERMINAL = regex.compile(r"\p{Sentence_Terminal}")
_LONGEST_UNMARKED_SENTENCE = 300  # characters; Thai has spaces both in sentences and between them
_OPEN_END = regex.compile(r"(?r)[\p{L}\p{M}\p{N},，、-]")
_LIST_ITEM = regex.compile(r"[-*•–—]\s|\w{1,2}[.)]\s")
_NO_SPACE_AFTER = regex.compile(r"(?r)[\p{Han}\p{Hira}\p{Kana}\u3001-\u303f！？，：；]|\p{L}-")
_FULL_LINE = 0.85  # of the width at which a text is wrapped


class Located(NamedTuple):
    """A sentence, and the line on which it or its paragraph starts, counted from 1."""

    text: str
    line: int


def is_running_text(lines: Sequence[str], name: object, language: str = "") -> bool:
    """Return whether the lines are paragraphs or parts of paragraphs, or else refuse to guess."""
    lines = [line.strip() for line in lines]
    if _wrapping_width(lines):
        return True
    inside = sum(
        len(breaks_in_any_text(line, language))
        for line in lines
        if _TERMINAL.search(line) or len(line) > _LONGEST_UNMARKED_SENTENCE
    )
    share = inside / max(inside + sum(map(bool, lines)), 1)
    if _MOST_INSIDE_LINES < share < _LEAST_INSIDE_PARAGRAPHS:
        raise unclear_lines(name, "many of its lines have several sentences, but most have one")
    return share >= _LEAST_INSIDE_PARAGRAPHS


def unclear_lines(name: object, cause: str) -> UsageError:
    """Make the error for a document whose lines may be either sentences or paragraphs."""
    return UsageError(
        f"{name}: {cause}. Pass --split to split the lines into sentences, or --no-split to take "
        "each line as one sentence (in Python, split=True or split=False)"
    )


def split_sentences(lines: Sequence[str], language: str = "") -> list[Located]:
    """Return the sentences of running text. The end of a paragraph always ends a sentence."""
    return [
        Located(text[start:end].strip(), line)
        for text, line in _paragraphs([line.strip() for line in lines])
        for start, end in pairwise([0, *breaks_in_any_text(text, language), len(text)])
    ]


def joined(texts: Sequence[str]) -> str:
    """Join sentences or lines, with a space between them unless their script has none."""
    spaced = (text if _NO_SPACE_AFTER.match(text) else f"{text} " for text in texts)
    return "".join(spaced).removesuffix(" ")


def _paragraphs(lines: list[str]) -> Iterator[Located]:
    width, start = _wrapping_width(lines), 0
    for end, (line, following) in enumerate(pairwise([*lines, ""]), 1):
        is_continued = width and (_is_full(line, following, width) or following[:1].islower())
        is_item = _LIST_ITEM.match(following) and not _OPEN_END.match(line)
        if is_item or not (line and following and is_continued):
            if line:
                yield Located(joined(lines[start:end]), start + 1)
            start = end


def _wrapping_width(lines: list[str]) -> int:
    """Return the width at which the lines were wrapped, or 0 if they were not.

    Wrapped lines have about the same length, and many of them end in the middle of a sentence.
    """
    lengths = sorted(filter(None, map(len, lines)))
    if 20 * sum(bool(_TERMINAL.search(line)) for line in lines) <= len(lengths):
        return 0  # lines without punctuation do not show where their sentences end
    width = lengths[len(lengths) * 9 // 10]
    cut_off = [pair for pair in pairwise(lines) if pair[1] and _OPEN_END.match(pair[0])]
    full = sum(_is_full(line, following, width) for line, following in cut_off)
    return width if full > max(len(lengths) / 3, len(cut_off) * 2 / 3, 1) else 0


def _is_full(line: str, following: str, width: int) -> bool:
    """Return whether the line had no room for the next word."""
    next_word = following.partition(" ")[0] if " " in line else ""
    return len(line) + len(next_word) >= _FULL_LINE * width
