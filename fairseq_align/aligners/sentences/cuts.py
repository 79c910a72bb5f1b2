"""Cutting a pair between words, for text whose sentences are long or have no marked ends.

As in Xu, Zens and Ney (2005), a pair is cut in two where that separates the fewest words from their
translations, and then each half is cut again. All costs are in nats.
"""

from collections.abc import Sequence

import numpy as np

from fairseq_align.aligners.interface import Floats
from fairseq_align.text.punctuation import is_punctuation

SHORT, _ALWAYS_CUT = 24, 64  # tokens; between the two, a pair is cut if that costs little
_COST_OF_A_TOKEN = 1.0  # of each token beyond `SHORT`, if the pair stays whole
_PUNCTUATION_BONUS, _SKEW_WEIGHT = 3.0, 2.0


def find_cuts(odds: Sequence[Floats], words: Sequence[Sequence[str]]) -> list[tuple[int, int]]:
    """Return the cuts in order, each as the number of source words and target words before it.

    Args:
        odds: ``(source, target)`` and ``(target, source)``, as `DocumentPair.odds` returns them.
    """
    rows, columns = odds[0].shape
    if max(rows, columns) <= SHORT or not (rows and columns):
        return []
    costs = _losses(odds[0]) + _losses(odds[1]).T
    costs -= _bonuses(words[0])[:, None] + _bonuses(words[1])
    above, before = (np.linspace(0, 1, size + 1, dtype=np.float32) for size in (rows, columns))
    costs += _SKEW_WEIGHT * np.log1p((above[:, None] - before) ** 2 * (rows + columns))
    share = (above[:, None] * rows + before * columns) / (rows + columns)
    costs[abs(share - 0.5) > 0.3] = np.inf
    i, j = divmod(int(costs.argmin()), columns + 1)
    size = max(rows, columns)
    if size <= _ALWAYS_CUT and costs[i, j] > _COST_OF_A_TOKEN * (size - SHORT):
        return []
    first, second = (
        find_cuts((odds[0][a, b], odds[1][b, a]), (words[0][a], words[1][b]))
        for a, b in ((slice(i), slice(j)), (slice(i, None), slice(j, None)))
    )
    return [*first, (i, j), *((i + row, j + column) for row, column in second)]


def follows_mark(words: Sequence[str], cut: int) -> bool:
    """Return whether there is punctuation just before `cut`."""
    return cut > 0 and any(map(is_punctuation, words[cut - 1][-1:]))


def _losses(odds: Floats) -> Floats:
    """Return ``(rows + 1, columns + 1)``: how much worse a cut makes the rows' best partners."""
    values = np.log1p(odds)
    values -= values.max(1, keepdims=True)
    alone = values.min(1, keepdims=True)
    left = np.maximum.accumulate(np.hstack([alone, values]), 1)
    right = np.maximum.accumulate(np.hstack([alone, values[:, ::-1]]), 1)[:, ::-1]
    return -np.pad((left - right).cumsum(0), ((1, 0), (0, 0))) - right.sum(0)


def _bonuses(words: Sequence[str]) -> Floats:
    """Return ``(words + 1,)``, which is positive after punctuation."""
    has_bonus = [follows_mark(words, cut) for cut in range(len(words) + 1)]
    return np.array(has_bonus, np.float32) * _PUNCTUATION_BONUS
