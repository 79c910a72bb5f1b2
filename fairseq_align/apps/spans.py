"""Where, in a translation, a stretch of the source belongs."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate
from operator import itemgetter

import regex

from fairseq_align.links.link import Link, flip
from fairseq_align.text.punctuation import edges
from fairseq_align.text.words import Sentence, Span

# What a target word adds to a span, by where its links go. Two strangers can be bridged, not three.
_OURS, _STRANGER, _UNLINKED = 1.0, -0.4, -0.02
_GAP = regex.compile(r"[^\p{L}\p{N}\p{M}]*")
_LONGEST_GAP = 40
_ARTICLE, _LEAD = regex.compile(r"\p{Lu}?\p{Ll}{1,4}"), 0.02
# A short word with a capital before a full stop may be "Mr." or "St.", and a number an ordinal.
_SENTENCE_END = regex.compile(
    r"""(?: (?: (?<!\b\p{Lu}\p{Ll}{0,3}|\.\p{L}|\b\p{L}|\d) \. | [!?] ) ["'\p{Pf}\p{Pe}]*
        \s+ (?=["'\p{Pi}\p{Ps}¿¡]*[\p{Lu}\p{Lo}])
    | [。！？।] [\p{Pf}\p{Pe}]* \s* (?=\S) )""",
    regex.VERBOSE,
)


def words_in(sentence: Sentence, start: int, end: int) -> range:
    """The words that have a character from `start` to `end`."""
    first = bisect_right(sentence.spans, start, key=itemgetter(1))
    stop = bisect_left(sentence.spans, end, key=itemgetter(0))
    return range(first, stop) if start < end and first < stop else range(0)


def last_word(sentence: Sentence) -> int:
    """The last one that is more than punctuation, or else -1."""
    return max((n for n, word in enumerate(sentence.words) if edges(word)[0] != word), default=-1)


def partners(links: Iterable[Link]) -> dict[int, set[int]]:
    """The source words of each target word."""
    found = defaultdict(set)
    for i, j in links:
        found[j].add(i)
    return found


def sentence_starts(segment: Sentence) -> set[int]:
    """The words that begin a sentence other than its first."""
    ends = {found.end() for found in _SENTENCE_END.finditer(segment.text)}
    return {n for n, (start, _) in enumerate(segment.spans) if start in ends}


def place_spans(
    spans: Sequence[range],
    links: Mapping[Link, float],
    room: range,
    starts: tuple[Collection[int], Collection[int]] = ((), ()),
    dearer: Collection[int] = (),
) -> list[range]:
    """Give each span of source words one of target words within `room`. No two overlap.

    A span that finds no place gets an empty one. None reaches across the words of another.

    Args:
        links: with their confidences.
        starts: the `sentence_starts` of each side. A span inside one sentence stays inside one.
        dearer: source words whose partners a span should reach far for.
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
                weight = _OURS * _share(max(ours), max(theirs, default=0))
                total += weight * (3 if any(i in dearer for i in linked if i in spans[n]) else 1)
            else:
                total += _STRANGER * max(theirs) if linked else _UNLINKED
            if total > best:
                best, placed[n] = total, range(start, j + 1)
        taken.update(placed[n])
    return placed


def _share(ours: float, theirs: float) -> float:
    """A word counts for half if it is linked as surely elsewhere, and for less if more surely."""
    return max(ours - theirs / 2, 0.01 * ours + 1e-6)


def without_article(
    source: range, span: range, links: Mapping[Link, float], target: Sentence
) -> range:
    """Leave out a short first word, if what it is linked to has a surer partner in the `span`.

    An aligner links an article that the source lacks to its noun, but people leave it untagged.
    """
    first = [i for i in source if (i, span.start) in links]
    if len(span) < 2 or len(first) != 1 or not _ARTICLE.fullmatch(target.words[span.start]):
        return span
    surest = max(links.get(Link(first[0], j), 0) for j in span[1:])
    if surest <= links[Link(first[0], span.start)] + _LEAD:
        return span
    return range(next(j for j in span[1:] if any((i, j) in links for i in source)), span.stop)


def best_cut(before: int, links: Collection[Link], cuts: Sequence[int], ratio: float) -> int:
    """Of `cuts` between target words, the one that the fewest links cross.

    Args:
        before: the number of source words to the left of the cut in the source.
        ratio: target words to each source word, which settles ties.
    """
    # Moving the cut past a target word uncrosses its links from the left, and crosses the others.
    steps = [0] * (max(cuts) + 1)
    for i, j in links:
        if j < len(steps):
            steps[j] += -1 if i < before else 1
    crossings = list(accumulate(steps, initial=0))
    return min(cuts, key=lambda cut: (crossings[cut], abs(cut - before * ratio)))


def gap_at(source: str, hole: Span, target: Sentence, cut: int) -> Span:
    """Give the spaces of `target`, at or near `cut`, where what is at `hole` in `source` belongs.

    It goes among the marks there as it was among those of the source, as in "files: (%s)."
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
    """Give the punctuation and symbols on each side of `position`, as far as the next word."""
    sides = text[max(position - _LONGEST_GAP, 0) : position][::-1], text[position:][:_LONGEST_GAP]
    left, right = (len(found[0]) if (found := _GAP.match(side)) else 0 for side in sides)
    near = range(position - left, position), range(position, position + right)
    return [n for n in near[0] if not text[n].isspace()], [
        n for n in near[1] if not text[n].isspace()
    ]
