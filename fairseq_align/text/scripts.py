"""Recognizing text that has no spaces between its words, such as raw Chinese, Japanese or Thai."""

import re
from collections.abc import Sequence

import regex

from fairseq_align.text.words import split_words

_SYLLABIC, _ALPHABETIC = r"\p{Han}\p{Hiragana}", r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED = rf"{_SYLLABIC}\p{{Katakana}}{_ALPHABETIC}"

# Unusual spaces, and all characters from Thai on but for the usual quotation marks and dashes.
_RARE_CHARACTER = re.compile("[\x85\xa0\u0e00-\u200f\u2028-\U0010ffff]")
_UNSPACED_CHARACTER = regex.compile(rf"[{UNSPACED}\u3000-\u303f\uff00-\uffef]")
_UNSPACED_RUN = regex.compile(rf"[{UNSPACED}][{UNSPACED}ー]*")
_SPACE_BETWEEN_RUNS = regex.compile(rf"[{UNSPACED}ー] +(?=[{UNSPACED}])")
# Longer than any word of segmented text, or with its punctuation attached.
_CLAUSE = regex.compile(rf"[{_SYLLABIC}]{{8}}|[{_SYLLABIC}]{{3}}[。，？！]|[{_ALPHABETIC}]{{18}}")
_NO_BREAK_SPACE_BETWEEN_WORDS = regex.compile(r"[^\s\d][\xa0\u202f\u2007](?=\p{L})")
# The shares of a side's lines that decide how the whole side is read. Corpora that were crawled
# from the web have a few lines of every kind, and those must not change the other lines.
_LEAST_UNSPACED_SHARE, _LEAST_NO_BREAK_SHARE = 0.3, 0.05
_LEAST_LETTER_SHARE = 0.2
# Segmenters disagree: in segmented text, up to a tenth of ICU's boundaries have no space.
_MOST_JOINED_SHARE = 0.35
_CHARACTERS_TO_READ = 300  # of each line


def is_unspaced(character: str) -> bool:
    """Return whether text needs no space beside this character."""
    return _UNSPACED_CHARACTER.match(character) is not None


def has_unspaced_words(line: str) -> bool:
    """Return whether this line alone shows that plain spaces do not separate its words."""
    return may_be_unspaced(line) and (
        _has_no_break_spacing(line) or bool(_CLAUSE.search(line, concurrent=False))
    )


def needs_segmenting(lines: Sequence[str], expected: bool = False) -> bool:
    """Return whether the words in these lines of one side are not separated by plain spaces.

    Chinese that is segmented already has a space at most word boundaries, and raw Chinese has a
    space at almost none. We count both kinds of boundary, so the length of a line does not matter.

    Args:
        expected: the answer for the model's training text. It decides when the lines do not.
    """
    lines = [line[:_CHARACTERS_TO_READ] for line in lines if line.strip()]
    if not lines:
        return expected
    unusual = list(filter(may_be_unspaced, lines))
    if sum(map(_has_no_break_spacing, unusual)) > _LEAST_NO_BREAK_SHARE * len(lines):
        return True
    unspaced = list(filter(_UNSPACED_RUN.search, unusual))
    if not unspaced or (len(unspaced) < _LEAST_UNSPACED_SHARE * len(lines) and not expected):
        return False
    text = "\n".join(unspaced)
    with_space, without_space = _word_boundaries(text)
    if not (with_space or without_space):
        return expected
    if not expected and _share_of_unspaced_letters(text) < _LEAST_LETTER_SHARE:
        return False  # such as English that quotes a Chinese name
    return without_space > _MOST_JOINED_SHARE * (with_space + without_space)


def is_segmented(lines: Sequence[str]) -> bool:
    """Return whether these lines have a script without spaces, and its words are spaced already."""
    text = "\n".join(line[:_CHARACTERS_TO_READ] for line in lines if not line.isascii())
    with_space, without_space = _word_boundaries(text)
    return without_space < _MOST_JOINED_SHARE * (with_space + without_space)


def is_raw_line(line: str, is_in_segmented_text: bool = False) -> bool:
    """Return whether one line needs segmenting. Among segmented lines, it must clearly show so."""
    if not may_be_unspaced(line) or (is_in_segmented_text and not has_unspaced_words(line)):
        return False
    parts = range(0, len(line), _CHARACTERS_TO_READ)
    return needs_segmenting([line[n : n + _CHARACTERS_TO_READ] for n in parts], expected=True)


def may_be_unspaced(line: str) -> bool:
    """A quick test, which most lines in European languages end with."""
    return not line.isascii() and _RARE_CHARACTER.search(line) is not None


def _word_boundaries(text: str) -> tuple[int, int]:
    """Count the boundaries with a space and those without one, in the scripts that need none."""
    runs = _UNSPACED_RUN.findall(text)
    without_space = sum(len(split_words(run, tokenize=True)) - 1 for run in runs)
    return len(_SPACE_BETWEEN_RUNS.findall(text)), without_space


def _share_of_unspaced_letters(text: str) -> float:
    return sum(map(len, _UNSPACED_RUN.findall(text))) / max(sum(map(str.isalpha, text)), 1)


def _has_no_break_spacing(line: str) -> bool:
    """One no-break space may be part of a name. Here they outnumber the plain spaces."""
    return len(_NO_BREAK_SPACE_BETWEEN_WORDS.findall(line)) > max(line.count(" "), 1)
