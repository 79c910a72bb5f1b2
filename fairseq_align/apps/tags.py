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
from fairseq_align.apps.span_edges import Edges, PairText
from fairseq_align.apps.spans import CutFinder, gap_at, last_word, partners, place_spans, words_in
from fairseq_align.apps.tag_writing import Tag, write_tags
from fairseq_align.apps.word_parts import split_for_spans
from fairseq_align.links.link import Link, PairLinks, flip
from fairseq_align.text.elements import CDATA, LINE_BREAK, Element
from fairseq_align.text.markup import Marked
from fairseq_align.text.punctuation import edges, without_edges
from fairseq_align.text.words import Sentence, Span


class Tagged(NamedTuple):
    """A translation with tags.

    Args:
        offsets: the span of each target word in `text`.
        unplaced: the source elements whose words could not be found. Their tags came out empty.
    """

    text: str
    offsets: list[Span]
    unplaced: list[str]


class _Place(NamedTuple):
    """Where an element goes in the target: its characters, and its words."""

    characters: Span
    words: range
    element: Element


def move_tags(marked: Marked, draft: Draft, spelled: list[str]) -> Tagged:
    """Put each tag of `marked` around the target words that its own words are linked to.

    Each tag is written once, inside the same tags as before.

    Args:
        draft: the translation and its links. Its source is the plain text of `marked`.
        spelled: how to write each character of the target.
    """
    target = draft.target
    if marked.plain == target.text and not any(map(str.isalpha, target.text)):
        return Tagged(marked.raw, list(map(marked.to_raw, target.spans)), [])
    parts = split_for_spans(draft, ((e.start, e.end) for e in marked.root.descendants()))
    mover = _Mover(marked, parts.source, parts.target, parts.links, list(spelled))
    tags = list(mover.children(marked.root, range(len(mover.target)), (0, len(target.text))))
    return Tagged(*write_tags(marked, tags, target, mover.spelled), mover.unplaced)


