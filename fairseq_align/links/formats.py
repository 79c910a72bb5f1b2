"""The formats that links are published in. A file's first line shows which one it has."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from fairseq_align.files.reading import TextFile, is_blank

logger = logging.getLogger(__name__)


class WrittenLink(NamedTuple):
    """A link with its indices as the file has them."""

    source: int
    target: int
    sure: bool
    line: int
    confidence: float | None = None


Lines = Iterable[tuple[int, str]]
Sentences = Iterator[list[WrittenLink]]

_PHARAOH = re.compile(r"(\d{1,9})([-p?])(\d{1,9})(?:-([sp]))?", re.ASCII | re.IGNORECASE)
_NUMBERED = re.compile(r"\s*(\d{1,7})(?:\s+(.*))?", re.ASCII)
_NAACL = re.compile(
    r"\s*(\d{1,7})\s+(\d{1,9})\s+(\d{1,9})(?:\s+([sp]))?(?:\s+[\d.]+(?:e[-+]?\d+)?)?\s*",
    re.ASCII | re.IGNORECASE,
)
_HIGHEST_FIRST_LINE = 100
_GIZA_HEADER = "# Sentence pair"
_GIZA_NUMBER = re.compile(r"\((\d{1,7})\)", re.ASCII)
_GIZA_WORD = re.compile(r"\(\{((?: +\d{1,9})*) +\}\)", re.ASCII)


def parse_pharaoh(text: str, line: int = 0) -> list[WrittenLink]:
    """Read ``0-1 2p3 4?5 6-7-S 8-9-P``, or raise ValueError."""
    links = []
    for token in text.split():
        match = _PHARAOH.fullmatch(token)
        if match is None and re.fullmatch(r"\d+[-p?]\d+", token, re.ASCII):
            raise ValueError(f"{token[:40]!r} has an index that no sentence could reach")
        if match is None:
            raise ValueError(
                f"{token[:40]!r} is not a link. Write links as 0-1, or 0p1 if possible"
            )
        source, mark, target, suffix = match.groups()
        sure = mark == "-" and suffix not in ("p", "P")
        links.append(WrittenLink(int(source), int(target), sure, line))
    return links


def read_sentences(file: TextFile) -> tuple[Sentences, int | None]:
    """Give each sentence's links, and the index that the format counts from, if it has one."""
    lines = enumerate(file, 1)
    head = []
    for entry in lines:
        head.append(entry)
        if not is_blank(entry[1]):
            break
    first = head[-1][1] if head else ""
    whole = chain(head, lines)
    if first.startswith(_GIZA_HEADER):
        return _by_line(file, _giza(file, whole)), 1
    if first.startswith("{"):
        return (_parsed(file, n, text, _parse_json) for n, text in whole), 0
    if _NAACL.fullmatch(first):
        return _by_line(file, _naacl(file, whole)), 1
    if _NUMBERED.fullmatch(first):
        return _by_line(file, _numbered(file, whole)), None
    return (_parsed(file, n, text, parse_pharaoh) for n, text in whole), None


def _parsed(
    file: TextFile, line: int, text: str, parse: Callable[[str, int], list[WrittenLink]]
) -> list[WrittenLink]:
    try:
        return parse(text, line)
    except ValueError as error:
        raise file.error(line, str(error)) from None


def _parse_json(text: str, line: int) -> list[WrittenLink]:
    try:
        record = {"links": []} if is_blank(text) else json.loads(text)
        links = parse_pharaoh(" ".join(f"{i}-{j}" for i, j in record["links"]), line)
    except (ValueError, KeyError, TypeError):
        raise ValueError('expected a JSON object such as {"links": [[0, 1]]}') from None
    with suppress(ValueError, KeyError, TypeError):  # other programs may mean something else by it
        given = zip(links, map(float, record["confidences"]), strict=True)
        return [link._replace(confidence=c if 0 <= c <= 1 else None) for link, c in given]
    return links


def _by_line(file: TextFile, sentences: Iterable[tuple[int, list[WrittenLink]]]) -> Sentences:
    """Place sentences that come with rising numbers.

    Numbers from 0 or 1 count lines, so a gap is a pair without links. A set that starts far
    higher was cut from a larger one, and its numbers are only names.
    """
    expected, are_names = None, False
    for number, links in sentences:
        if expected is None:
            are_names = number > _HIGHEST_FIRST_LINE
            expected = number if are_names else min(number, 1)
        if not are_names:
            yield from ([] for _ in range(expected, number))
        elif number > expected:
            logger.warning(
                f"{file} skips from sentence {expected - 1} to {number}, which is read as the next "
                f"pair. If a pair between them has no links, give it a link to NULL"
            )
        yield links
        expected = number + 1


def _matches(
    file: TextFile, lines: Lines, pattern: re.Pattern[str], expected: str
) -> Iterator[tuple[int, re.Match[str]]]:
    """Match every line that is not blank."""
    for line, text in lines:
        if is_blank(text):
            continue
        match = pattern.fullmatch(text)
        if match is None:
            raise file.error(line, f"expected {expected}")
        yield line, match


def _numbered(file: TextFile, lines: Lines) -> Iterator[tuple[int, list[WrittenLink]]]:
    previous = -1
    expected = "a sentence number first, as on the lines above"
    for line, match in _matches(file, lines, _NUMBERED, expected):
        if int(match[1]) <= previous:
            raise file.error(line, f"sentence {match[1]} is out of order. Sort the file by number")
        previous = int(match[1])
        yield previous, _parsed(file, line, match[2] or "", parse_pharaoh)


def _naacl(file: TextFile, lines: Lines) -> list[tuple[int, list[WrittenLink]]]:
    sentences = defaultdict(list)  # the format allows any order, so it cannot stream
    expected = "'sentence source target', and then S or P if any"
    for line, match in _matches(file, lines, _NAACL, expected):
        sure = match[4] not in ("p", "P")
        sentences[int(match[1])].append(WrittenLink(int(match[2]), int(match[3]), sure, line))
    return sorted(sentences.items())


def _giza(file: TextFile, lines: Lines) -> Iterator[tuple[int, list[WrittenLink]]]:
    remaining, number, before = iter(lines), 0, 0
    for start, header in remaining:
        if is_blank(header):
            continue
        next(remaining, None)  # the target sentence
        line, text = next(remaining, (start, ""))
        if not header.startswith(_GIZA_HEADER) or not text.startswith("NULL"):
            raise file.error(start, f"expected GIZA++'s three lines, from {_GIZA_HEADER!r} on")
        stated = _GIZA_NUMBER.search(header)
        if stated and int(stated[1]) == 1:  # another run's file follows
            before = number
        previous, number = number, before + int(stated[1]) if stated else number + 1
        if number <= previous and previous:
            raise file.error(start, "this pair is out of order. Merge MGIZA's parts by number")
        yield (
            number,
            [
                WrittenLink(source, int(target), True, line)
                for source, targets in enumerate(_GIZA_WORD.findall(text))
                for target in targets.split()
            ],
        )
