"""The file in which `view`'s page saves a person's corrections.

It is in JSON lines. The first line names the format, and each other line is one sentence pair that
the person changed or marked as done. docs/viewing.md describes the keys.
"""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from itertools import filterfalse
from typing import Any

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile, is_blank
from fairseq_align.links.link import Link, Links, PairLinks, WordPair

logger = logging.getLogger(__name__)

FORMAT_NAME = "fairseq-align corrections"
FORMAT_VERSION = 2  # version 1 was Pharaoh format, with an empty line for a pair that is not done
_MAX_LINES = 10_000_000
_MAX_PAIRS_NAMED = 5
_NEVER = datetime.fromtimestamp(0, timezone.utc)


@dataclass(frozen=True)
class Correction:
    """The links that a person gave to one sentence pair.

    Attributes:
        words: the source words and the target words, which the links count.
        occurrence: 1 for the first pair of the text with these words, 2 for the second, and so on.
        line: the pair's line when the file was saved, or None if the text no longer had the pair.
        edited: when the person last changed the pair.
    """

    words: WordPair
    occurrence: int
    line: int | None
    links: PairLinks
    done: bool
    edited: datetime

    def flipped(self) -> "Correction":
        """Return the same correction with source and target swapped."""
        return replace(self, words=(self.words[1], self.words[0]), links=self.links.flipped())

    def to_record(self) -> dict[str, Any]:
        """Return the object that stands for this pair in a corrections file."""
        return {
            "line": self.line,
            "done": self.done,
            "sure": sorted(self.links.sure),
            "possible": sorted(self.links.possible),
            "source": self.words[0],
            "target": self.words[1],
            "occurrence": self.occurrence,
            "edited": self.edited.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        }


@dataclass(frozen=True)
class Corrections:
    """The content of a corrections file, which was saved for a text of `size` lines."""

    file: TextFile
    size: int
    pairs: list[Correction]

    def by_line(self) -> Iterator[Correction | None]:
        """Yield the correction of each line of the text, for a reader that lacks the text."""
        lines = Counter(pair.line for pair in self.pairs if pair.line)
        for line, count in lines.items():
            if count > 1:
                raise InputError(f"{self.file} has {count} different pairs for line {line}")
        placed = {pair.line: pair for pair in self.pairs}
        return (placed.get(line) for line in range(1, self.size + 1))

    def by_words(self, text: Iterable[WordPair], name: object) -> Iterator[Correction | None]:
        """Yield the correction of each pair of `text`, on whatever line the pair is now.

        The text may have its two languages in the other order. Messages call it `name`.

        Raises:
            InputError: if the text is split into other words, or has none of the corrected pairs.
        """
        waiting = {(pair.words, pair.occurrence): pair for pair in self.pairs}
        known = {pair.words for pair in self.pairs}
        by_letters = {_letters(pair.words): pair for pair in self.pairs}
        seen: Counter[WordPair] = Counter()
        split_differently = {}
        for line, words in enumerate(text, 1):
            is_flipped = words not in known
            key = (words[1], words[0]) if is_flipped else words
            found = None
            if key in known:
                seen[key] += 1
                found = waiting.pop((key, seen[key]), None)
            elif similar := by_letters.get(_letters(words)):
                split_differently[similar.words] = line, words
            yield found.flipped() if found and is_flipped else found

        for saved, (line, words) in split_differently.items():
            if saved not in seen:
                raise InputError(
                    f"{name}, line {line}: the pair is split into {_counts(words)} words here, but "
                    f"into {_counts(saved)} in {self.file}. Split the text as it was split for "
                    "the page, with or without --tokenize"
                )
        if waiting and not seen:
            raise InputError(f"{name} has none of the sentence pairs in {self.file}")
        if waiting:
            named = [repr(" ".join(words[0])[:40]) for words, _ in waiting][:_MAX_PAIRS_NAMED]
            logger.warning(
                f"{len(waiting):,} of the pairs in {self.file} are not in {name}, so their links "
                f"are not used. Their source sentences begin: {', '.join(named)}"
            )


def _letters(words: WordPair) -> frozenset[str]:
    """Return what stays the same however the two sides are split or ordered."""
    return frozenset("".join("".join(side).split()) for side in words)


