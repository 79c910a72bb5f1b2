"""Splitting a text into the sentences that a translation model takes one at a time."""

from collections.abc import Iterator
from itertools import accumulate

import regex

from fairseq_align.text.languages import coded_language
from fairseq_align.text.scripts import is_unspaced
from fairseq_align.text.words import without_surrogates

_MAY_HAVE_A_BREAK = regex.compile(r"\p{Sentence_Terminal}(?!$)")
# ICU knows the abbreviations of only some languages, and none that end in a single letter.
_NOT_AN_END = regex.compile(r"(?:\b\p{L}|\b\p{Lu}\p{Ll}|(?<![\w%])\d{1,2})\.\s*", regex.REVERSE)
_LINE_BREAKS = regex.compile(r"[\n\r\x85\u2028\u2029]")
_NEW_LINE = regex.compile(r"\n\s*+")
_WRAPPED_LINE = 50  # a line this long may have been wrapped in the middle of a sentence
_HANGING_INDENT = 8
_SMALL_START = regex.compile(r"\p{Ll}(?<=\.\W{0,3}\s\W{0,3}.)")
_TOKENIZED_END = regex.compile(r"(?<=\s)\p{Sentence_Terminal}++\s++(?![,;.!?])")
_STRAY_CLOSERS = regex.compile(r"(?:[\p{Pe}»”]\s++)*")
# These scripts end a sentence with a space. Text that was split into words has shorter runs.
_SPACE_AS_END = regex.compile(r"(?<=[\p{Thai}\p{Lao}]{15})\s++(?=[\p{Thai}\p{Lao}])")


def sentence_breaks(text: str, language: str = "") -> set[int]:
    """Return the offsets at which a new sentence, paragraph or list item starts."""
    return {*_after_sentences(text, language), *_after_lines(text)}


def breaks_in_any_text(text: str, language: str = "") -> list[int]:
    """Return the sorted `sentence_breaks`, also of text that is tokenized, lowercased or Thai."""
    # ICU takes a full stop before a small letter for that of an abbreviation.
    cased = _SMALL_START.sub("X", text) if text.islower() else text
    breaks = sentence_breaks(cased, language)
    for pattern in (_TOKENIZED_END, _SPACE_AS_END):
        breaks.update(match.end() for match in pattern.finditer(text))
    moved = {closers.end() for at in breaks if (closers := _STRAY_CLOSERS.match(text, at))}
    return sorted(moved - {0, len(text)})


def _after_sentences(text: str, language: str) -> Iterator[int]:
    if not _MAY_HAVE_A_BREAK.search(text):
        return
    from icu4py.breakers import SentenceBreaker  # slow to import

    locale = f"{coded_language(language) or 'en'}@ss=standard"
    one_line = _LINE_BREAKS.sub(" ", without_surrogates(text))
    # ICU's own offsets count UTF-16 units, so measure the sentences instead.
    for end in accumulate(map(len, SentenceBreaker(one_line, locale))):
        is_between_words = text[end - 1].isspace() or is_unspaced(text[end - 1])
        if end < len(text) and is_between_words and not _NOT_AN_END.match(text, 0, end):
            yield end


def _after_lines(text: str) -> Iterator[int]:
    start = 0
    for gap in _NEW_LINE.finditer(text):
        line, start = text[start : gap.start()].rstrip(), gap.end()
        following, indent = text[start : start + 1], len(gap[0]) - 1
        is_item = following in "-*•" or 0 < indent < _HANGING_INDENT or line.endswith(":")
        is_continued = following.islower() or len(line) >= _WRAPPED_LINE
        if gap[0].count("\n") > 1 or is_item or not is_continued:
            yield start