@dataclass
class _Mover:
    """Places the elements of one segment, from the outermost inwards."""

    marked: Marked
    source: Sentence
    target: Sentence
    links: PairLinks
    spelled: list[str]
    unplaced: list[str] = field(default_factory=list)

    @cached_property
    def _first_letters(self) -> list[int]:
        return [without_edges(self.source.text, span)[0] for span in self.source.spans]

    @cached_property
    def _sources_of(self) -> dict[int, set[int]]:
        return partners(self.links.confidences)

    @cached_property
    def _targets_of(self) -> dict[int, set[int]]:
        return partners(flip(self.links.sure))

    @cached_property
    def _last_words(self) -> tuple[int, int]:
        return last_word(self.source), last_word(self.target)

    @cached_property
    def _source_spelled(self) -> list[str]:
        return self.marked.spelled()

    @cached_property
    def _pair(self) -> PairText:
        return PairText(self.source, self.target)

    @cached_property
    def _codes(self) -> dict[int, Span]:
        """The span of each placeholder and entity of the target, by each position inside it."""
        text = self.target.text
        found = find_placeholders(text, set(re.findall(r"&[\w.-]+;", text)))
        return {n: (start, end) for start, end, _ in found for n in range(start + 1, end)}

    @cached_property
    def _has_own_breaks(self) -> bool:
        """Whether the translation already has line breaks, so that the source's are not needed."""
        kept = (e for e in self.marked.root.descendants() if e.is_protected)
        return self.target.text.count("\n") > sum(
            self.marked.plain.count("\n", e.start, e.end) for e in kept
        )

    def children(self, parent: Element, room: range, bounds: Span) -> Iterator[Tag]:
        """Yield the tags inside `parent`, in the target's order.

        Args:
            room: the target words that `parent` holds.
            bounds: the target characters that `parent` holds.
        """
        done = bounds[0]
        for (start, end), span, child in _in_order(self._places(parent, room, bounds)):
            start, end = max(start, done), max(end, done)
            done = end
            if start == end:
                span = range(span.start, span.start)
                # Inside an empty parent, only the parent is reported.
                is_reported = room or parent is self.marked.root
                if is_reported and self._words(child) and child.name != CDATA:
                    self.unplaced.append(self.marked.raw[slice(*child.outer)])
            yield Tag(start, child)
            content = self.marked.plain[child.start : child.end]
            is_same = content == self.target.text[start:end]
            if is_same and child.is_protected:
                self.spelled[start:end] = self._source_spelled[child.start : child.end]
            if is_same and content:
                yield from self._copied(child, start - child.start)
            else:
                yield from self.children(child, span, (start, end))
            if child.is_pair:
                yield Tag(end, child, is_end=True)

    def _places(self, parent: Element, room: range, bounds: Span) -> list[_Place]:
        """Return the best place for each child of `parent`, in the source's order."""
        children = [c for c in parent.children if c.name != LINE_BREAK or not self._has_own_breaks]
        if not children:
            return []
        links = {Link(i, j) for j in room for i in self._sources_of[j]}
        spans = self._spans(parent, children, room, {k: self.links.confidences[k] for k in links})
        inside = {cut for span in spans for cut in span[1:]}
        cuts = {cut for cut in range(room.start, room.stop + 1) if cut not in inside}
        ratio = len(self.target) / max(len(self.source), 1)
        finder = CutFinder(links & self.links.sure, sorted(cuts), ratio)
        places = []
        for child, span in zip(children, spans, strict=True):
            if span:
                start, end = self._around(child, span)
                start, end = self._codes.get(start, [start])[0], self._codes.get(end, [end])[-1]
            else:
                cut = self._cut(child, parent, room, cuts, finder)
                span, start = range(cut, cut), self._between(child, cut)
                start = end = self._codes.get(start, [start])[0]
            start, end = (min(max(n, bounds[0]), bounds[1]) for n in (start, end))
            places.append(_Place((start, end), span, child))
        return places

    def _spans(
        self, parent: Element, children: list[Element], room: range, links: Mapping[Link, float]
    ) -> list[range]:
        """Return the target words that each of `children` goes around."""
        held = [self._words(child) for child in children]
        whole = self._words(parent)
        nested = {i for child in children for c in child.children for i in self._words(c)}
        spans = place_spans(held, links, room, list(map(self._edges, children)), nested)
        if whole and held.count(whole) == 1 and sum(map(bool, held)) == 1:
            spans[held.index(whole)] = room
        blocks = [n for n, child in enumerate(children) if child.is_block]
        if sum(len(held[n]) for n in blocks) == len(whole):
            placed = sorted((n for n in blocks if spans[n]), key=lambda n: spans[n][0])
            self._fill(room, spans, placed)
        return spans

    def _fill(self, room: range, spans: list[range], blocks: list[int]) -> None:
        """Widen the `spans` of blocks that held every source word, to hold every target word.

        The words between two blocks are divided after the last one that ends in punctuation.
        """
        words, start = self.target.words, room.start
        for n, following in zip_longest(blocks, blocks[1:]):
            end = room.stop
            if following is not None:
                gap = range(spans[n].stop, spans[following].start + 1)
                end = max((cut for cut in gap if edges(words[cut - 1])[1]), default=gap.start)
            spans[n], start = range(start, end), end

    def _words(self, element: Element) -> range:
        return words_in(self.source, element.start, element.end)

    def _edges(self, element: Element) -> Edges:
        return Edges(self._pair, (element.start, element.end))

    def _around(self, element: Element, span: range) -> Span:
        """Return the characters that a pair goes around, given the target words of its `span`."""
        hull = self.target.spans[span.start][0], self.target.spans[span.stop - 1][1]
        text = self.target.text
        content = self.marked.plain[element.start : element.end].strip()
        if element.is_block or content == self.marked.plain.strip():
            return hull
        first = self.source.spans[self._words(element)[0]]
        start, end = without_edges(self.source.text, first)
        is_part = len(span) == 1 and (element.start > start or element.end < end)
        same = text.find(content, *hull)
        if same >= 0 and (is_part or element.is_protected):
            return same, same + len(content)  # such as a footnote's mark, in "house<sup>1</sup>"
        return self._edges(element).characters(span)

    def _cut(
        self, element: Element, parent: Element, room: range, cuts: set[int], finder: CutFinder
    ) -> int:
        """Return the number of target words before an element that holds none."""
        before = bisect_left(self._first_letters, element.start)
        words = self._words(parent)
        if before <= words.start:
            return room.start
        if before >= words.stop and not self.marked.plain[element.end : parent.end].strip():
            return room.stop
        touches_word = self.marked.plain[element.start - 1].isalnum() and not element.is_block
        after_links = [j + 1 for j in self._targets_of[before - 1] if j + 1 in cuts]
        if touches_word and after_links and element.name != LINE_BREAK:  # such as a footnote mark
            return max(after_links)
        last_source, last_target = self._last_words
        if before > last_source:  # the element stays before the full stop
            end = min(max(last_target + 1, room.start), room.stop)
            return end if end in cuts else min(cuts, key=lambda cut: (abs(cut - end), cut))
        return finder.best(before)

    def _between(self, element: Element, cut: int) -> int:
        """Return the character position, at or near `cut`, for an element that holds no word."""
        plain, hole = self.marked.plain, (element.start, element.end)
        if not (self.target and plain[: element.start].strip()):
            return 0
        if not plain[element.end :].strip():
            is_after_space = plain[element.start - 1].isspace()
            return len(self.target.text) if is_after_space else self.target.spans[-1][1]
        start, end = gap_at(plain, hole, self.target, cut)
        is_first = plain[element.start - 1].isspace() and element.name != LINE_BREAK
        return end if is_first else start

    def _copied(self, element: Element, shift: int) -> Iterator[Tag]:
        """Yield the tags inside an element whose text was copied, moved by `shift` characters."""
        for child in element.children:
            if child.name == LINE_BREAK:  # the copied text already has it
                continue
            yield Tag(child.start + shift, child)
            yield from self._copied(child, shift)
            if child.is_pair:
                yield Tag(child.end + shift, child, is_end=True)


def _in_order(places: list[_Place]) -> list[_Place]:
    """Sort the places of sibling elements, which come in the source's order, by their positions.

    An XLIFF 2 code with ``canReorder="no"`` must directly follow the code before it. Standalone
    codes swap places to obey that. A pair that is out of order comes out empty, since a swap would
    put it around the wrong words.
    """
    # The first group continues a sequence that began in the parent, or in an earlier segment.
    groups: list[list[_Place]] = [[]]
    sequence = 0
    for place in places:
        rule = place.element.attribute("canReorder")
        groups.append([place])
        if rule == "no":
            groups[sequence] += [each for group in groups[sequence + 1 :] for each in group]
            del groups[sequence + 1 :]
        elif any(map(_starts_sequence, [place.element, *place.element.descendants()])):
            sequence = len(groups) - 1
    for group in groups:
        if len(group) > 1 and not any(place.element.is_pair for place in group):
            positions = sorted(group, key=lambda place: place.characters)
            group[:] = [
                a._replace(element=b.element) for a, b in zip(positions, group, strict=True)
            ]
    movable = sorted(groups[1:], key=lambda group: group[0].characters)
    return [place for group in [groups[0], *movable] for place in group]


def _starts_sequence(element: Element) -> bool:
    return element.attribute("canReorder") == "firstNo"
