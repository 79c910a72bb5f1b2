"""Marks in a program's message that the model must not see: access keys, and those of links.

They are removed before translating, and put back on the words that their own words are linked to.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from fairseq_align.apps.drafts import Draft, Edit, with_marks
from fairseq_align.apps.glossary import Match
from fairseq_align.apps.names import SubwordCounter
from fairseq_align.apps.placeholders import ADDRESS, Placeholders
from fairseq_align.apps.spans import last_word, place_spans, words_in
from fairseq_align.apps.terms import widened
from fairseq_align.text.punctuation import without_edges
from fairseq_align.text.scripts import is_unspaced
from fairseq_align.text.words import Span

_LINK = regex.compile(
    rf"""(?P<opening> (?::[\w:-]{{1,30}}:)? ` ) (?P<label> [^`<>\s] [^`<>]{{0,200}}? )
      (?P<closing> \s* <[^<>`\s]+> ` _{{0,2}} )  # reStructuredText
    | (?P<opening> !?\[ ) (?P<label> [^\[\]\s] [^\[\]]{{0,200}} )
      (?P<closing> \]\( (?: {ADDRESS} | [\#/.%{{][^\s()]* ) \) )  # Markdown""",
    regex.VERBOSE,
)
# "&File" in Qt and Windows, and "_File" in GTK. "R&D", "&amp;" and "a_b_c" have no access key.
_ACCESS_KEY = regex.compile(
    r"""(?<![\w&]) (?P<before>\p{L}*+) (?P<marker>[&_])
    (?P<after> (?<!\p{L}.) \p{L}++ | \p{Ll}++ ) (?![\w&;=(])""",
    regex.VERBOSE,
)
_LONGEST_LABEL = 100
_SHORTEST_PART_OF_A_NAME = 3


class HiddenMark(NamedTuple):
    """Marks around a span of the source. An access key has an `opening` before one letter."""

    opening: str
    start: int
    end: int
    closing: str = ""

    @property
    def spans(self) -> tuple[Span, Span]:
        """Where the two marks are in the source."""
        return (self.start - len(self.opening), self.start), (
            self.end,
            self.end + len(self.closing),
        )


def find_marks(
    text: str, kept: Sequence[Match], count_subwords: SubwordCounter
) -> list[HiddenMark]:
    """Return the marks of a message, other than those inside the spans that are `kept` verbatim."""
    marks = [
        HiddenMark(link["opening"], *link.span("label"), link["closing"])
        for link in _LINK.finditer(text)
        if not _is_inside(link.start(), kept)
    ]
    if marks or len(text) > _LONGEST_LABEL or "\n" in text:
        return marks
    keys = [
        HiddenMark(key["marker"], key.start("after"), key.start("after") + 1)
        for key in _ACCESS_KEY.finditer(text)
        if not _is_inside(key.start("marker"), kept) and not _is_a_name(key, count_subwords)
    ]
    return keys if len(keys) == 1 else []


def _is_inside(position: int, matches: Sequence[Match]) -> bool:
    return any(match.start <= position < match.end for match in matches)


def _is_a_name(key: regex.Match[str], count_subwords: SubwordCounter) -> bool:
    """Return whether this is a name such as "file_name", and not a word such as "ho_use"."""
    before, after = key["before"], key["after"]
    if key["marker"] == "&" or not before or before.istitle():
        return False
    whole, left, right = (
        count_subwords(word) or len(word) for word in (before + after, before, after)
    )
    are_words = left == right == 1 and min(len(before), len(after)) >= _SHORTEST_PART_OF_A_NAME
    return are_words or whole >= left + right


def restore_marks(
    draft: Draft, marks: list[HiddenMark], placeholders: Placeholders, tokenize: bool | None
) -> Draft:
    """Put `marks` into a translation. The source of `draft` is the text that still has them."""
    if not marks:
        return draft
    kept = placeholders.find(draft.target.text)
    held = [words_in(draft.source, mark.start, mark.end) for mark in marks]
    links = {link: draft.links.confidences[link] for link in draft.links.sure}
    places = place_spans(held, links, range(len(draft.target)))
    edits: list[Edit] = []
    for mark, words in zip(marks, places, strict=True):
        if mark.closing:
            edits += _link_edits(draft, mark, words, kept)
        else:
            edits.append(_access_key_edit(draft, mark, words, kept))
    return with_marks(draft, edits, tokenize)


def _link_edits(draft: Draft, mark: HiddenMark, words: range, kept: list[Match]) -> Iterator[Edit]:
    text, spans = draft.target.text, draft.target.spans
    if not words:  # the link must not be lost, so it keeps its own label
        end = _end_of_words(draft, kept)
        label = draft.source.text[mark.start : mark.end]
        yield Edit(end, end, f" {mark.opening}{label}{mark.closing}")
        return
    hull = spans[words[0]][0], spans[words[-1]][1]
    start, end = widened(without_edges(text, hull), kept)
    yield Edit(start, start, mark.opening)
    yield Edit(end, end, mark.closing)


def _access_key_edit(draft: Draft, mark: HiddenMark, words: range, kept: list[Match]) -> Edit:
    """Keep the same key if the translation has its letter, as keys must differ within a menu."""
    text, key = draft.target.text, draft.source.text[mark.start]
    letters = [n for n, c in enumerate(text) if c.isalpha() and not _is_inside(n, kept)]
    typable = [n for n in letters if not is_unspaced(text[n])]
    if not typable or len(typable) < len(letters):  # Chinese and Japanese add the key in brackets
        end = _end_of_words(draft, kept)
        return Edit(end, end, f"({mark.opening}{key.upper()})")
    linked = {n for j in words for n in range(*draft.target.spans[j])}
    best = max(typable, key=lambda n: (text[n].lower() == key.lower(), n in linked))
    return Edit(best, best, mark.opening)


def _end_of_words(draft: Draft, kept: list[Match]) -> int:
    """Return the offset just before the punctuation that the translation ends in."""
    last = draft.target.spans[last_word(draft.target)]
    return widened(without_edges(draft.target.text, last), kept)[1]
