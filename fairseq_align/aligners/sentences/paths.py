"""The best path through the grid of two documents, by dynamic programming in a band.

The cell ``(i, j)`` is the point after i source sentences and j target sentences. A step of a path
is a group of sentences, or the omission of one sentence.
"""

from typing import NamedTuple

import numpy as np

from fairseq_align.aligners.compiling import compiled
from fairseq_align.aligners.interface import Floats, Integers

_MARGIN = 4  # how many rows and columns a band reaches beyond the path that it surrounds
_SEARCHED_WHOLE = 40  # a grid with a side this short needs no band
_IMPOSSIBLE = -1e30


class Band(NamedTuple):
    """The cells to search. Row i has the columns from ``starts[i]`` up to ``stops[i]``."""

    starts: Integers
    stops: Integers

    @classmethod
    def around(cls, path: Integers, rows: int, columns: int) -> "Band":
        """Return the cells near `path`, which is ``(cells, 2)`` and may end outside the grid."""
        row = np.arange(rows + 1)
        before = (path[:, 0].searchsorted(row - _MARGIN) - 1).clip(min=0)
        after = path[:, 0].searchsorted(row + _MARGIN, "right").clip(max=len(path) - 1)
        first, last = path[before, 1] - _MARGIN, path[after, 1] + _MARGIN
        return cls(first.clip(0, columns), last.clip(0, columns) + 1)

    def cells(self) -> tuple[Integers, Integers]:
        """Return the row and the column of each cell, row by row."""
        widths = self.stops - self.starts
        rows = np.repeat(np.arange(len(widths)), widths)
        return rows, np.arange(len(rows)) - (widths.cumsum() - self.stops)[rows]


def likely_band(source: Floats, target: Floats) -> Band:
    """Return the band in which two documents correspond, from their ``(sentences, dim)`` vectors.

    As in Vecalign (Thompson and Koehn, 2019), the search first aligns documents of half the length,
    whose vectors are sums of two. So its time is linear, however far the path is from the diagonal.
    """
    rows, columns = len(source), len(target)
    if min(rows, columns) <= _SEARCHED_WHOLE:
        return Band(np.zeros(rows + 1, np.int64), np.full(rows + 1, columns + 1))
    halves = (np.add.reduceat(side, np.arange(0, len(side), 2)) for side in (source, target))
    return Band.around(2 * _one_to_one_path(*halves), rows, columns)


def _one_to_one_path(source: Floats, target: Floats) -> Integers:
    band = likely_band(source, target)
    source, target = (v / (np.linalg.norm(v, axis=1)[:, None] + 1e-9) for v in (source, target))
    cosines = np.concatenate(
        [
            target[np.arange(start, stop) - 1] @ source[row - 1]
            for row, (start, stop) in enumerate(zip(*band, strict=True))
        ]
    )
    # The square makes one true match worth more than several chance matches. The cost of a gap
    # keeps the path straight where the vectors say nothing.
    return best_path(band, cosines.clip(min=0)[:, None, None] ** 2, 0.05, 0.001)


def best_path(band: Band, scores: Floats, gap_cost: float, omission_cost: float) -> Integers:
    """Return the ``(cells, 2)`` of the path with the highest sum, from corner to corner.

    Args:
        scores: ``(cells of the band, K, K)``. Index ``[cell, a - 1, b - 1]`` is for the group of a
            source sentences and b target sentences that ends at the cell.
        gap_cost: is paid once for each run of omitted sentences.
        omission_cost: is paid for each omitted sentence.
    """
    offsets = (band.stops - band.starts).cumsum() - band.stops
    previous = _best_steps(*band, offsets, scores.astype(np.float32), gap_cost, omission_cost)
    states = [2 * len(scores) - 2]
    while states[-1]:
        states.append(previous[states[-1]])
    return np.stack(band.cells(), 1)[np.unique(np.array(states) // 2)]


@compiled
def _best_steps(
    starts: Integers,
    stops: Integers,
    offsets: Integers,
    scores: Floats,
    gap_cost: float,
    omission_cost: float,
) -> Integers:
    """Return the best predecessor of each state. State ``2 * cell + 1`` is inside a gap."""
    totals = np.full(2 * len(scores), _IMPOSSIBLE)
    previous = np.zeros(len(totals), np.int64)
    totals[0] = 0
    for i in range(len(starts)):
        for j in range(starts[i], stops[i]):
            cell = offsets[i] + j
            here, gap = 2 * cell, 2 * cell + 1
            for a in range(min(scores.shape[1], i) + 1):
                for b in range(scores.shape[2] + 1):
                    if not starts[i - a] <= j - b < stops[i - a]:
                        continue
                    origin = 2 * (offsets[i - a] + j - b)
                    if a and b and totals[origin] + scores[cell, a - 1, b - 1] > totals[here]:
                        totals[here] = totals[origin] + scores[cell, a - 1, b - 1]
                        previous[here] = origin
                    elif a + b == 1:
                        if totals[origin + 1] > totals[origin] - gap_cost:
                            origin, total = origin + 1, totals[origin + 1] - omission_cost
                        else:
                            total = totals[origin] - gap_cost - omission_cost
                        if total > totals[gap]:
                            totals[gap], previous[gap] = total, origin
            if totals[gap] > totals[here]:
                totals[here], previous[here] = totals[gap], gap
    return previous
