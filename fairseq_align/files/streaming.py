"""Cutting a stream into batches without keeping a slow writer waiting for its answer."""

from collections.abc import Iterable, Iterator
from itertools import islice
from queue import Empty, Queue
from threading import Thread
from typing import TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS = 0.02


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def ready_batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Like `batches`, but a batch also ends when the next item is slow to come."""
    queue: Queue[T | Exception] = Queue(size)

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
        if len(batch) == size:
            yield batch
            batch = []
