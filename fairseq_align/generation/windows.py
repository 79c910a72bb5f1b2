"""Attention for a pair that is longer than a network can read at once."""

from collections.abc import Callable

import numpy as np

from fairseq_align.generation.extraction import Matrix


def read_in_windows(
    read: Callable[[slice, slice], Matrix], sources: int, targets: int, width: int
) -> Matrix:
    """Walk down the pair in overlapping windows, and keep the middle rows of each.

    Each window starts where the one before found the two sides to meet, so the walk follows the
    pair's diagonal even where that bends.

    Args:
        read: gives a `Reading`'s attention for a slice of the source and one of the target.
        sources, targets: the number of tokens on each side.
        width: the most tokens of either side in a window.

    Returns:
        ``(targets, sources + 1)``, zero outside the windows.
    """
    attention = np.zeros((targets, sources + 1), np.float32)
    left = top = done = 0
    while done < targets:
        slope = (sources - left) / (targets - top)
        height = max(min(width, int(width / slope)), 2)
        breadth = min(width, max(int(1.1 * height * slope), 4))
        bottom = max(min(top + height, targets), done + 1)
        right = min(left + breadth, sources)
        window = read(slice(left, right), slice(top, bottom))
        until = targets if bottom == targets else max(top + 3 * height // 4, done + 1)
        kept = window[done - top : until - top]
        attention[done:until, left:right], attention[done:until, -1] = kept[:, :-1], kept[:, -1]
        step = height // 2
        left += _column_at(step, window[:, :-1], slope)
        top, done = top + step, until
    return attention


def _column_at(row: int, window: Matrix, slope: float) -> int:
    """Estimate where the diagonal crosses `row`: a median of the rows near it, by confidence."""
    rows = np.arange(len(window))
    estimates = window.argmax(1) - (rows - row) * slope
    weights = window.max(1) ** 2 * np.exp(-np.abs(rows - row) / max(row / 2, 1))
    order = estimates.argsort()
    running = weights[order].cumsum()
    median = estimates[order[running.searchsorted(running[-1] / 2)]]
    return int(np.clip(round(median), 0, window.shape[1] - 1))
