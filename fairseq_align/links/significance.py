"""Confidence intervals and significance tests for the AER, by resampling sentence pairs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_align.links.score import Score

Counts = NDArray[np.float64]  # (..., 2): the numerator and the denominator of 1 - AER

_TAILS = (2.5, 97.5)
_CELLS_AT_ONCE = 1 << 20


class Comparison(NamedTuple):
    """`difference` is the first system's AER minus the second's, with its 95% `interval`."""

    difference: float
    interval: tuple[float, float]
    p: float


def interval(sentences: Sequence[Score], resamples: int, seed: int) -> tuple[float, float]:
    """Return the 95% percentile bootstrap interval of the AER."""
    counts = _counts(sentences)
    return _tails([_aer(draws @ counts) for draws in _bootstrap(len(counts), resamples, seed)])


def compare(
    first: Sequence[Score], second: Sequence[Score], resamples: int, seed: int
) -> Comparison:
    """Compare two systems, given their scores on each sentence pair.

    The interval comes from a paired bootstrap, and the two-sided p from approximate randomisation.
    """
    a, b = _counts(first), _counts(second)
    observed = float(_aer(a.sum(0)) - _aer(b.sum(0)))
    gaps = [_aer(draws @ a) - _aer(draws @ b) for draws in _bootstrap(len(a), resamples, seed)]

    random, as_large = np.random.default_rng(seed), 0
    for size in _chunks(len(a), resamples):
        moved = random.integers(0, 2, (size, len(a))) @ (b - a)  # swap the systems on some pairs
        by_chance = _aer(a.sum(0) + moved) - _aer(b.sum(0) - moved)
        as_large += int((abs(by_chance) >= abs(observed) - 1e-9).sum())
    return Comparison(observed, _tails(gaps), (as_large + 1) / (resamples + 1))


def _counts(sentences: Sequence[Score]) -> Counts:
    return np.array([(s.sure_found + s.right, s.links + s.sure) for s in sentences], np.float64)


def _aer(sums: Counts) -> Counts:
    return 100 - 100 * sums[..., 0] / sums[..., 1].clip(min=1)


def _bootstrap(sentences: int, resamples: int, seed: int) -> Iterator[NDArray[np.int64]]:
    """Yield how often each sentence is drawn, in chunks of ``(resamples, sentences)``."""
    random = np.random.default_rng(seed)
    for size in _chunks(sentences, resamples):
        yield random.multinomial(sentences, np.full(sentences, 1 / sentences), size)


def _chunks(sentences: int, resamples: int) -> Iterator[int]:
    most = max(_CELLS_AT_ONCE // sentences, 1)
    return (min(most, resamples - start) for start in range(0, resamples, most))


def _tails(chunks: list[Counts]) -> tuple[float, float]:
    low, high = np.percentile(np.concatenate(chunks), _TAILS)
    return float(low), float(high)
