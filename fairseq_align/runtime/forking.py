"""Sharing Python's own work among the cores, which threads cannot do."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from threading import Thread
from typing import Any, TypeVar

from fairseq_align.errors import InputError
from fairseq_align.runtime.streaming import cores, in_pool

T = TypeVar("T")
R = TypeVar("R")

_work: Callable[[Any], Any]  # set only in a worker


def in_forks(
    work: Callable[[T], R], items: Iterable[T], begin: Callable[[], None] = lambda: None
) -> Iterator[R]:
    """Like `map`, with a copy of this process for each core. Only items and results are pickled.

    Each copy first calls `begin`, and counts only one of the `cores` as its own.
    """
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(cores(), multiprocessing.get_context("fork"), _begin, (work, begin))
    try:
        yield from in_pool(pool, _do, items)
    except BrokenProcessPool:
        raise InputError(
            "a worker process was killed, perhaps for want of memory. "
            "With OMP_NUM_THREADS=1 there are no workers"
        ) from None
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()  # or Ctrl-C would wait for the items under way
        pool.shutdown(cancel_futures=True)


def _begin(work: Callable[[Any], Any], begin: Callable[[], None]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers for all
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=_exit_with_parent, daemon=True).start()
    os.environ["OMP_NUM_THREADS"] = "1"
    begin()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _do(item: object) -> Any:
    return _work(item)