def _counts(words: WordPair) -> str:
    return f"{len(words[0])} and {len(words[1])}"


def is_header(line: str) -> bool:
    """Return whether `line` is the first line of a corrections file."""
    return line.lstrip().startswith("{") and f'"{FORMAT_NAME}"' in line and '"links"' not in line


def corrections_in(file: TextFile) -> Corrections | None:
    """Return the content of `file` if it is a corrections file. A pipe is left unread."""
    if file.is_stream or not is_header(next(filterfalse(is_blank, file), "")):
        return None
    return read_corrections(file, enumerate(file, 1))


def read_corrections(file: TextFile, lines: Iterable[tuple[int, str]]) -> Corrections:
    """Read a whole corrections file. `lines` are its lines with their numbers."""
    if not file.is_stream:  # the page writes UTF-8, whatever the encoding of the text
        lines = enumerate(TextFile(file.path), 1)
    size, pairs = None, {}
    for number, line in lines:
        if is_blank(line):
            continue
        try:
            record = json.loads(line)
            if size is None:
                size = _parse_header(record)
                continue
            pair = _parse_pair(record, size)
        except (json.JSONDecodeError, RecursionError):
            raise file.error(number, "this is not valid JSON. Save the file again") from None
        except ValueError as error:
            raise file.error(number, str(error)) from None
        if (pair.words, pair.occurrence) in pairs:
            raise file.error(number, "an earlier line has the same pair. Remove one of the two")
        pairs[pair.words, pair.occurrence] = pair
    return Corrections(file, size or 0, list(pairs.values()))


def _parse_header(record: Any) -> int:
    version = _value(record, "version", int, "a number")
    if version != FORMAT_VERSION:
        raise ValueError(
            f"these corrections are in format {version}, but this version of fairseq-align reads "
            f"format {FORMAT_VERSION}. Upgrade fairseq-align"
        )
    size: int = _value(record, "lines", int, "the number of lines in the text")
    if not 0 <= size <= _MAX_LINES:
        raise ValueError(f'"lines" must be from 0 to {_MAX_LINES:,}')
    return size


def _parse_pair(record: Any, size: int) -> Correction:
    if isinstance(record, dict):
        if record.get("format") == FORMAT_NAME:
            raise ValueError("a second file starts here. To merge files, open both on the page")
        record = {"occurrence": 1, "possible": [], "edited": _NEVER.isoformat()} | record
    words = _words(record, "source"), _words(record, "target")
    sure, possible = _links(record, "sure", words), _links(record, "possible", words)
    line = record.get("line")
    if line is not None and not (type(line) is int and 1 <= line <= size):
        raise ValueError(f'"line" must be null, or a number from 1 to {size}')
    # Python 3.10 cannot parse the "Z" that browsers write.
    edited = _value(record, "edited", str, "a date and time").replace("Z", "+00:00")
    return Correction(
        words,
        _value(record, "occurrence", int, "a number"),
        line,
        PairLinks(sure, possible - sure),
        _value(record, "done", bool, "true or false"),
        datetime.fromisoformat(edited).astimezone(timezone.utc),
    )


def _value(record: Any, key: str, kind: type, expected: str) -> Any:
    if not isinstance(record, dict) or type(record.get(key)) is not kind:
        raise ValueError(f'"{key}" must be {expected}')
    return record[key]


def _words(record: Any, key: str) -> tuple[str, ...]:
    words = _value(record, key, list, "a list of words")
    if not all(isinstance(word, str) for word in words):
        raise ValueError(f'"{key}" must be a list of words')
    return tuple(words)


def _links(record: Any, key: str, words: WordPair) -> Links:
    links = _value(record, key, list, "a list of links, such as [[0, 1]]")
    for link in links:
        if not (isinstance(link, list) and [type(index) for index in link] == [int, int]):
            raise ValueError(f'"{key}" must be a list of links, such as [[0, 1]]')
        if not all(0 <= index < len(side) for index, side in zip(link, words, strict=True)):
            raise ValueError(f"link {link} is outside its pair, which has {_counts(words)} words")
    return frozenset(Link(*link) for link in links)
