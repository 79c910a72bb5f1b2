"""Moving inline tags from a sentence onto its translation."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from fairseq_align.apps.drafts import Draft
from fairseq_align.apps.placeholders import find_placeholders
from fairseq_align.apps.spans import (
    best_cut,
    gap_at,
    last_word,
    place_spans,
    sentence_starts,
    without_article,
    words_in,
)
from fairseq_align.apps.tag_writing import Tag, write_tags
from fairseq_align.apps.word_parts import split_at_tags, split_compounds
from fairseq_align.links.link import Link
from fairseq_align.text.elements import CDATA, LINE_BREAK, Element
from fairseq_align.text.markup import Marked
from fairseq_align.text.punctuation import edges, without_edges
from fairseq_align.text.words import Sentence, Span


class Tagged(NamedTuple):
    """`offsets` are those of the words in `text`. `unplaced` elements came out empty."""

    text: str
    offsets: list[Span]
    unplaced: list[str]


def move_tags(marked: Marked, draft: Draft, spelled: list[str]) -> Tagged:
    """Write each tag once, inside the same tags as before, around the partners of its words.

    An element whose words have no links falls back on their doubtful ones.

    Args:
        draft: its source has the words of the plain text of `marked`.
        spelled: how to write each character of the target.
    """
    rated, source, target = draft.links.confidences, draft.source, draft.target
    if marked.plain == target.text and not any(map(str.isalpha, target.text)):
        return Tagged(marked.raw, list(map(marked.to_raw, target.spans)), [])
    links = {Link(*link): rated.get(link, 1.0) for link in draft.links.sure}
    elements = list(marked.root.descendants())
    for element in elements:
        words = words_in(source, element.start, element.end)
        if not any(i in words for i, _ in links):
            links.update((k, rated[k]) for k in draft.links.doubtful if k.source in words)
    positions = {n for element in elements for n in (element.start, element.end)}
    around_marks = {n for e in elements if _holds_only_marks(marked, e) for n in (e.start, e.end)}
    source, parted, links = split_at_tags(source, target, links, positions, around_marks)
    mover = _Mover(marked, source, *split_compounds(source, parted, links), list(spelled))
    tags = list(mover.children(marked.root, range(len(mover.target)), (0, len(target.text))))
    return Tagged(*write_tags(marked, tags, target, mover.spelled), mover.unplaced)


def _holds_only_marks(marked: Marked, element: Element) -> bool:
    content = marked.plain[element.start : element.end].strip()
    return bool(content) and not any(map(str.isalnum, content))


@dataclass
class _Mover:
    marked: Marked
    source: Sentence
    target: Sentence
    links: Mapping[Link, float]
    spelled: list[str]
    unplaced: list[str] = field(default_factory=list)

    @cached_property
    def _first_letters(self) -> list[int]:
        return [without_edges(self.source.text, span)[0] for span in self.source.spans]

    @cached_property
    def _starts(self) -> tuple[set[int], set[int]]:
        return sentence_starts(self.source), sentence_starts(self.target)

    @cached_property
    def _codes(self) -> dict[int, Span]:
        """The target's placeholders and entities, by each position that would split one."""
        text = self.target.text
        found = find_placeholders(text, set(re.findall(r"&[\w.-]+;", text)))
        return {n: (start, end) for start, end, _ in found for n in range(start + 1, end)}

    @cached_property
    def _has_own_breaks(self) -> bool:
        """Whether a person has broken the lines of the translation."""
        kept = (e for e in self.marked.root.descendants() if e.is_protected)
        return self.target.text.count("\n") > sum(
            self.marked.plain.count("\n", e.start, e.end) for e in kept
        )

    def children(self, parent: Element, room: range, bounds: Span) -> Iterator[Tag]:
        """Give the tags in order, for a `parent` that holds the target words `room`."""
        children = [c for c in parent.children if c.name != LINE_BREAK or not self._has_own_breaks]
        held = [self._words(child) for child in children]
        whole = self._words(parent)
        nested = {i for child in children for c in child.children for i in self._words(c)}
        found = place_spans(held, self.links, room, self._starts, nested)
        found = [
            without_article(*pair, self.links, self.target)
            for pair in zip(held, found, strict=True)
        ]
        if whole and held.count(whole) == 1 and sum(map(bool, held)) == 1:
            found[held.index(whole)] = room
        blocks = [n for n, child in enumerate(children) if child.is_block]
        if sum(len(held[n]) for n in blocks) == len(whole):
            self._fill(
                room, found, sorted((n for n in blocks if found[n]), key=lambda n: found[n][0])
            )
        inside = {cut for span in found for cut in span[1:]}
        cuts = [cut for cut in range(room.start, room.stop + 1) if cut not in inside]
        places = []
        for child, words, span in zip(children, held, found, strict=True):
            if span:
                start, end = self._around(child, span)
                start, end = self._codes.get(start, [start])[0], self._codes.get(end, [end])[-1]
            else:
                cut = self._cut(child, parent, room, cuts)
                span, start = range(cut, cut), self._between(child, cut)
                start = end = self._codes.get(start, [start])[0]
                # Inside an empty parent, it is the parent that is reported.
                if words and child.name != CDATA and (room or parent is self.marked.root):
                    self.unplaced.append(self.marked.raw[slice(*child.outer)])
            start, end = (min(max(n, bounds[0]), bounds[1]) for n in (start, end))
            places.append(((start, end), span, child))
        done = bounds[0]
        for (start, end), span, child in sorted(places, key=lambda place: place[0]):
            start, end = max(start, done), (done := max(end, done))
            yield Tag(start, child)
            content = self.marked.plain[child.start : child.end]
            is_same = content == self.target.text[start:end]
            if is_same and child.is_protected:
                self.spelled[start:end] = self.marked.spelled()[child.start : child.end]
            if is_same and content:
                yield from self._copied(child, start - child.start)
            else:
                yield from self.children(child, span, (start, end))
            if child.is_pair:
                yield Tag(end, child, is_end=True)

    def _fill(self, room: range, found: list[range], blocks: list[int]) -> None:
        """Blocks that held every word still do. A word between two goes by its punctuation."""
        words, start = self.target.words, room.start
        for n, following in zip_longest(blocks, blocks[1:]):
            end = room.stop
            if following is not None:
                gap = range(found[n].stop, found[following].start + 1)
                end = max((cut for cut in gap if edges(words[cut - 1])[1]), default=gap.start)
            found[n], start = range(start, end), end

    def _words(self, element: Element) -> range:
        return words_in(self.source, element.start, element.end)

    def _around(self, element: Element, span: range) -> Span:
        """Punctuation at an edge stays outside, unless the element had some at that edge."""
        hull = self.target.spans[span.start][0], self.target.spans[span.stop - 1][1]
        text = self.target.text
        content = self.marked.plain[element.start : element.end].strip()
        if element.is_block or content == self.marked.plain.strip():
            return hull
        first = self.source.spans[self._words(element)[0]]
        start, end = without_edges(self.source.text, first)
        is_part = len(span) == 1 and (element.start > start or element.end < end)
        same = text.find(content, *hull)
        rest = text[hull[0] : same] + text[same + len(content) : hull[1]]
        if same >= 0 and (is_part or element.is_protected or not any(map(str.isalnum, rest))):
            return same, same + len(content)  # such as a footnote's mark, in "house<sup>1</sup>"
        opens, closes = edges(content)
        return without_edges(text, hull, (text if opens else "", text if closes else ""))

    def _cut(self, element: Element, parent: Element, room: range, cuts: list[int]) -> int:
        before = bisect_left(self._first_letters, element.start)
        words = self._words(parent)
        if before <= words.start:
            return room.start
        if before >= words.stop and not self.marked.plain[element.end : parent.end].strip():
            return room.stop
        touched = self.marked.plain[element.start - 1].isalnum() and not element.is_block
        partners = [j + 1 for i, j in self.links if i == before - 1 and j + 1 in cuts]
        if touched and partners and element.name != LINE_BREAK:  # as a footnote's mark is
            return max(partners)
        if before > last_word(self.source):  # it stays before the full stop
            return min(cuts, key=lambda cut: abs(cut - last_word(self.target) - 1))
        return best_cut(before, self.links, cuts, len(self.target) / len(self.source))

    def _between(self, element: Element, cut: int) -> int:
        """The character at which to put an element that holds no word, by what it touched."""
        plain, hole = self.marked.plain, (element.start, element.end)
        if not (self.target and plain[: element.start].strip()):
            return 0
        if not plain[element.end :].strip():
            return (
                len(self.target.text)
                if plain[element.start - 1].isspace()
                else self.target.spans[-1][1]
            )
        start, end = gap_at(plain, hole, self.target, cut)
        is_first = plain[element.start - 1].isspace() and element.name != LINE_BREAK
        return end if is_first else start

    def _copied(self, element: Element, shift: int) -> Iterator[Tag]:
        """Give the tags inside an element whose text is the same, `shift` characters further on."""
        for child in element.children:
            if child.name == LINE_BREAK:  # the text has it
                continue
            yield Tag(child.start + shift, child)
            yield from self._copied(child, shift)
            if child.is_pair:
                yield Tag(child.end + shift, child, is_end=True)
