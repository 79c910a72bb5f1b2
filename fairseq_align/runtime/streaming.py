"""Process a stream in batches, keeping little of it in memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import cache
from itertools import islice
from queue import Empty, Queue
from threading import Thread
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

BATCH_LINES = 1000
_MAX_WAIT_SECONDS = 0.02


def line_batches(items: Iterable[T], live: bool = False) -> Iterator[list[T]]:
    """Group `items` into batches. If `live`, a batch also ends when the input pauses."""
    if live:
        return _ready_batches(items)
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, BATCH_LINES)), [])


def runs(costs: Sequence[int], budget: int) -> Iterator[slice]:
    """Yield consecutive slices of `costs`. A slice ends as soon as its sum reaches `budget`."""
    start = spent = 0
    for end, cost in enumerate(costs, 1):
        spent += cost
        if spent >= budget or end == len(costs):
            yield slice(start, end)
            start, spent = end, 0


def by_length(sizes: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Yield batches of indices, longest first, with at most `budget` tokens, padding included."""
    order = sorted(range(len(sizes)), key=lambda i: -sizes[i])
    start = 0
    while start < len(order):
        end = start + max(budget // (sizes[order[start]] + 1), 1)
        yield order[start:end]
        start = end


def by_lengths(sizes: Sequence[tuple[int, int]], budget: int) -> Iterator[list[int]]:
    """Yield batches of pairs' indices. A batch over `budget` is split by its more padded side.

    The size of nearly every batch is a power of two, so that matrix products have few shapes.
    """
    groups = [list(range(len(sizes)))] if sizes else []
    while groups:
        group = groups.pop()
        sides = [[sizes[n][side] for n in group] for side in (0, 1)]
        if len(group) == 1 or len(group) * (max(map(max, sides)) + 1) <= budget:
            yield group
            continue
        uneven = max(sides, key=lambda side: len(side) * max(side) - sum(side))
        order = [n for _, n in sorted(zip(uneven, group, strict=True))]
        cut = 2 ** ((len(order) - 1).bit_length() - 1)
        groups += order[:cut], order[cut:]


def cores() -> int:
    """Return the number of cores that this process may use. ``OMP_NUM_THREADS`` can lower it."""
    allowed, asked = _allowed_cores(), os.environ.get("OMP_NUM_THREADS", "")
    return min(int(asked) or allowed, allowed) if asked.isdecimal() else allowed


@cache
def _allowed_cores() -> int:
    from loky import cpu_count  # slow to import, but it knows a container's quota

    return cpu_count()


def in_threads(work: Callable[[T], R], items: Iterable[T], most: int) -> Iterator[R]:
    """Yield ``work(item)`` for each item in order, using a thread for each core, up to `most`."""
    threads = min(cores(), most)
    with ThreadPoolExecutor(threads) as pool:
        yield from in_pool(pool, work, items, threads)


def in_pool(
    pool: Executor, work: Callable[[T], R], items: Iterable[T], workers: int
) -> Iterator[R]:
    """Yield ``work(item)`` in order. Unlike ``pool.map``, this reads only a few items ahead."""
    waiting: deque[Future[R]] = deque()
    for item in items:
        waiting.append(pool.submit(work, item))
        if len(waiting) > workers + 1:
            yield waiting.popleft().result()
    yield from (future.result() for future in waiting)


def _ready_batches(items: Iterable[T]) -> Iterator[list[T]]:
    queue: Queue[T | Exception] = Queue(BATCH_LINES)

    def read() -> None:
        try:
            for item in items:
                queue.put(item)
            queue.put(StopIteration())
        except Exception as error:
            queue.put(error)

    Thread(target=read, daemon=True).start()
    batch: list[T] = []
    while True:
        try:
            item = queue.get(timeout=_MAX_WAIT_SECONDS if batch else None)
        except Empty:
            yield batch
            batch = []
            continue
        if isinstance(item, Exception):
            if batch:
                yield batch
            if isinstance(item, StopIteration):
                return
            raise item
        batch.append(item)
        if len(batch) == BATCH_LINES:
            yield batch
            batch = []
