"""Cutting a stream into batches without keeping a slow writer waiting for its answer."""

from collections.abc import Iterable, Iterator
from itertools import islice
from queue import Empty, Queue
from threading import Thread
from typing import TypeVar

T = TypeVar("T")

_BATCH_LINES = 1000
_PATIENCE_SECONDS = 0.02


def line_batches(items: Iterable[T], live: bool = False) -> Iterator[list[T]]:
    """Give many items at a time. If `live`, a batch also ends when the next is slow to come."""
    if live:
        return _ready_batches(items)
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, _BATCH_LINES)), [])


def _ready_batches(items: Iterable[T]) -> Iterator[list[T]]:
    queue: Queue[T | Exception] = Queue(_BATCH_LINES)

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
            item = queue.get(timeout=_PATIENCE_SECONDS if batch else None)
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
        if len(batch) == _BATCH_LINES:
            yield batch
            batch = []
