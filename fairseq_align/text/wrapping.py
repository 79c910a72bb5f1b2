"""Recognizing lines that were wrapped at one width, and joining them into paragraphs again."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import lt
from typing import NamedTuple

import regex

from fairseq_align.text.sentence_breaks import breaks_in_any_text
from fairseq_align.text.words import split_words

TERMINAL = regex.compile(r"\p{Sentence_Terminal}")
_OPEN_END = regex.compile(r"(?r)[\p{L}\p{M}\p{N},，、،\xad-]")
_LIST_ITEM = regex.compile(r"[-*•–—]\s|\w{1,2}[.)]\s")
_NO_SPACE_AFTER = regex.compile(r"(?r)[\p{Han}\p{Hira}\p{Kana}\u3001-\u303f！？，：；]|\p{L}-")
_WITHOUT_FULL_STOPS = regex.compile(r"[\p{Thai}\p{Lao}]")
_INNER_MARK = regex.compile(r"[,，、،\p{Sentence_Terminal}].")
_FULL_LINE = 0.85  # of the width at which a text is wrapped
_LEAST_THAI_WIDTH, _ENOUGH_THAI_LINES = 40, 10

_WORD = regex.compile(r"[\p{L}\p{M}]++(?:-[\p{L}\p{M}]++)*+")
_BEFORE_HYPHEN = regex.compile(r"(?r)([\p{L}\p{M}]+)-")
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
# As in "Ein- und Ausgang" and "pre- and post-war". Alone, "or" may be the end of "col-or".
_CONJUNCTION = regex.compile(r"(?:und|oder|bzw|sowie)\b|(?:and|or|to) \w+-\w")


class Wrapping(NamedTuple):
    """How the lines of a document were wrapped.

    Attributes:
        width: in characters, or 0 if they were not wrapped.
        is_in_doubt: whether they may also be whole sentences of similar length.
        cuts_phrases: whether Thai lines end at any word, and not only at a space.
    """

    width: int = 0
    is_in_doubt: bool = False
    cuts_phrases: bool = False


def wrapping_of(lines: Sequence[str]) -> Wrapping:
    """Return how these stripped lines were wrapped.

    In wrapped text, most lines that stop in the middle of a sentence are full, and most full lines
    stop there. A list of headings can look the same, so the lines must also continue each other.
    """
    pairs, filled = list(filter(all, pairwise(lines))), list(filter(None, lines))
    cut = [pair for pair in pairs if _OPEN_END.match(pair[0])]
    if not cut:
        return Wrapping()
    width = max(_usual_limit(filled), _usual_limit([line for line, _ in cut]))
    if 2 * sum(bool(_WITHOUT_FULL_STOPS.search(line)) for line in filled) > len(filled):
        return _thai_wrapping(cut, width, has_paragraphs=len(pairs) < len(filled) - 1)
    if 20 * sum(bool(TERMINAL.search(line)) for line in filled) <= len(filled):
        return Wrapping()  # lines without punctuation do not show where their sentences end
    full = [following for line, following in cut if _is_full(line, following, width)]
    if len(full) <= max(len(cut) * 2 / 3, sum(_is_full(*pair, width) for pair in pairs) / 3):
        return Wrapping()
    has_capitals = any(line[0].isupper() for line in filled)
    signs = [_continues(line, has_capitals) for line in full]
    if signs.count(False) > len(signs) * 3 / 4 or (len(signs) == 1 and not signs[0]):
        return Wrapping()
    return Wrapping(
        width, is_in_doubt=signs.count(True) < max(signs.count(False) * 2 / 3, len(signs) / 5, 2)
    )


def paragraphs(lines: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Yield each paragraph of these stripped lines, and the number of its first line."""
    wrapping, start = wrapping_of(lines), 0
    hyphens = _Hyphens(lines if wrapping.width else [])
    for end, (line, following) in enumerate(pairwise([*lines, ""]), 1):
        is_full = _is_full(line, following, wrapping.width)
        is_continued = wrapping.width and (is_full or following[:1].islower())
        is_item = _LIST_ITEM.match(following) and not _OPEN_END.match(line)
        if is_item or not (line and following and is_continued):
            if line:
                parts = (_ending(*pair, wrapping, hyphens) for pair in pairwise(lines[start:end]))
                yield "".join(parts) + line, start + 1
            start = end


def spaced(text: str) -> str:
    """Return a text with a space after it, unless its script has none."""
    return text if _NO_SPACE_AFTER.match(text) else f"{text} "


