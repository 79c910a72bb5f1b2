"""Moving inline tags from a sentence onto its translation."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, zip_longest
from typing import NamedTuple

from fairseq_align.links.link import Link
from fairseq_align.text.markup import Element, Marked
from fairseq_align.text.punctuation import edges, without_edges
from fairseq_align.text.words import Sentence, Span
from fairseq_align.uses.spans import best_cut, place_spans, words_in

_Event = tuple[int, str, Element]  # a tag, with the character that it goes before


class Tagged(NamedTuple):
    """`offsets` are those of the words in `text`. `unplaced` elements came out empty."""

    text: str
    offsets: list[Span]
    unplaced: list[str]


def move_tags(
    marked: Marked,
    source: Sentence,
    target: Sentence,
    links: Collection[Link],
    spelled: list[str],
    doubtful: Collection[Link] = (),
) -> Tagged:
    """Write each tag once, inside the same tags as before, around the partners of its words.

    Args:
        source: the words of the plain text of `marked`.
        spelled: how to write each character of the target.
        doubtful: links to fall back on, for an element whose words have no others.
    """
    links = set(links)
    for element in _innermost_first(marked.root)[:-1]:
        words = words_in(source, element.start, element.end)
        if not any(i in words for i, _ in links):
            links.update(link for link in doubtful if link.source in words)
    mover = _Mover(marked, source, target, links)
    before: list[list[str]] = [[] for _ in range(len(spelled) + 1)]
    events = list(mover.children(marked.root, range(len(target)), (0, len(target.text))))
    for (position, _, _), tag in zip(events, _starts_first(events), strict=True):
        before[position].append(tag)
    parts = [
        part for tags, c in zip(before, [*spelled, ""], strict=True) for part in ("".join(tags), c)
    ]
    ends = list(accumulate(map(len, parts)))
    offsets = [(ends[2 * start], ends[2 * end - 1]) for start, end in target.spans]
    return Tagged("".join(parts), offsets, mover.unplaced)


def _starts_first(events: list[_Event]) -> list[str]:
    """Give the tags. The two of an XLIFF pair that overlaps another may have to trade places."""
    tags = [tag for _, tag, _ in events]
    loose = sorted((e.outer, n, e) for n, (_, tag, e) in enumerate(events) if tag and not e.closing)
    waiting: list[tuple[int, Element]] = []
    for _, n, element in loose:
        opener = next((w for w in reversed(waiting) if w[1].is_closed_by(element)), None)
        if opener is None:
            waiting.append((n, element))
            continue
        waiting.remove(opener)
        first, second = sorted((opener[0], n))
        tags[first] = events[first][1].replace(events[first][2].opening, opener[1].opening)
        tags[second] = events[second][1].replace(events[second][2].opening, element.opening)
    return tags


def _innermost_first(element: Element) -> list[Element]:
    return [*(inner for child in element.children for inner in _innermost_first(child)), element]


@dataclass
class _Mover:
    marked: Marked
    source: Sentence
    target: Sentence
    links: Collection[Link]
    unplaced: list[str] = field(default_factory=list)

    def children(self, parent: Element, room: range, bounds: Span) -> Iterator[_Event]:
        """Give the tags in order, for a `parent` that holds the target words `room`."""
        held = [self._words(child) for child in parent.children]
        whole = self._words(parent)
        nested = {i for child in parent.children for c in child.children for i in self._words(c)}
        found = place_spans(held, self.links, room, nested)
        if whole and held.count(whole) == 1 and sum(map(bool, held)) == 1:
            found[held.index(whole)] = room
        blocks = [n for n, child in enumerate(parent.children) if child.is_block]
        if sum(len(held[n]) for n in blocks) == len(whole):
            self._fill(
                room, found, sorted((n for n in blocks if found[n]), key=lambda n: found[n][0])
            )
        cuts = [
            cut
            for cut in range(room.start, room.stop + 1)
            if not any(span.start < cut < span.stop for span in found)
        ]
        places = []
        for child, words, span in zip(parent.children, held, found, strict=True):
            if span:
                start, end = self._around(child, span)
            else:
                cut = self._cut(child, whole, room, cuts)
                span, start = range(cut, cut), self._between(child, cut)
                end = start
                if words and (room or parent is self.marked.root):  # or its parent is reported
                    self.unplaced.append(self.marked.raw[slice(*child.outer)])
            start, end = (min(max(n, bounds[0]), bounds[1]) for n in (start, end))
            places.append(((start, end), span, child))
        for (start, end), span, child in sorted(places, key=lambda place: place[0]):
            opening, closing = self._padded(child, start, end)
            yield start, opening, child
            yield from self.children(child, span, (start, end))
            yield end, closing, child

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
        if same >= 0 and (is_part or not any(map(str.isalnum, rest))):
            return same, same + len(content)  # such as a footnote's mark, in "house<sup>1</sup>"
        opens, closes = edges(content)
        return without_edges(text, hull, (text if opens else "", text if closes else ""))

    def _cut(self, element: Element, parent: range, room: range, cuts: list[int]) -> int:
        before = sum(start < element.start for start, _ in self.source.spans)
        if before <= parent.start:
            return room.start
        if before >= parent.stop:
            return room.stop
        return best_cut(before, self.links, cuts, len(self.target) / len(self.source))

    def _between(self, element: Element, cut: int) -> int:
        """The character at which to put an element that holds no word, by what it touched."""
        spans, plain = self.target.spans, self.marked.plain
        if cut == 0 or not spans:
            return 0
        if cut < len(spans) and plain[element.start - 1 : element.start] in ("", " ", "\t"):
            return spans[cut][0]
        start, end = spans[cut - 1]
        if edges(plain[element.end :].partition(" ")[0])[0]:  # as in "<x/>."
            return without_edges(self.target.text, (start, end))[1]
        return end

    def _padded(self, element: Element, start: int, end: int) -> tuple[str, str]:
        """A tag that had a space on each side has them again, where that splits no word."""
        raw, text = self.marked.raw, self.target.text

        def pad(tag: str, first: int, position: int) -> str:
            beside = raw[max(first - 1, 0) : first] + raw[first + len(tag) :][:1]
            if not tag or not beside or beside.strip() or not text:
                return tag
            left, right = text[max(position - 1, 0) : position], text[position : position + 1]
            if left.strip() and right.strip():
                return tag
            return " " * bool(left.strip()) + tag + " " * bool(right.strip())

        closing_at = element.outer[1] - len(element.closing)
        return pad(element.opening, element.outer[0], start), pad(element.closing, closing_at, end)
