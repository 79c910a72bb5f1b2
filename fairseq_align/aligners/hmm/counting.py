"""What a batch of sentence pairs adds to the HMM's counts of word pairs.

A *cell* is one source word and one target word of the same sentence pair. The cells of a batch are
numbered pair by pair, and within a pair row by row.
"""

import numpy as np
from numpy.typing import NDArray

from fairseq_align.aligners.compiling import compiled
from fairseq_align.aligners.hmm.pair_table import Integers
from fairseq_align.aligners.interface import Floats

_ONE_DIRECTION = 0.1  # the weight of a link that only one direction finds


def expected_counts(posteriors: Floats) -> Floats:
    """Return ``(2, cells)`` counts. A link counts fully only if both directions find it."""
    return np.divide(
        posteriors * (posteriors[::-1] + _ONE_DIRECTION), 1 + _ONE_DIRECTION, dtype=np.float32
    )


@compiled
def keys_at(
    cells: NDArray[np.int32], source: tuple[Integers, Integers], target: tuple[Integers, Integers]
) -> Integers:
    """Return ``(cells, features)``: the keys of a `PairTable` for the sorted `cells`.

    Args:
        source, target: the `starts` and the `rows` of each side, as in `Tokens`.
    """
    (source_starts, source_rows), (target_starts, target_rows) = source, target
    keys = np.empty((len(cells), source_rows.shape[1]), np.int64)
    pair, first, end, width = -1, 0, 0, 1
    for n, cell in enumerate(cells):
        while cell >= end:
            pair += 1
            width = target_starts[pair + 1] - target_starts[pair]
            first, end = end, end + (source_starts[pair + 1] - source_starts[pair]) * width
        i = source_starts[pair] + (cell - first) // width
        j = target_starts[pair] + (cell - first) % width
        for feature in range(keys.shape[1]):
            keys[n, feature] = source_rows[i, feature] << 32 | target_rows[j, feature]
    return keys
