"""The features of each link of a pair, for a `LinkClassifier`."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_align.aligners.compiling import compiled, inlined
from fairseq_align.aligners.hmm.pair_table import Integers
from fairseq_align.aligners.hmm.spelling import WordPair
from fairseq_align.aligners.interface import Floats
from fairseq_align.text.punctuation import is_punctuation

# These features stay the same when source and target change places.
SYMMETRIC = (
    "bias",
    "log of the higher posterior of the two directions",
    "log of the lower posterior",
    "log of one minus the higher posterior",
    "log of one minus the lower posterior",
    "highest posterior of a neighbouring link that shares a word",
    "sum of the posteriors of the two neighbours on the diagonal",
    "sum of the posteriors of a word's other links, for the word with the lower sum",
    "how far the best link of either word is ahead of this one",
    "whether it links punctuation to a word",
)
# The other features tell annotation styles apart. They are used only after learning from gold.
_STYLE_FEATURES = 14
FEATURES = len(SYMMETRIC) + _STYLE_FEATURES
BOTH_MARKS = len(SYMMETRIC)

_LEAST_CHANCE, _LEAST_NEIGHBOUR = 0.01, 0.3
_FLOOR = 0.01  # added before taking a logarithm


class Candidates(NamedTuple):
    """The links that may be right, ``(links, 2)``, and their features, ``(links, FEATURES)``."""

    links: Integers
    features: Floats


def candidates(posteriors: Floats, pair: WordPair) -> Candidates:
    """Return the links to classify, from `posteriors` of ``(2, source words, target words)``."""
    return Candidates(*find_candidates(*as_arrays(posteriors, pair)))


def as_arrays(posteriors: Floats, pair: WordPair) -> tuple[Floats, bytes, bytes]:
    """Return the arguments of `find_candidates`."""
    source, target = (
        bytes([not word.isalpha() and is_mark(word) for word in side]) for side in pair
    )
    return np.ascontiguousarray(posteriors, np.float32), source, target


@lru_cache(1 << 16)
def is_mark(word: str) -> bool:
    """Return whether a word is only punctuation."""
    return all(map(is_punctuation, word))


@compiled
def find_candidates(
    posteriors: Floats, source_marks: bytes, target_marks: bytes
) -> tuple[Integers, Floats]:
    """Do the work of `candidates`. The marks say which words are punctuation."""
    _, sources, targets = posteriors.shape
    mean = np.zeros((sources + 4, targets + 4))  # with a margin of two
    sums, bests = np.zeros((2, max(sources, targets))), np.zeros((2, max(sources, targets)))
    for i in range(sources):
        for j in range(targets):
            mean[i + 2, j + 2] = chance = (posteriors[0, i, j] + posteriors[1, i, j]) / 2
            sums[0, i], sums[1, j] = sums[0, i] + chance, sums[1, j] + chance
            bests[0, i], bests[1, j] = max(bests[0, i], chance), max(bests[1, j], chance)

    links, count = np.empty((sources * targets + 1, 2), np.int32), 0
    for i in range(sources):
        for j in range(targets):  # writing every link is faster than an unpredictable test
            links[count, 0], links[count, 1] = i, j
            is_likely = mean[i + 2, j + 2] > _LEAST_CHANCE
            count += is_likely | (_beside(mean, i + 2, j + 2) > _LEAST_NEIGHBOUR)

    features = np.empty((count, FEATURES), np.float32)
    for n in range(count):
        i, j = links[n, 0], links[n, 1]
        x, y = i + 2, j + 2
        forward, reverse = min(posteriors[0, i, j], 1.0), min(posteriors[1, i, j], 1.0)
        high, low, chance = max(forward, reverse), min(forward, reverse), mean[x, y]
        of_source, of_target = min(sums[0, i] - chance, 2), min(sums[1, j] - chance, 2)
        row = (
            1.0,
            np.log(high + _FLOOR),
            np.log(low + _FLOOR),
            np.log(1 - high + _FLOOR),
            np.log(1 - low + _FLOOR),
            _beside(mean, x, y),
            mean[x - 1, y - 1] + mean[x + 1, y + 1],
            min(of_source, of_target),
            max(bests[0, i], bests[1, j]) - chance,
            1.0 * (source_marks[i] != target_marks[j]),
            1.0 * (source_marks[i] and target_marks[j]),
            forward,
            reverse,
            of_source,
            of_target,
            mean[x - 1, y + 1] + mean[x + 1, y - 1],
            *(mean[x - 2, y], mean[x - 1, y], mean[x + 1, y], mean[x + 2, y]),
            *(mean[x, y - 2], mean[x, y - 1], mean[x, y + 1], mean[x, y + 2]),
        )
        for column in range(FEATURES):
            features[n, column] = row[column]
    return links[:count].astype(np.int64), features


@inlined
def _beside(mean: NDArray[np.float64], x: int, y: int) -> float:
    return max(mean[x - 1, y], mean[x + 1, y], mean[x, y - 1], mean[x, y + 1])
