"""Progress bars. They are drawn on stderr, and only if stderr is a terminal."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(
    items: Iterable[T], title: str, total: int | None, unit: str = " lines"
) -> Iterable[T]:
    """Yield `items`, and show a progress bar if they take more than a second."""
    return tqdm(items, title, total, unit=unit, disable=None, leave=False, delay=1)


@contextmanager
def counter(title: str, total: int, unit: str) -> Iterator[Callable[..., object]]:
    """Show a progress bar, and yield a function to call after each item, or with their number."""
    with tqdm(desc=title, total=total, unit=unit, disable=None, leave=False, delay=1) as bar:
        yield bar.update


@contextmanager
def elapsed_time(title: str) -> Iterator[None]:
    """Show the elapsed time, for work that does not report its progress."""
    finished = Event()
    with tqdm(desc=title, bar_format="{desc}: {elapsed}", disable=None, leave=False) as clock:

        def tick() -> None:
            while not finished.wait(1):
                clock.refresh()

        Thread(target=tick, daemon=True).start()
        try:
            yield
        finally:
            finished.set()
