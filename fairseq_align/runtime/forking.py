"""Run Python code on several cores. That takes processes, since threads share one interpreter."""

import gc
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
    work: Callable[[T], R],
    items: Iterable[T],
    begin: Callable[[], None] = lambda: None,
    most: int | None = None,
) -> Iterator[R]:
    """Yield ``work(item)`` for each item in order, using a fork of this process for each core.

    Only the items and the results are pickled. Each fork first calls `begin`, and then uses one
    core. On a system that cannot fork, this process does all the work.

    Args:
        most: a limit on the number of forks.
    """
    if not hasattr(os, "fork"):
        yield from map(work, items)
        return
    others, forks = set(multiprocessing.active_children()), min(cores(), most or cores())
    pool = ProcessPoolExecutor(
        forks, multiprocessing.get_context("fork"), _start_worker, (work, begin)
    )
    try:
        yield from in_pool(pool, _process_item, items, forks)
    except BrokenProcessPool:
        raise InputError(
            "a worker process was killed, perhaps because memory ran out. "
            "Set OMP_NUM_THREADS=1 to use no workers"
        ) from None
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()  # otherwise Ctrl-C would wait for the unfinished items
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[Any], Any], begin: Callable[[], None]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=_exit_with_parent, daemon=True).start()
    os.environ["OMP_NUM_THREADS"] = "1"
    # Garbage is collected only after each item, when few objects are left to search.
    gc.freeze()
    gc.disable()
    begin()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _process_item(item: object) -> Any:
    result = _work(item)
    gc.collect(0)
    return result
