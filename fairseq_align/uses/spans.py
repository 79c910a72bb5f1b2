"""Where, in a translation, a stretch of the source belongs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

from fairseq_align.links.link import Link
from fairseq_align.text.words import Sentence

# What a target word adds to a span, by where its links go. Two strangers can be bridged, not three.
_OURS, _SHARED, _STRANGER, _UNLINKED = 1.0, 0.5, -0.4, -0.02


def words_in(sentence: Sentence, start: int, end: int) -> range:
    """The words that have a character from `start` to `end`."""
    inside = [n for n, (a, b) in enumerate(sentence.spans) if max(a, start) < min(b, end)]
    return range(inside[0], inside[-1] + 1) if inside else range(0)


def partners(links: Iterable[Link]) -> dict[int, set[int]]:
    """The source words of each target word."""
    found = defaultdict(set)
    for i, j in links:
        found[j].add(i)
    return found


def place_spans(
    spans: Sequence[range], links: Collection[Link], room: range, dearer: Collection[int] = ()
) -> list[range]:
    """Give each span of source words one of target words within `room`. No two overlap.

    A span that finds no place gets an empty one. None reaches across the words of another.

    Args:
        dearer: source words whose partners a span should reach far for.
    """
    sources = partners(links)
    claimed = {i for span in spans for i in span}
    placed = [range(0)] * len(spans)
    taken: set[int] = set()
    for n in sorted(range(len(spans)), key=lambda n: len(spans[n])):
        best, total, start = 0.0, 0.0, room.start
        for j in room:
            linked = sources.get(j, set())
            ours = [i for i in linked if i in spans[n]]
            if j in taken or (not ours and linked & claimed):
                total = 0
                continue
            if total <= 0:
                total, start = 0, j
            if ours:
                weight = _OURS if len(ours) == len(linked) else _SHARED
                total += weight * (3 if any(i in dearer for i in ours) else 1)
            else:
                total += _STRANGER if linked else _UNLINKED
            if total > best:
                best, placed[n] = total, range(start, j + 1)
        taken.update(placed[n])
    return placed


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
