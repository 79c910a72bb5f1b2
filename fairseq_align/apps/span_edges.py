"""Where a span may start and end in a translation, judged by punctuation and spaces alone."""

from functools import cached_property

import regex

from fairseq_align.text.scripts import UNSPACED
from fairseq_align.text.words import Sentence, Span

# These scores are on the scale of those in spans.py, and were chosen together with them.
_MATCHING_PUNCTUATION = 1.0  # punctuation is next to both the source's edge and the target's
_BETWEEN_LETTERS = -2.5  # in Chinese or Thai, a space or a mark is a likelier place for an edge
_IMPOSSIBLE = float("-inf")

_MARK = r"[\p{P}--[%‰٪％]]"  # a percent sign stands for a word
_FILLER = rf"[{_MARK}\s\u200b\u200e\u200f\ufeff]"
_LEADING = regex.compile(rf"{_FILLER}*", regex.VERSION1)
_TRAILING = regex.compile(rf"{_FILLER}*", regex.VERSION1 | regex.REVERSE)
_IS_MARK = regex.compile(_MARK, regex.VERSION1)
_MARK_BEFORE = regex.compile(rf"(?:^|{_MARK})\s*", regex.VERSION1 | regex.REVERSE)
_MARK_AFTER = regex.compile(rf"\s*(?:$|{_MARK})", regex.VERSION1)
_OPENING = regex.compile(r"[(\[（《〈「『]")
_CLOSING = regex.compile(r"[)\]）》〉」』]")
_QUOTE = regex.compile('["“”„«»]')
# Marks that can translate each other: quotation marks, brackets, ends of sentences, and commas.
_KINDS = regex.compile(r"([\p{Quotation_Mark}《》])|([\p{Ps}\p{Pe}])|([\p{STerm}…¿¡])|([,，、،])")
_MOST_MARKS = 4  # that are added to an edge from outside the chosen words
# Words that may be articles, prepositions or particles, such as "la", "は" and "को", or "eine".
_SHORTEST_WORD = regex.compile(
    rf"\p{{LC}}\p{{Ll}}{{0,2}}|\p{{Hiragana}}{{1,2}}|[\p{{Lo}}--[{UNSPACED}\p{{Hangul}}]]\p{{M}}*",
    regex.VERSION1,
)
_SHORT_WORD = regex.compile(r"\p{LC}\p{Ll}{3,4}")
_LEAST_RANK_IF_SHORTEST, _LEAST_RANK_IF_SHORT = 0.995, 0.9
_VIETNAMESE = regex.compile("[ơư\u031b\u0309\u1ea2-\u1eb7\u1ebe-\u1ec9\u1ece-\u1ee3\u1ee6-\u1ef1]")
_ELIDED_WORD = regex.compile(r"\p{Ll}{1,4}['’](?=\p{Lu})")  # as in "l'Europe"
_SAME_WORD = regex.compile(rf"[\w--[{UNSPACED}]]{{2}}|\d[.,]\d|\X", regex.VERSION1)
# A full stop ends no sentence after a short capitalized word ("Mr.") or a number (an ordinal).
_SENTENCE_END = regex.compile(
    r"""(?: (?: (?<!\b\p{Lu}\p{Ll}{0,3}|\.\p{L}|\b\p{L}|\d) \. | [!?] ) ["'\p{Pf}\p{Pe}]*
        \s+ (?=["'\p{Pi}\p{Ps}¿¡]*[\p{Lu}\p{Lo}])
    | [。！？।] [\p{Pf}\p{Pe}]* \s* (?=\S) )""",
    regex.VERBOSE,
)


class PairText:
    """A source and its translation, from which the `Edges` of each source span are made."""

    def __init__(self, source: Sentence, target: Sentence) -> None:
        self.source, self.target = source, target

    @cached_property
    def sentence_starts(self) -> tuple[set[int], set[int]]:
        """For each side, the offsets at which its second and later sentences begin."""
        source, target = (
            {found.end() for found in _SENTENCE_END.finditer(side.text)}
            for side in (self.source, self.target)
        )
        return source, target

    @cached_property
    def has_spaced_syllables(self) -> bool:
        """Whether the target is Vietnamese, where a word's length says nothing about its role."""
        return bool(_VIETNAMESE.search(self.target.text))

    @cached_property
    def letters(self) -> list[Span | None]:
        """Each target word without the marks at its edges, or None if it has only marks."""
        return [_without_marks(self.target.text, span) for span in self.target.spans]


