"""What an aligner takes, and the three kinds of result that it may return for a sentence pair."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from fairseq_align.links.link import Link, Links, flip
from fairseq_align.text.words import Pair

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Document = Sequence[Sequence[str]]  # the words of each sentence; no sentence is empty
_EVEN_CHANCE = 0.5


class Posteriors:
    """The probability of each link of one pair, in each direction.

    Args:
        matrices: ``(2, source words, target words)``. The first is the forward direction, where
            the probabilities of each target word sum to 1 at most. In the second, those of each
            source word do. What is missing from 1 is the probability of having no link.
    """

    def __init__(self, matrices: Floats) -> None:
        self._matrices = matrices

    @property
    def matrices(self) -> Floats:
        """``(2, source words, target words)``."""
        return self._matrices

    def links(self, direction: str) -> Links:
        """Return one direction's links, in source-target order."""
        return _likeliest_links(self.matrices[int(direction == "reverse")], direction)

    def confidences(self, found: Mapping[str, Links]) -> dict[Link, float]:
        """Return a confidence for each link that one of the directions has `found`."""
        if len(found) == 2:
            return _share_of_directions(found)
        ((direction, links),) = found.items()
        matrix = self.matrices[int(direction == "reverse")]
        return {link: min(float(matrix[link]), 1) for link in links}


class LinkProbabilities(NamedTuple):
    """A classifier's probability for each link: ``(source words, target words)``.

    Attributes:
        translations: the probability that each link is a translation and not an attachment, if the
            classifier can tell.
    """

    matrix: Floats
    translations: Floats | None = None

    def attachments(self, links: Links) -> Links:
        """Return those of `links` that are more likely attachments than translations."""
        if self.translations is None:
            return frozenset()
        return frozenset(link for link in links if self.translations[link] < _EVEN_CHANCE)

    def without_attachments(self) -> "LinkProbabilities":
        """Return the probability that each link is right and is also a translation."""
        assert self.translations is not None
        is_translation = self.translations >= _EVEN_CHANCE
        return LinkProbabilities(self.matrix * self.translations * is_translation)

    def links(self, direction: str) -> Links:
        """Return the best link of each target word (forward) or of each source word (reverse)."""
        return _likeliest_links(self.matrix, direction)

    def confidences(self, found: Mapping[str, Links]) -> dict[Link, float]:
        """Return for each link the share of the directions that `found` it."""
        return _share_of_directions(found)


class DirectedLinks(NamedTuple):
    """The result of an external aligner, which has no probabilities. Both are source-target."""

    forward: Links
    reverse: Links

    def links(self, direction: str) -> Links:
        """Return the links that the external aligner found in this direction."""
        return self.reverse if direction == "reverse" else self.forward

    def confidences(self, found: Mapping[str, Links]) -> dict[Link, float]:
        """Return for each link the share of the directions that `found` it."""
        return _share_of_directions(found)


Estimate = Posteriors | LinkProbabilities | DirectedLinks


class Aligner(Protocol):
    """A component of an `Ensemble`."""

    def posteriors(self, pairs: Sequence[Pair]) -> Iterable[Posteriors]:
        """Return the posteriors of each pair, in order. No side of a pair is empty."""


class Comparison(Protocol):
    """What one component can tell about two documents, for aligning their sentences."""

    def affinities(self, sources: Integers, targets: Integers) -> Floats:
        """Return ``(sources, targets)``: positive numbers that are high for translations.

        The arguments are indices of words, counted from the start of each document.
        """

    @property
    def chance_affinity(self) -> float:
        """About the mean affinity of words that are unrelated."""

    def sentence_vectors(self, side: int) -> Floats:
        """Return ``(sentences, dim)`` for one document. Translations have similar vectors."""


def _likeliest_links(matrix: Floats, direction: str) -> Links:
    """Link each word to its likeliest partner, unless having no partner is likelier."""
    if not matrix.size:
        return frozenset()
    rows = matrix if direction == "reverse" else matrix.T
    (linked,) = np.nonzero(rows.max(1) > 1 - rows.sum(1))
    links = frozenset(map(Link, linked.tolist(), rows.argmax(1)[linked].tolist()))
    return links if direction == "reverse" else flip(links)


def _share_of_directions(found: Mapping[str, Links]) -> dict[Link, float]:
    every = frozenset.union(*found.values())
    return {link: sum(link in links for links in found.values()) / len(found) for link in every}
