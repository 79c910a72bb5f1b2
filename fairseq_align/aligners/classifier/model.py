"""A logistic model that gives each link the probability that a person would make it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairseq_align.aligners.classifier.features import (
    BOTH_MARKS,
    FEATURES,
    as_arrays,
    candidates,
    find_candidates,
)
from fairseq_align.aligners.compiling import compiled
from fairseq_align.aligners.hmm.pair_table import Integers
from fairseq_align.aligners.hmm.spelling import FORM, SUFFIX, WordPair, find_rows, spell
from fairseq_align.aligners.interface import Floats
from fairseq_align.files.arrays import load_arrays
from fairseq_align.links.link import Link

# The highest confidence of a link between two punctuation marks. Some annotators link them and some
# never do, and the text does not show which the user wants.
SUREST_MARKS = 0.85


@dataclass(frozen=True, eq=False)
class LinkClassifier:
    """Logistic regression on the features of links.

    Args:
        weights: ``(FEATURES,)``.
        hashes: sorted: the words, and the suffixes of words, that have weights of their own.
        by_word: ``(2, hashes + 1, FEATURES)``, added for a link's source word and target word.
            The last row is for all other words.
    """

    weights: Floats
    hashes: NDArray[np.uint64]
    by_word: Floats

    @classmethod
    def of(cls, symmetric: Sequence[float]) -> "LinkClassifier":
        """Return a classifier that has one weight for each `SYMMETRIC` feature, and no others."""
        weights = np.zeros(FEATURES, np.float32)
        weights[: len(symmetric)] = symmetric
        return cls(weights, np.zeros(0, np.uint64), np.zeros((2, 1, FEATURES), np.float32))

    @property
    def knows_gold(self) -> bool:
        """Whether it was fitted to a user's gold links, and so has weights for single words."""
        return len(self.hashes) > 0

    def confidences(self, posteriors: Floats, pair: WordPair, least: float) -> dict[Link, float]:
        """Return the links whose confidence is `least` or more."""
        if not self.knows_gold:
            return _as_dict(*_usual_links(*as_arrays(posteriors, pair), self.weights[None], least))
        return rated_links(*self.chances(posteriors, pair), least)

    def chances(self, posteriors: Floats, pair: WordPair) -> tuple[Integers, NDArray[np.float64]]:
        """Return the links that may be right, ``(links, 2)``, and the probability of each."""
        (links, features), weights = candidates(posteriors, pair), self.weights[None]
        if not self.knows_gold:
            return links, _chances(features, weights, SUREST_MARKS)
        for side, rows in enumerate(self.rows(pair, links)):
            weights = weights + self.by_word[side][rows].sum(1)
        return links, _chances(features, weights, 1.0)

    def rows(self, pair: WordPair, links: Integers) -> Integers:
        """Return ``(2, links, 2)``: the rows of `by_word` for each side's word and its suffix."""
        sides = zip(map(own_hashes, pair), links.T, strict=True)
        return np.array([find_rows(self.hashes, hashes)[words] for hashes, words in sides])

    def save(self, path: Path) -> None:
        """Write the classifier as a numpy archive."""
        np.savez_compressed(path, **asdict(self))

    @classmethod
    def load(cls, path: Path) -> "LinkClassifier":
        """Read what `save` wrote, or refuse a damaged file."""
        with load_arrays(path) as arrays:
            classifier = cls(**arrays)
            expected = (FEATURES,), (2, len(classifier.hashes) + 1, FEATURES)
            if (classifier.weights.shape, classifier.by_word.shape) != expected:
                raise ValueError("its weights do not fit")
        return classifier


def rated_links(links: Integers, chances: NDArray[np.float64], least: float) -> dict[Link, float]:
    """Return the `links`, ``(links, 2)``, whose rounded probability is `least` or more."""
    return _as_dict(*_kept(links, chances, least))


def _as_dict(numbers: list[int], ten_thousandths: list[float]) -> dict[Link, float]:
    return {_link(n): chance / 1e4 for n, chance in zip(numbers, ten_thousandths, strict=True)}


@lru_cache(1 << 12)  # a new Link is slow to make, and slower to pickle
def _link(number: int) -> Link:
    return Link(*divmod(number, 1 << 32))


@compiled
def _usual_links(
    posteriors: Floats, source_marks: bytes, target_marks: bytes, weights: Floats, least: float
) -> tuple[list[int], list[float]]:
    """Find, rate and filter the links in one call, since each call into compiled code is slow."""
    links, features = find_candidates(posteriors, source_marks, target_marks)
    return _kept(links, _chances(features, weights, SUREST_MARKS), least)


@compiled
def _chances(features: Floats, weights: Floats, surest_marks: float) -> NDArray[np.float64]:
    """Return each link's probability. `weights` has a row for each link, or one row for all."""
    chances = np.empty(len(features))
    for n in range(len(features)):
        score, row = 0.0, min(n, len(weights) - 1)
        for k in range(FEATURES):
            score += features[n, k] * weights[row, k]
        chances[n] = min(
            1 / (1 + np.exp(min(-score, 50.0))), surest_marks if features[n, BOTH_MARKS] else 1
        )
    return chances


@compiled
def _kept(
    links: Integers, chances: NDArray[np.float64], least: float
) -> tuple[list[int], list[float]]:
    """Return each kept link as one number, and its probability times 10,000.

    The caller divides, because compiled division is not exact.
    """
    rounded = np.rint(chances * 1e4)
    rows = [n for n in range(len(links)) if rounded[n] >= least * 1e4 - 1e-6]
    return [links[n, 0] << 32 | links[n, 1] for n in rows], [rounded[n] for n in rows]


def own_hashes(words: Iterable[str]) -> NDArray[np.uint64]:
    """Return ``(words, 2)``: the hashes of each word and its suffix, which may have own weights."""
    return spell(words)[:, [FORM, SUFFIX]]
