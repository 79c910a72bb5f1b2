"""Finding where a span of the source belongs in its translation."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from math import exp, inf
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import regex

from fairseq_align.apps.span_edges import Edges
from fairseq_align.links.confidence import DEFAULT_THRESHOLD
from fairseq_align.links.link import Link
from fairseq_align.text.punctuation import edges
from fairseq_align.text.words import Sentence, Span

# The scores of a target word, which docs/spans.md describes. They began as the weights of a
# log-linear model of answers, slots, entities and tags, and were then rounded and adjusted.
_ANY_WORD, _CONFIDENCE, _RANK, _SHARE, _ELSEWHERE = -0.4, 2.0, 1.0, 1.5, -1.8
_EDGE_CONFIDENCE, _FUNCTION_WORD_AT_EDGE = 2.5, -4.5
_SOMEWHERE_ELSE = 3.0  # the score of all the places that no link points to, for the confidence
_REACH = 8  # a span may have this many words before its first linked word, and after its last
_PRIORITY_FACTOR = 3
_GAP = regex.compile(r"[^\p{L}\p{N}\p{M}]*")
_LONGEST_GAP = 40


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


class Placed(NamedTuple):
    """The target words of a span, and the probability that exactly those are right."""

    words: range = range(0)
    confidence: float = 0


class _WordScores(NamedTuple):
    """What a target word adds to the score of a run that holds it, starts at it, or ends at it."""

    inside: float
    first: float
    last: float
    is_linked: bool


class SpanPlacer:
    """Finds the run of target words that has the highest score for a span of source words.

    Tags, labels and character spans are all placed by this class.

    Args:
        links: the links with their confidences, which may include doubtful links.
    """

    def __init__(self, links: Mapping[Link, float]) -> None:
        self._targets: dict[int, dict[int, float]] = defaultdict(dict)
        self._sources: dict[int, dict[int, float]] = defaultdict(dict)
        for (i, j), confidence in links.items():
            self._targets[i][j] = self._sources[j][i] = max(confidence, 1e-6)

    def place(
        self,
        span: range,
        room: range,
        edges: Edges | None = None,
        is_blocked: Callable[[int], bool] = lambda word: False,
        priority: Collection[int] = (),
    ) -> Placed:
        """Return the best run that has a word linked to `span`, or an empty one if none has.

        Args:
            room: the target words that may be used, except for those that `is_blocked` rules out.
            edges: what the text says about where this span can start and end.
            priority: source words whose linked words count more, so a span stretches for them.
        """
        reached = [j for i in span for j in self._targets[i] if j in room]
        if not reached:
            return Placed()
        window = range(
            max(min(reached) - _REACH, room.start), min(max(reached) + _REACH + 1, room.stop)
        )
        # The best (score, first word) of the runs up to here, and of those that have a link.
        run = linked_run = (-inf, 0)
        best, words = -inf, range(0)
        # The same for the log of the sum over all runs, which turns a score into a probability.
        open_runs, all_runs = -inf, _SOMEWHERE_ELSE
        for j in window:
            blocked = is_blocked(j)
            if blocked or (edges and edges.breaks_before(j)):
                run, linked_run, open_runs = (-inf, 0), (-inf, 0), -inf
            if blocked:
                continue
            scores = self._scores(span, j, edges, priority)
            run = max(run, (scores.first, j))
            if scores.is_linked:
                linked_run = run
            run, linked_run = ((score + scores.inside, first) for score, first in (run, linked_run))
            if linked_run[0] + scores.last > best:
                best, words = linked_run[0] + scores.last, range(linked_run[1], j + 1)
            open_runs = np.logaddexp(open_runs, scores.first) + scores.inside
            all_runs = np.logaddexp(all_runs, open_runs + scores.last)
        return Placed(words, exp(best - all_runs))

    def belongs_elsewhere(self, word: int, span: range, held: Collection[int]) -> bool:
        """Return whether a target word belongs to source words in `held` other than `span`."""
        links = self._sources[word].items()
        ours = max((c for i, c in links if i in span), default=0)
        theirs = max((c for i, c in links if i in held and i not in span), default=0)
        return ours < min(theirs, DEFAULT_THRESHOLD)

    def _scores(
        self, span: range, word: int, edges: Edges | None, priority: Collection[int]
    ) -> _WordScores:
        ours = {i: c for i, c in self._sources[word].items() if i in span}
        theirs = [c for i, c in self._sources[word].items() if i not in span]
        inside, at_edge = _ANY_WORD + _ELSEWHERE * max(theirs, default=0), 0.0
        if ours:
            confidence = max(ours.values())
            # How each link compares with the best link of its source word, and with all of them.
            rank = max(c / max(self._targets[i].values()) for i, c in ours.items())
            share = sum(c / sum(self._targets[i].values()) for i, c in ours.items())
            gain = _CONFIDENCE * confidence + _RANK * rank + _SHARE * share
            inside += gain * (_PRIORITY_FACTOR if any(i in priority for i in ours) else 1)
            at_edge = _EDGE_CONFIDENCE * confidence
            # An aligner links an article that the source lacks to its noun. People leave it out.
            if edges and edges.is_function_word(word, rank):
                at_edge += _FUNCTION_WORD_AT_EDGE
        if edges is None:
            return _WordScores(inside, at_edge, at_edge, bool(ours))
        first, last = (at_edge + edges.score(word, side) for side in (0, 1))
        return _WordScores(inside, first, last, bool(ours) and max(first, last) > -inf)


def place_spans(
    spans: Sequence[range],
    links: Mapping[Link, float],
    room: range,
    edges: Sequence[Edges] = (),
    priority: Collection[int] = (),
) -> list[range]:
    """Return a run of target words for each span of source words, so that no two runs overlap.

    A run never includes a word that belongs to another of the `spans`. The other arguments are
    those of `SpanPlacer`, with `edges` for each span.
    """
    placer, held = SpanPlacer(links), {i for span in spans for i in span}
    placed = [range(0)] * len(spans)
    taken: set[int] = set()

    def is_blocked(span: range, word: int) -> bool:
        return word in taken or placer.belongs_elsewhere(word, span, held)

    for n in sorted(range(len(spans)), key=lambda n: len(spans[n])):
        own_edges = edges[n] if edges else None
        placed[n], _ = placer.place(
            spans[n], room, own_edges, partial(is_blocked, spans[n]), priority
        )
        taken.update(placed[n])
    return placed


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
