"""A logistic model that gives each link the probability that a person would make it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairseq_align.files.arrays import load_arrays
from fairseq_align.hmm.lattice import Floats
from fairseq_align.hmm.pair_table import Integers
from fairseq_align.hmm.spelling import ENDING, WHOLE, WordPair, find_rows, spell
from fairseq_align.links.link import Link
from fairseq_align.voting.evidence import BOTH_MARKS, FEATURES, gather

# One for each of `evidence.SYMMETRIC`, fitted as in scripts/fit_judge.py.
_USUAL_WEIGHTS = (0.87, 0.17, 0.21, -0.09, -0.85, 1.96, -0.25, -1.84, -2.64, -3.0)
# Some gold sets link punctuation and some never do, which no text can tell.
_SUREST_MARKS = 0.85

_shared_link = lru_cache(1 << 12)(Link)  # a new one is slow to make, and slower to pickle


@dataclass(frozen=True, eq=False)
class Judge:
    """Weighs the `Evidence` on links.

    Args:
        weights: ``(FEATURES,)``.
        hashes: sorted: the words, and the endings of words, that have weights of their own.
        by_word: ``(2, hashes + 1, FEATURES)``, added for a link's source word and target word.
            The last row is for all others.
    """

    weights: Floats
    hashes: NDArray[np.uint64]
    by_word: Floats

    @classmethod
    def usual(cls) -> "Judge":
        """The judge for a corpus without gold links."""
        weights = np.zeros(FEATURES, np.float32)
        weights[: len(_USUAL_WEIGHTS)] = _USUAL_WEIGHTS
        return cls(weights, np.zeros(0, np.uint64), np.zeros((2, 1, FEATURES), np.float32))

    @property
    def knows_gold(self) -> bool:
        return len(self.hashes) > 0

    def confidences(self, reading: Floats, pair: WordPair, least: float) -> dict[Link, float]:
        """Give the links whose confidence is `least` or more."""
        links, features = gather(reading, pair)
        weights = self.weights
        if self.knows_gold:
            for side, rows in enumerate(self.rows(pair, links)):
                weights = weights + self.by_word[side][rows].sum(1)
        chances = (1 + np.tanh((features * weights).sum(1, dtype=np.float64) / 2)) / 2
        if not self.knows_gold:
            chances = np.minimum(chances, np.where(features[:, BOTH_MARKS], _SUREST_MARKS, 1))
        chances = chances.round(4)  # as they are printed
        kept = chances >= least
        return dict(
            zip(map(_shared_link, *links[kept].T.tolist()), chances[kept].tolist(), strict=True)
        )

    def rows(self, pair: WordPair, links: Integers) -> Integers:
        """``(2, links, 2)``: on each side, the rows of `by_word` for the word and its ending."""
        sides = zip(map(own_hashes, pair), links.T, strict=True)
        return np.array([find_rows(self.hashes, hashes)[words] for hashes, words in sides])

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **asdict(self))

    @classmethod
    def load(cls, path: Path) -> "Judge":
        with load_arrays(path) as arrays:
            judge = cls(**arrays)
            expected = (FEATURES,), (2, len(judge.hashes) + 1, FEATURES)
            if (judge.weights.shape, judge.by_word.shape) != expected:
                raise ValueError("its weights do not fit")
        return judge


def own_hashes(words: Iterable[str]) -> NDArray[np.uint64]:
    """``(words, 2)``: those that may have weights of their own."""
    return spell(words)[:, [WHOLE, ENDING]]
