"""The file formats of links. The first lines of a file show which format it has."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Literal, NamedTuple

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile, is_blank
from fairseq_align.links.corrections import Corrections, is_header, read_corrections
from fairseq_align.links.fairseq_output import RESULT_LINE, find_links
from fairseq_align.links.link import WordPair


class WrittenLink(NamedTuple):
    """A link with its indices as the file has them."""

    source: int
    target: int
    sure: bool
    line: int
    confidence: float | None = None


class WrittenPair(NamedTuple):
    """The links of one sentence pair, and what else the file says about it, as in `PairLinks`."""

    links: list[WrittenLink]
    reviewed: bool | None = None
    words: WordPair | None = None

    def flipped(self) -> "WrittenPair":
        """Return the same pair with source and target swapped."""
        links = [link._replace(source=link.target, target=link.source) for link in self.links]
        return WrittenPair(links, self.reviewed, self.words and (self.words[1], self.words[0]))


Lines = Iterable[tuple[int, str]]
Sentences = Iterator[WrittenPair]
NumberedLinks = Iterable[tuple[int, list[WrittenLink]]]
# A missing sentence number is either skipped ("close") or a pair without links ("keep").
Gaps = Literal["close", "keep"]

_PHARAOH = re.compile(r"(\d{1,9})([-p?])(\d{1,9})(?:-([sp]))?", re.ASCII | re.IGNORECASE)
_NUMBERED = re.compile(r"\s*(\d{1,7})(?:\s+(.*))?", re.ASCII)
_NAACL = re.compile(
    r"\s*(\d{1,7})\s+(\d{1,9})\s+(\d{1,9})(?:\s+([sp]))?(?:\s+[\d.]+(?:e[-+]?\d+)?)?\s*",
    re.ASCII | re.IGNORECASE,
)
_HIGHEST_FIRST_LINE = 100
_MAX_LOG_LINES = 1000
_GIZA_HEADER = "# Sentence pair"
_GIZA_NUMBER = re.compile(r"\((\d{1,7})\)", re.ASCII)
_GIZA_WORD = re.compile(r"\(\{((?: +\d{1,9})*) +\}\)", re.ASCII)


def parse_pharaoh(text: str, line: int = 0) -> list[WrittenLink]:
    """Return the links in a text such as ``0-1 2p3 4?5 6-7-S 8-9-P``, or raise ValueError."""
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


def read_links(file: TextFile, gaps: Gaps | None) -> tuple[Sentences | Corrections, int | None]:
    """Return the content of a file, and the index that its format counts from, if that is fixed."""
    lines = enumerate(file, 1)
    head = []
    for entry in lines:
        head.append(entry)
        if not is_blank(entry[1]):
            break
    first = head[-1][1] if head else ""
    whole = chain(head, lines)
    if is_header(first):
        return read_corrections(file, whole), 0
    if first.startswith(_GIZA_HEADER):
        return _by_number(file, _giza(file, whole), gaps), 1
    if first.startswith("{"):
        return (_json_pair(file, line, text) for line, text in whole), 0
    if _NAACL.fullmatch(first):
        return _by_number(file, _naacl(file, whole), gaps), 1
    if _NUMBERED.fullmatch(first):
        return _by_number(file, _numbered(file, whole), gaps), None
    if not all(map(_PHARAOH.fullmatch, first.split())):
        head += islice(lines, _MAX_LOG_LINES)  # `whole` has not started, so it sees these too
        if any(RESULT_LINE.match(text) for _, text in head):
            return _generated(file, whole, gaps), 0
    return (WrittenPair(_pharaoh(file, line, text)) for line, text in whole), None


def _pharaoh(file: TextFile, line: int, text: str) -> list[WrittenLink]:
    try:
        return parse_pharaoh(text, line)
    except ValueError as error:
        raise file.error(line, str(error)) from None


def _json_pair(file: TextFile, line: int, text: str) -> WrittenPair:
    try:
        record = {"links": []} if is_blank(text) else json.loads(text)
        links = parse_pharaoh(" ".join(f"{i}-{j}" for i, j in record["links"]), line)
    except (ValueError, KeyError, TypeError):
        raise file.error(line, 'expected a JSON object such as {"links": [[0, 1]]}') from None
    # The other keys are optional, and other programs may mean something else by them.
    words = None
    with suppress(KeyError, TypeError):
        words = tuple(record["source_words"]), tuple(record["target_words"])
    with suppress(ValueError, KeyError, TypeError):
        given = zip(links, map(float, record["confidences"]), strict=True)
        links = [link._replace(confidence=c if 0 <= c <= 1 else None) for link, c in given]
    return WrittenPair(links, words=words)


def _generated(file: TextFile, lines: Lines, gaps: Gaps | None) -> Sentences:
    """Read the output of ``fairseq-generate``, whose sentence numbers count lines from 0."""
    expected = 0
    for number, line, text in find_links(file, lines):
        if number > expected and gaps != "keep":
            raise InputError(
                f"{file} has no A-{expected} line. If fairseq ran in shards, join their outputs. "
                "If it skipped that sentence, `fairseq-align convert --gaps keep` gives the "
                "sentence an empty line"
            )
        yield from (WrittenPair([]) for _ in range(expected, number))
        yield WrittenPair(_pharaoh(file, line, text))
        expected = number + 1


def _by_number(file: TextFile, sentences: NumberedLinks, gaps: Gaps | None) -> Sentences:
    """Yield one pair for each line of the text, from sentences with rising numbers.

    Low numbers count lines, so a gap is a pair without links. A file whose numbers start far
    higher was cut from a larger set. There, only `gaps` can say what a gap means.
    """
    expected = None
    for number, links in sentences:
        if expected is None:
            counts_lines = number <= _HIGHEST_FIRST_LINE
            expected = min(number, 1) if counts_lines else number
        if counts_lines or gaps == "keep":
            yield from (WrittenPair([]) for _ in range(expected, number))
        elif number > expected and gaps is None:
            raise InputError(
                f"{file} skips from sentence {expected - 1} to {number}. Run `fairseq-align "
                "convert` on it, with --gaps keep if the sentences between are pairs without "
                "links, or with --gaps close if the text does not have them"
            )
        yield WrittenPair(links)
        expected = number + 1


def _matches(
    file: TextFile, lines: Lines, pattern: re.Pattern[str], expected: str
) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield the match of every line that is not blank, and refuse a line that does not match."""
    for line, text in lines:
        if is_blank(text):
            continue
        match = pattern.fullmatch(text)
        if match is None:
            raise file.error(line, f"expected {expected}")
        yield line, match


def _numbered(file: TextFile, lines: Lines) -> NumberedLinks:
    previous = -1
    expected = "a sentence number first, as on the lines above"
    for line, match in _matches(file, lines, _NUMBERED, expected):
        if int(match[1]) <= previous:
            raise file.error(line, f"sentence {match[1]} is out of order. Sort the file by number")
        previous = int(match[1])
        yield previous, _pharaoh(file, line, match[2] or "")


def _naacl(file: TextFile, lines: Lines) -> NumberedLinks:
    sentences = defaultdict(list)  # the format allows any order, so it cannot stream
    expected = "'sentence source target', and then S or P if any"
    for line, match in _matches(file, lines, _NAACL, expected):
        sure = match[4] not in ("p", "P")
        sentences[int(match[1])].append(WrittenLink(int(match[2]), int(match[3]), sure, line))
    return sorted(sentences.items())


def _giza(file: TextFile, lines: Lines) -> NumberedLinks:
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