class Edges:
    """Scores each target word as the first or the last word for the source characters `span`."""

    def __init__(self, pair: PairText, span: Span) -> None:
        self._pair, self._target = pair, pair.target
        text = pair.source.text
        content = text[slice(*span)]
        self._content = content.strip()
        start = span[0] + len(content) - len(content.lstrip())
        end = start + len(self._content)
        first, last = _without_marks(text, (start, end)) or (end, start)
        self._marks = "".join(text[start:first].split()), "".join(text[last:end].split())
        self._is_set_off = (
            bool(_MARK_BEFORE.match(text, 0, first)),
            bool(_MARK_AFTER.match(text, last)),
        )
        self._is_in_one_sentence = not any(start < n < end for n in pair.sentence_starts[0])

    def score(self, word: int, side: int) -> float:
        """Return the score of starting (`side` 0) or ending (`side` 1) the span at `word`."""
        text, letters = self._target.text, self._pair.letters[word]
        if letters is None:
            return _MATCHING_PUNCTUATION if self._marks[side] else _IMPOSSIBLE
        edge = letters[side]
        if _MARK_AFTER.match(text, edge) if side else _MARK_BEFORE.match(text, 0, edge):
            return _MATCHING_PUNCTUATION if self._is_set_off[side] else -_MATCHING_PUNCTUATION
        neighbour = text[edge] if side else text[edge - 1]
        return 0 if neighbour.isspace() else _BETWEEN_LETTERS

    def is_function_word(self, word: int, rank: float) -> bool:
        """Return whether a linked word seems to be an article, a preposition or a particle.

        Args:
            rank: its link's confidence, divided by that of its source word's best link.
        """
        text, letters = self._target.text, self._pair.letters[word]
        if letters is None or self._pair.has_spaced_syllables:
            return False
        if text[letters[0]].isupper() and not _MARK_BEFORE.match(text, 0, letters[0]):
            return False  # a part of a name
        if _SHORTEST_WORD.fullmatch(text, *letters):
            return rank < _LEAST_RANK_IF_SHORTEST
        return rank < _LEAST_RANK_IF_SHORT and bool(_SHORT_WORD.fullmatch(text, *letters))

    def breaks_before(self, word: int) -> bool:
        """Return whether `word` begins a sentence, and the span must stay inside one sentence."""
        starts = self._pair.sentence_starts[1]
        return self._is_in_one_sentence and self._target.spans[word][0] in starts

    def characters(self, words: range) -> Span:
        """Return the exact place of the span, given the target `words` that were chosen for it."""
        text = self._target.text
        hull = self._target.spans[words[0]][0], self._target.spans[words[-1]][1]
        if copy := self._copy_in(hull, len(words)):
            return copy
        start, end = _without_marks(text, hull) or hull
        if self._content[:1].isupper() and (elided := _ELIDED_WORD.match(text, start, end)):
            start = elided.end()
        before = text[max(min(hull[0], start - _MOST_MARKS), 0) : start][::-1]
        after = text[end : max(hull[1], end + _MOST_MARKS)]
        start -= _shared_marks(self._marks[0], before, start - hull[0])
        end += _shared_marks(self._marks[1], after, hull[1] - end)
        return _with_closed_brackets(text, start, end)

    def _copy_in(self, hull: Span, words: int) -> Span | None:
        """Find the source's own text, such as "EU" in "EU-Büro", in the chosen words."""
        text = self._target.text
        start = text.find(self._content, *hull)
        end = start + len(self._content)
        if start < 0 or any(n in _inside_words(text, hull) for n in (start, end)):
            return None
        rest = text[hull[0] : start] + text[end : hull[1]]
        return (start, end) if words == 1 or not any(map(str.isalnum, rest)) else None


def _inside_words(text: str, span: Span) -> set[int]:
    """Return the offsets in `span` that are inside a spaced word, a number or a grapheme."""
    found = _SAME_WORD.finditer(text, *span, overlapped=True)
    return {n for match in found for n in range(match.start() + 1, match.end())}


def _without_marks(text: str, span: Span) -> Span | None:
    """Narrow `span` to leave out marks and spaces at its edges. Return None if nothing is left."""
    leading, trailing = _LEADING.match(text, *span), _TRAILING.match(text, *span)
    assert leading and trailing
    return (leading.end(), trailing.start()) if leading.end() < span[1] else None


def _shared_marks(source: str, outwards: str, chosen: int) -> int:
    """Return how many characters of `outwards` to add, to have marks of the kinds in `source`.

    Args:
        outwards: the target's text from an edge of the span, in the direction away from it.
        chosen: how many of those characters are in the chosen words. Later ones must be marks.
    """
    kinds, count = set(map(_kind, source)), 0
    for n, character in enumerate(outwards):
        if _IS_MARK.match(character):
            count = n + 1 if _kind(character) in kinds else count
        elif n >= chosen:
            break
    return count


def _kind(mark: str) -> int | None:
    found = _KINDS.match(mark)
    return found.lastindex if found else None


def _with_closed_brackets(text: str, start: int, end: int) -> Span:
    """Widen a span by a bracket or a quotation mark next to it, if its partner is inside."""
    opened, closed, quotes = (
        len(kind.findall(text, start, end)) for kind in (_OPENING, _CLOSING, _QUOTE)
    )
    before, after = text[start - 1 : start], text[end : end + 1]
    if (opened > closed and _CLOSING.match(after)) or (quotes % 2 and _QUOTE.match(after)):
        return start, end + 1
    if (closed > opened and _OPENING.match(before)) or (quotes % 2 and _QUOTE.match(before)):
        return start - 1, end
    return start, end
