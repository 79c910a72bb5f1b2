"""Reading text files as people save them."""

import codecs
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, TypeVar

import webencodings
from xopen import xopen

from fairseq_align.errors import InputError

A = TypeVar("A")
B = TypeVar("B")

_UNDECODED = re.compile("[\udc80-\udcff]")
_IS_ZIP = "this is a zip archive, as an .xlsx file is. Save its content as CSV or plain text"
_HAS_CR_ENDS = "the lines end in CR alone. Save the file with LF or CRLF line ends"
_HAS_NUL = (
    "text cannot hold a NUL byte. Save the file as UTF-8, "
    "or if it is UTF-16 without a BOM, pass --encoding utf-16-le"
)


@dataclass(frozen=True)
class TextFile:
    """The lines of a file, without their line ends. It may be compressed, and ``-`` is stdin.

    Args:
        encoding: the file's encoding, unless it starts with a byte order mark (BOM).
        encoding_flag: the option that sets `encoding`, for messages.
    """

    path: str
    encoding: str = "utf-8"
    encoding_flag: str = "--encoding"

    def __str__(self) -> str:
        return "stdin" if self.path == "-" else self.path

    @property
    def is_stream(self) -> bool:
        """Whether this is a pipe, whose lines can be read only once and may arrive slowly."""
        return self.path == "-" or (os.path.exists(self.path) and not os.path.isfile(self.path))

    def error(self, line: int, cause: str) -> InputError:
        """Make an error that names this file and `line`."""
        return InputError(f"{self}, line {line}: {cause}")

    def __iter__(self) -> Iterator[str]:
        number, encoding = 0, self.encoding
        is_all_in_first_line = False
        try:
            with (
                open(0 if self.path == "-" else self.path, "rb", closefd=self.path != "-") as raw,
                xopen(raw, "rb", threads=0) as data,
            ):
                encoding = self._encoding_of(data)
                lines = io.TextIOWrapper(data, encoding, "surrogateescape", newline="\n")
                for number, line in enumerate(lines, 1):
                    if number == 1 and line.startswith("PK\x03\x04"):
                        raise self.error(1, _IS_ZIP)
                    if _UNDECODED.search(line):
                        raise self._not_text(number, encoding)
                    if "\0" in line:
                        raise self.error(number, _HAS_NUL)
                    # A CR inside a line is text, unless the file has no other line.
                    if number == 1 and "\r" in line.rstrip("\r\n"):
                        if not line.endswith("\n"):
                            raise self.error(1, _HAS_CR_ENDS)
                        is_all_in_first_line = True
                    elif is_all_in_first_line and line.strip():
                        is_all_in_first_line = False
                    # Files joined by `cat` keep a BOM at the start of each part.
                    yield without_line_end(line.removeprefix("\ufeff"))
        except InputError:
            raise
        except UnicodeError:
            raise self._not_text(number + 1, encoding) from None
        except Exception as error:  # each of xopen's decompressors has its own error class
            raise InputError(f"{self}: {getattr(error, 'strerror', None) or error}") from None
        if is_all_in_first_line:
            raise self.error(1, _HAS_CR_ENDS)

    def _encoding_of(self, data: Any) -> str:
        """Return the encoding that the BOM of a buffered stream names, or else `encoding`."""
        default = webencodings.Encoding(self.encoding, codecs.lookup(self.encoding))
        return str(webencodings.decode(data.peek(3)[:3], default)[1].name)

    def _not_text(self, line: int, encoding: str) -> InputError:
        return self.error(
            line,
            f"this is not {encoding} text. Save the file as UTF-8, "
            f"or name its encoding, as in {self.encoding_flag} cp1252",
        )


def read_bytes(path: str) -> bytes:
    """Return the content of a file, which may be compressed, as bytes."""
    try:
        with xopen(path, "rb", threads=0) as file:
            return file.read()
    except Exception as error:  # each of xopen's decompressors has its own error class
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def without_line_end(line: str) -> str:
    """Return the line without a final LF or CRLF."""
    return line.removesuffix("\n").removesuffix("\r")


def is_blank(line: str) -> bool:
    """Return whether the line has nothing but spaces and tabs."""
    return not line.strip(" \t")


def in_step(
    first: Iterable[A],
    second: Iterable[B],
    names: tuple[object, object],
    blank: tuple[Callable[[A], bool], Callable[[B], bool]],
    remedy: str = "",
) -> Iterator[tuple[A, B]]:
    """Pair the lines of two files. The longer file may have only blank lines at its end.

    Args:
        names: the names of the two files, for messages.
        blank: for each file, a function that says whether a line is blank.
        remedy: a sentence to add to the error for unequal numbers of lines.
    """
    counts = [0, 0]
    last_filled = 0  # the last line that is not blank and has no partner
    for number, (a, b) in enumerate(zip_longest(first, second), 1):
        if a is not None and b is not None:
            counts = [number, number]
            yield a, b
        elif not (blank[1](b) if a is None else blank[0](a)):
            last_filled = counts[a is None] = number
    if last_filled:
        message = (
            f"{names[0]} has {counts[0]} lines but {names[1]} has {counts[1]}. "
            "Line N of one must belong to line N of the other"
        )
        raise InputError(f"{message}. {remedy}" if remedy else message)