class _Hyphens:
    """Decides about a hyphen at a line's end, from how the rest of the document spells words."""

    def __init__(self, lines: Sequence[str]) -> None:
        words = [word for line in lines for word in _WORD.findall(line.lower())]
        self._spellings = {part for word in words for part in word.split("-")}
        self._spellings.update("-".join(p) for word in words for p in pairwise(word.split("-")))
        seen = Counter(self._seen(*pair) for pair in pairwise(lines))
        self._splits_words = seen[""] > seen["-"]

    def between(self, line: str, following: str) -> str:
        """Return what replaces the hyphen at the end of `line`."""
        if (seen := self._seen(line, following)) is not None:
            return seen
        if _CONJUNCTION.match(following):
            return "- "
        return "" if self._splits_words and following[0].islower() else "-"

    def _seen(self, line: str, following: str) -> str | None:
        first, second = _BEFORE_HYPHEN.match(line), _LETTERS.match(following)
        for hyphen in ("-", ""):
            if first and second and f"{first[1]}{hyphen}{second[0]}".lower() in self._spellings:
                return hyphen
        return None


def _ending(line: str, following: str, wrapping: Wrapping, hyphens: _Hyphens) -> str:
    """Return a line as it stands before the next one in their paragraph."""
    if line.endswith("\xad"):  # a soft hyphen
        return line[:-1]
    if _BEFORE_HYPHEN.match(line):
        return line[:-1] + hyphens.between(line, following)
    if all(map(_WITHOUT_FULL_STOPS.match, (line[-1], following[0]))):
        is_cut = wrapping.cuts_phrases and len(line) >= _FULL_LINE * wrapping.width
        return line if is_cut or _is_inside_word(line, following) else spaced(line)
    return spaced(line)


def _thai_wrapping(cut: list[tuple[str, str]], width: int, has_paragraphs: bool) -> Wrapping:
    """Thai and Lao have no full stops and no capitals, so only the lengths of lines can tell."""
    if width < _LEAST_THAI_WIDTH or len(cut) < 2:
        return Wrapping()
    cuts_phrases = sum(len(line) >= _FULL_LINE * width for line, _ in cut) > len(cut) * 4 / 5
    if cuts_phrases:
        return Wrapping(width, not has_paragraphs and len(cut) < _ENOUGH_THAI_LINES, True)
    # If it was wrapped at spaces, a line's first phrase did not fit on the line before. Among
    # unrelated lines, some would.
    breakable = [len(line) for line, _ in cut if " " in line]  # one long phrase may stick out
    longest = max(breakable, default=0)
    rooms = [longest - len(line) for line, _ in cut]
    phrases = [len(following.partition(" ")[0]) for _, following in cut]
    fitting, ordered = sum(map(lt, phrases, rooms)), sorted(phrases)
    by_chance = sum(bisect_left(ordered, room) for room in rooms) / len(cut)
    is_packed = not fitting and 2 * len(breakable) > len(cut)
    if (
        3 * fitting > by_chance
        or not (by_chance >= 1 or is_packed or has_paragraphs)
        or not longest
    ):
        return Wrapping()
    is_clear = by_chance >= 3 or (is_packed and (has_paragraphs or len(cut) >= _ENOUGH_THAI_LINES))
    return Wrapping(longest, not is_clear)


def _is_inside_word(line: str, following: str) -> bool:
    before, after = line.rpartition(" ")[2], following.partition(" ")[0]
    return all(end != len(before) for _, end in split_words(before + after, tokenize=True).spans)


def _usual_limit(lines: list[str]) -> int:
    """Return the length that only a tenth of the lines exceed."""
    return sorted(map(len, lines))[len(lines) * 9 // 10]


def _is_full(line: str, following: str, width: int) -> bool:
    """Return whether the line had no room for the next word."""
    has_words = " " in line or _WITHOUT_FULL_STOPS.search(line)
    next_word = following.partition(" ")[0] if has_words else ""
    return len(line) + len(next_word) >= _FULL_LINE * width


def _continues(line: str, has_capitals: bool) -> bool | None:
    """Return whether a line seems to continue a sentence, or None if it does not show that."""
    if (has_capitals and line[0].islower()) or (TERMINAL.search(line) and breaks_in_any_text(line)):
        return True
    if not (line[0].isupper() or line[0].islower()) and line[0].isalpha():  # a script without case
        return True if _INNER_MARK.search(line) else None
    return None if line[0].islower() else False
