"""Reading the attention of pairs that are too long for a network, one window at a time."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from fairseq_align.generation.extraction import Matrix


class Window(NamedTuple):
    """A slice of the source's tokens, and one of the target's."""

    columns: slice
    rows: slice


def read_in_windows(
    read: Callable[[dict[int, Window]], Iterable[Matrix]],
    lengths: Mapping[int, tuple[int, int]],
    width: int,
) -> dict[int, Matrix]:
    """Read each pair in overlapping windows. All pairs advance together, so they share batches.

    Args:
        read: takes one window for each of some pairs, and returns their attention in order.
        lengths: each pair's number of source tokens and of target tokens.
        width: the maximum number of tokens on either side of a window.

    Returns:
        For each pair, a ``(targets, sources + 1)`` matrix that is zero outside the windows.
    """
    sliders = {n: _SlidingWindow(*sides, width) for n, sides in lengths.items()}
    while windows := {n: slider.window() for n, slider in sliders.items() if not slider.is_over}:
        for n, attention in zip(windows, read(windows), strict=True):
            sliders[n].advance(windows[n], attention)
    return {n: slider.attention for n, slider in sliders.items()}


class _SlidingWindow:
    """Moves a window along one pair, and collects the attention.

    Each window starts at a source position and a target position that the previous window found to
    correspond. The windows therefore follow the alignment even where it leaves the diagonal.
    """

    def __init__(self, sources: int, targets: int, width: int) -> None:
        self.attention = np.zeros((targets, sources + 1), np.float32)
        self._sources, self._targets, self._width = sources, targets, width
        self._left = self._top = self._done = 0

    @property
    def is_over(self) -> bool:
        return self._done == self._targets

    @property
    def _slope(self) -> float:
        return (self._sources - self._left) / (self._targets - self._top)

    @property
    def _height(self) -> int:
        return max(min(self._width, int(self._width / self._slope)), 2)

    def window(self) -> Window:
        breadth = min(self._width, max(int(1.1 * self._height * self._slope), 4))
        right = min(self._left + breadth, self._sources)
        bottom = max(min(self._top + self._height, self._targets), self._done + 1)
        return Window(slice(self._left, right), slice(self._top, bottom))

    def advance(self, window: Window, attention: Matrix) -> None:
        """Keep the middle rows of the attention read in `window`, and move on by half a window."""
        top, done, step = self._top, self._done, self._height // 2
        is_last = window.rows.stop == self._targets
        until = self._targets if is_last else max(top + 3 * self._height // 4, done + 1)
        kept = attention[done - top : until - top]
        self.attention[done:until, window.columns] = kept[:, :-1]
        self.attention[done:until, -1] = kept[:, -1]
        self._left += _column_at(step, attention[:, :-1], self._slope)
        self._top, self._done = top + step, until


def _column_at(row: int, window: Matrix, slope: float) -> int:
    """Estimate the source position that corresponds to the target position `row`.

    Each nearby row gives an estimate. The result is their median, weighted by confidence.
    """
    rows = np.arange(len(window))
    estimates = window.argmax(1) - (rows - row) * slope
    weights = window.max(1) ** 2 * np.exp(-np.abs(rows - row) / max(row / 2, 1))
    order = estimates.argsort()
    running = weights[order].cumsum()
    median = estimates[order[running.searchsorted(running[-1] / 2)]]
    return int(np.clip(round(median), 0, window.shape[1] - 1))
