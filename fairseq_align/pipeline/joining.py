"""From the networks' readings of a pair to its links: by a vote, or by a rule on hard links."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairseq_align.errors import UsageError
from fairseq_align.generation.extraction import Matrix, Reading
from fairseq_align.hmm.spelling import WordPair
from fairseq_align.links.confidence import DEFAULT_THRESHOLD, VOTE
from fairseq_align.links.link import Link, flip
from fairseq_align.links.symmetrize import METHODS, Links
from fairseq_align.voting.vote import NETWORKS, Vote

logger = logging.getLogger(__name__)

Confidences = dict[Link, float]

_DOUBTFUL = 0.1


class View(NamedTuple):
    """One direction's reading, in source-target order."""

    reading: Reading
    reverse: bool

    def links(self) -> Links:
        return flip(self.reading.links()) if self.reverse else self.reading.links()

    def attention(self) -> Matrix:
        """``(source words, target words)``."""
        return self.reading.word_attention() if self.reverse else self.reading.word_attention().T


class Joining(NamedTuple):
    """A lone direction has no `method`."""

    directions: list[str]
    method: str | None
    threshold: float

    @classmethod
    def choose(
        cls, directions: list[str], method: str | None, threshold: float | None, usual: str
    ) -> "Joining":
        if method not in (None, VOTE, *METHODS):
            names = ", ".join([VOTE, *METHODS])
            raise UsageError(f"there is no method {method!r}. Choose from {names}")
        if threshold is not None and not 0 <= threshold <= 1:
            raise UsageError(f"the threshold must be from 0 to 1, not {threshold}")
        if len(directions) < 2:
            if method is not None:
                logger.warning(f"there is only one direction to join, so {method} changes nothing")
            return cls(directions, None, threshold or 0)
        # Only a vote can add links for a low threshold, so giving one asks for a vote.
        method = method or (usual if threshold is None else VOTE)
        if threshold is None:
            threshold = DEFAULT_THRESHOLD if method == VOTE else 0
        return cls(directions, method, threshold)


def network_readings(views: Iterable[Sequence[View]]) -> Iterator[Matrix]:
    """The networks as a `Voice`."""
    return (np.stack([view.attention() for view in both]) for both in views)


def by_vote(
    vote: Vote, views: Iterable[Sequence[View]], pairs: Sequence[WordPair], threshold: float
) -> Iterator[tuple[Confidences, Confidences]]:
    """Give each pair's links, and the doubtful ones."""
    readings = vote.readings(pairs, {NETWORKS: network_readings(views)})
    for reading, pair in zip(readings, pairs, strict=True):
        found = vote.judge.confidences(reading, pair, min(threshold, _DOUBTFUL))
        yield _parted(found, list(found), threshold)


def by_rule(
    views: Iterable[Sequence[View]], joining: Joining
) -> Iterator[tuple[Confidences, Confidences]]:
    """Likewise. A link's confidence is the directions' mean attention on it."""
    for each in views:
        links = [view.links() for view in each]
        joined = METHODS[joining.method](*links) if joining.method else links[0]
        mean = np.mean([view.attention() for view in each], axis=0).clip(max=1)
        found = {link: float(mean[link]) for link in frozenset.union(*links)}
        yield _parted(found, joined, joining.threshold)


def _parted(
    found: Confidences, chosen: Iterable[Link], threshold: float
) -> tuple[Confidences, Confidences]:
    return {link: found.pop(link) for link in chosen if found[link] >= threshold}, found
