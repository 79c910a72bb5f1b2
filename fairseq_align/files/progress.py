"""Progress bars, on stderr and only where that is a terminal."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], title: str, total: int | None) -> Iterable[T]:
    return tqdm(items, title, total, unit=" lines", disable=None, leave=False, delay=1)
