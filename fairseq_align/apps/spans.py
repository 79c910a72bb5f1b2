"""Finding where a span of the source belongs in its translation."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import itemgetter

import numpy as np
import regex

from fairseq_align.links.link import Link, flip
from fairseq_align.text.punctuation import edges
from fairseq_align.text.words import Sentence, Span

# A target word's score for a span, if it is linked into the span, elsewhere, or not at all.
# A span can thus bridge two words that are linked elsewhere, but not three.
_INSIDE, _ELSEWHERE, _UNLINKED = 1.0, -0.4, -0.02
_PRIORITY_FACTOR = 3
_GAP = regex.compile(r"[^\p{L}\p{N}\p{M}]*")
_LONGEST_GAP = 40
_ARTICLE = regex.compile(r"\p{Lu}?\p{Ll}{1,4}")
_CONFIDENCE_MARGIN = 0.02
# A full stop ends no sentence after a short capitalized word ("Mr.") or a number (an ordinal).
_SENTENCE_END = regex.compile(
    r"""(?: (?: (?<!\b\p{Lu}\p{Ll}{0,3}|\.\p{L}|\b\p{L}|\d) \. | [!?] ) ["'\p{Pf}\p{Pe}]*
        \s+ (?=["'\p{Pi}\p{Ps}¿¡]*[\p{Lu}\p{Lo}])
    | [。！？।] [\p{Pf}\p{Pe}]* \s* (?=\S) )""",
    regex.VERBOSE,
)


def words_in(sentence: Sentence, start: int, end: int) -> range:
    """Return the indices of the words that overlap the characters from `start` to `end`."""
    first = bisect_right(sentence.spans, start, key=itemgetter(1))
    stop = bisect_left(sentence.spans, end, key=itemgetter(0))
    return range(first, stop) if start < end and first < stop else range(0)


def last_word(sentence: Sentence) -> int:
    """Return the index of the last word that is not only punctuation, or -1."""
    words = sentence.words
    return next((n for n in reversed(range(len(words))) if edges(words[n])[0] != words[n]), -1)


def partners(links: Iterable[Link]) -> dict[int, set[int]]:
    """Return the source words that each target word is linked to."""
    found = defaultdict(set)
    for i, j in links:
        found[j].add(i)
    return found


def sentence_starts(segment: Sentence) -> set[int]:
    """Return the indices of the words that begin a segment's second and later sentences."""
    ends = {found.end() for found in _SENTENCE_END.finditer(segment.text)}
    return {n for n, (start, _) in enumerate(segment.spans) if start in ends}


def place_spans(
    spans: Sequence[range],
    links: Mapping[Link, float],
    room: range,
    starts: tuple[Collection[int], Collection[int]] = ((), ()),
    priority: Collection[int] = (),
) -> list[range]:
    """Return a span of target words for each span of source words. No two results overlap.

    Each result is the run of target words with the highest total score. It never includes a word
    that is linked only to other `spans`. A span whose words have no usable link gets an empty one.

    Args:
        links: the links, with their confidences.
        room: the target words that may be used.
        starts: the `sentence_starts` of each side. A span inside one sentence stays inside one.
        priority: source words whose linked words count more, so a span stretches further for them.
    """
    sources, targets = partners(links), partners(flip(links))
    claimed = {i for span in spans for i in span}
    placed = [range(0)] * len(spans)
    taken: set[int] = set()
    for n in sorted(range(len(spans)), key=lambda n: len(spans[n])):
        best, total, start = 0.0, 0.0, room.start
        limits = () if any(i in starts[0] for i in spans[n][1:]) else starts[1]
        reached = [j for i in spans[n] for j in targets.get(i, ()) if j in room]
        for j in range(min(reached), max(reached) + 1) if reached else ():
            linked = sources.get(j, set())
            ours = [links[Link(i, j)] for i in linked if i in spans[n]]
            theirs = [links[Link(i, j)] for i in linked if i not in spans[n]]
            if j in taken or (not ours and linked & claimed):
                total = 0
                continue
            if total <= 0 or j in limits:
                total, start = 0, j
            if ours:
                weight = _INSIDE * _share(max(ours), max(theirs, default=0))
                if any(i in priority for i in linked if i in spans[n]):
                    weight *= _PRIORITY_FACTOR
                total += weight
            else:
                total += _ELSEWHERE * max(theirs) if linked else _UNLINKED
            if total > best:
                best, placed[n] = total, range(start, j + 1)
        taken.update(placed[n])
    return placed


def _share(ours: float, theirs: float) -> float:
    """Return a word's weight, given its best confidence inside the span and outside it.

    Equal confidences halve the weight. The result is always positive.
    """
    return max(ours - theirs / 2, 0.01 * ours + 1e-6)


def without_article(
    source: range, span: range, links: Mapping[Link, float], target: Sentence
) -> range:
    """Drop a short first word from `span`, if its source word has a more confident link there.

    An aligner links an article that the source lacks to its noun, but people leave it untagged.
    """
    first = [i for i in source if (i, span.start) in links]
    if len(span) < 2 or len(first) != 1 or not _ARTICLE.fullmatch(target.words[span.start]):
        return span
    best = max(links.get(Link(first[0], j), 0) for j in span[1:])
    if best <= links[Link(first[0], span.start)] + _CONFIDENCE_MARGIN:
        return span
    return range(next(j for j in span[1:] if any((i, j) in links for i in source)), span.stop)


class CutFinder:
    """Finds the place between target words that matches a place between source words.

    A cut is a number of words from the start of the sentence.

    Args:
        cuts: the target cuts to choose from.
        ratio: the number of target words for each source word, which breaks ties.
    """

    def __init__(self, links: Collection[Link], cuts: Sequence[int], ratio: float) -> None:
        self._sources, self._targets = np.array(list(links), np.int64).reshape(-1, 2).T
        self._cuts, self._ratio = np.array(cuts), ratio

    def best(self, before: int) -> int:
        """Return the cut that the fewest links cross, for the source cut `before`."""
        # Moving the cut past a target word uncrosses its links from the left of the source cut,
        # and crosses its other links.
        signs = np.where(self._sources < before, -1, 1)
        steps = np.bincount(self._targets + 1, signs, minlength=self._cuts.max() + 1)
        crossings = steps.cumsum()[self._cuts]
        tied = self._cuts[crossings == crossings.min()]
        return int(tied[np.abs(tied - before * self._ratio).argmin()])


def best_cut(before: int, links: Collection[Link], cuts: Sequence[int], ratio: float) -> int:
    """Return the result of a `CutFinder` for a single source cut."""
    return CutFinder(links, cuts, ratio).best(before)


def gap_at(source: str, hole: Span, target: Sentence, cut: int) -> Span:
    """Return the gap in `target`, at or near `cut`, for something that is at `hole` in `source`.

    The gap has the same punctuation on each side as the hole, if possible, as in "files: (%s)."
    """
    text, spans = target.text, target.spans
    edge = spans[cut - 1][1] if cut else 0, spans[cut][0] if cut < len(spans) else len(text)
    before, after = (
        Counter(source[n] for n in marks)
        for marks in (_marks(source, hole[0])[0], _marks(source, hole[1])[1])
    )
    if not (before or after):
        return edge
    marks = [n for side in _marks(text, edge[0]) for n in side]

    def fit(count: int) -> tuple[int, int]:
        left, right = (Counter(text[n] for n in part) for part in (marks[:count], marks[count:]))
        return (before & left).total() + (after & right).total(), -abs(count - before.total())

    if not marks:
        return edge
    count = max(range(len(marks) + 1), key=fit)
    start = marks[count - 1] + 1 if count else len(text[: marks[0]].rstrip())
    return start, len(text) - len(text[start:].lstrip())


def _marks(text: str, position: int) -> tuple[list[int], list[int]]:
    """Return the positions of the punctuation on each side of `position`, up to the next word."""
    before = text[max(position - _LONGEST_GAP, 0) : position][::-1]
    after = text[position : position + _LONGEST_GAP]
    left, right = (len(found[0]) if (found := _GAP.match(side)) else 0 for side in (before, after))
    return (
        [n for n in range(position - left, position) if not text[n].isspace()],
        [n for n in range(position, position + right) if not text[n].isspace()],
    )
