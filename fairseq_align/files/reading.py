"""Reading text files as people save them."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TypeVar

from xopen import xopen

from fairseq_align.errors import InputError

logger = logging.getLogger(__name__)

A = TypeVar("A")
B = TypeVar("B")

_UNDECODED = re.compile("[\udc80-\udcff]")
_UNBROKEN_WORDS = re.compile(r"[^\W\d]\xa0(?=[^\W\d])")
_IS_ZIP = "this is a zip archive, as an .xlsx file is. Save its content as CSV or plain text"
_HAS_NO_BREAKS = "no-break spaces part words only with --tokenize. Replace them with plain ones"
_IS_ONE_LINE = "CR alone ends no line, so the whole file is one. Save it with LF or CRLF ends"
_HAS_NUL = "text cannot hold a NUL byte. Remove it, or if this is UTF-16, pass --encoding utf-16-le"


@dataclass(frozen=True)
class TextFile:
    """The lines of a file, without their ends. It may be compressed, and ``-`` is stdin."""

    path: str
    encoding: str = "utf-8"
    encoding_flag: str = "--encoding"
    _warned: set[str] = field(default_factory=set, init=False, compare=False, repr=False)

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
        number, line = 0, ""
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
                    if number == 1 and line.startswith("PK\x03\x04"):
                        raise self.error(1, _IS_ZIP)
                    if _UNDECODED.search(line):
                        raise self._not_text(number)
                    if "\0" in line:
                        raise self.error(number, _HAS_NUL)
                    if number == 1 and "\r" in line[:-1] and not line.endswith("\n"):
                        raise self.error(1, "lines end in CR alone. Save it with LF or CRLF ends")
                    if "\xa0" in line and _is_spaced_without_breaks(line):
                        self._warn(number, _HAS_NO_BREAKS)
                    # Files joined by `cat` keep a BOM at the start of each part.
                    yield without_line_end(line.removeprefix("\ufeff"))
        except InputError:
            raise
        except UnicodeError:
            raise self._not_text(number + 1) from None
        except Exception as error:  # each of xopen's decompressors has its own
            raise InputError(f"{self}: {getattr(error, 'strerror', None) or error}") from None
        if number == 1 and "\r" in without_line_end(line):
            self._warn(1, _IS_ONE_LINE)

    def _warn(self, line: int, cause: str) -> None:
        """Say each thing once, though a file may be read several times."""
        if cause not in self._warned:
            self._warned.add(cause)
            logger.warning(f"{self}, line {line}: {cause}")

    def _not_text(self, line: int) -> InputError:
        flag = self.encoding_flag
        return self.error(
            line,
            f"this is not {self.encoding} text. Save the file as UTF-8, "
            f"or name its encoding, as in {flag} latin-1 or {flag} utf-16",
        )


def _is_spaced_without_breaks(line: str) -> bool:
    return len(_UNBROKEN_WORDS.findall(line)) > max(line.count(" "), 2)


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
