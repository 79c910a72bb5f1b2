"""Sharing an encoder's work among the cores, in batches of sentences of similar length."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import torch

from fairseq_align.runtime.memory import release_memory
from fairseq_align.runtime.streaming import by_length, runs

T = TypeVar("T")
R = TypeVar("R")

_WORDS_TO_SORT = 10_000
_MOST_WORKERS = 8  # more would take memory, and wait for Python's global lock


def in_batches(
    work: Callable[[list[T]], list[R]],
    items: Iterable[T],
    lengths: Sequence[int],
    batch_words: int,
    device: torch.device,
) -> Iterator[R]:
    """Yield a result for each item, in order. `work` gets batches of items, without gradients."""
    items, work = iter(items), torch.no_grad()(work)
    for run in runs(lengths, _WORDS_TO_SORT):
        some = list(islice(items, run.stop - run.start))
        order = list(by_length(lengths[run], batch_words))
        batches = [[some[n] for n in batch] for batch in order]
        results = _in_threads(work, batches) if device.type == "cpu" else map(work, batches)
        found = dict(zip(chain(*order), chain(*results), strict=True))
        if len(batches) > 1:  # after only a few items, there is little to release
            release_memory()
        yield from (found[n] for n in range(len(some)))


def _in_threads(work: Callable[[T], R], batches: list[T]) -> list[R]:
    """Divide torch's threads among the batches, which is faster than among each operation."""
    threads = torch.get_num_threads()
    workers = min(threads // math.ceil(threads / _MOST_WORKERS), len(batches) // 2)
    if workers < 2 or not torch.backends.openmp.is_available():
        return list(map(work, batches))
    try:
        with ThreadPoolExecutor(workers, "encoder", _use_threads, (threads // workers,)) as pool:
            return list(pool.map(work, batches))
    finally:
        torch.set_num_threads(threads)  # torch gives a new thread the number that was set last


def _use_threads(count: int) -> None:
    """With OpenMP, each thread has its own number. torch resets it when a thread first reads it."""
    torch.get_num_threads()
    torch.set_num_threads(count)
