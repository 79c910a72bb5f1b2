"""Reading text files as people save them."""

import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeVar

from xopen import xopen

from fairseq_align.errors import InputError

A = TypeVar("A")
B = TypeVar("B")

_UNDECODED = re.compile("[\udc80-\udcff]")
_HAS_NUL = "text cannot hold a NUL byte. Remove it, or if this is UTF-16, pass --encoding utf-16-le"


@dataclass(frozen=True)
class TextFile:
    """The lines of a file, without their ends. It may be compressed, and ``-`` is stdin."""

    path: str
    encoding: str = "utf-8"
    encoding_flag: str = "--encoding"

    def __str__(self) -> str:
        return "stdin" if self.path == "-" else self.path

    @property
    def is_stream(self) -> bool:
        """Whether the lines can be read only once, and may be slow to come."""
        return self.path == "-" or (os.path.exists(self.path) and not os.path.isfile(self.path))

    def error(self, line: int, cause: str) -> InputError:
        """Make an error that names this file and `line`."""
        return InputError(f"{self}, line {line}: {cause}")

    def __iter__(self) -> Iterator[str]:
        number = 0
        try:
            with (
                open(0 if self.path == "-" else self.path, "rb", closefd=self.path != "-") as raw,
                xopen(
                    raw,
                    "rt",
                    threads=0,
                    encoding=self.encoding,
                    errors="surrogateescape",
                    newline="\n",
                ) as lines,
            ):
                for number, line in enumerate(lines, 1):
                    if _UNDECODED.search(line):
                        raise self._not_text(number)
                    if "\0" in line:
                        raise self.error(number, _HAS_NUL)
                    if number == 1 and "\r" in line[:-1] and not line.endswith("\n"):
                        raise self.error(1, "lines end in CR alone. Save it with LF or CRLF ends")
                    # Files joined by `cat` keep a BOM at the start of each part.
                    yield without_line_end(line.removeprefix("\ufeff"))
        except UnicodeError:
            raise self._not_text(number + 1) from None
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"{self}: {getattr(error, 'strerror', None) or error}") from None

    def _not_text(self, line: int) -> InputError:
        flag = self.encoding_flag
        return self.error(
            line,
            f"this is not {self.encoding} text. Save the file as UTF-8, "
            f"or name its encoding, as in {flag} latin-1 or {flag} utf-16",
        )


def without_line_end(line: str) -> str:
    """Drop a final LF or CRLF."""
    return line.removesuffix("\n").removesuffix("\r")


def is_blank(line: str) -> bool:
    """Whether it has no word."""
    return not line.strip(" \t")


def in_step(
    first: Iterable[A],
    second: Iterable[B],
    names: tuple[object, object],
    blank: tuple[Callable[[A], bool], Callable[[B], bool]],
) -> Iterator[tuple[A, B]]:
    """Pair the lines of two files. Only blank lines may run past the partner's end."""
    counts = [0, 0]
    last_filled = 0  # the last line that is not blank and has no partner
    for number, (a, b) in enumerate(zip_longest(first, second), 1):
        if a is not None and b is not None:
            counts = [number, number]
            yield a, b
        elif not (blank[1](b) if a is None else blank[0](a)):
            last_filled = counts[a is None] = number
    if last_filled:
        raise InputError(
            f"{names[0]} has {counts[0]} lines but {names[1]} has {counts[1]}. "
            "Line N of one must belong to line N of the other"
        )
