"""Reading parallel text: two files, or one whose lines are ``source ||| target``, TSV or JSON."""

import hashlib
import io
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from tempfile import TemporaryFile

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile, in_step, is_blank
from fairseq_align.files.scratch import Rereader, writing_scratch
from fairseq_align.files.tables import require_width, sentence_rows
from fairseq_align.text.splitting import SAMPLE_LINES, Splitting
from fairseq_align.text.words import (
    LONGEST_TEXT,
    Pair,
    is_huge,
    most_words,
    without_surrogates,
)

logger = logging.getLogger(__name__)

SCORED_HEADER = "source", "target", "score"  # of the table that `align-sentences` writes
_LONGEST_COPY = 300_000_000  # bytes, of a text that can be read again
_LONGEST_SAMPLE = 2000  # characters
_WPT_SENTENCE = re.compile(r"<s snum=\d+> ?(.*?) *</s>[ \t]*")


def sentences(file: TextFile) -> Iterator[str]:
    """Yield the lines of a file, without the tags that the 2003 shared task put around each."""
    for line in file:
        match = _WPT_SENTENCE.fullmatch(line)
        yield match[1] if match else line


@dataclass(frozen=True)
class ParallelText:
    """Sentence pairs from `source` and `target`, or from `source` alone if it holds both sides.

    `tokenize` says which words `lengths` counts, as in `Splitting`.
    """

    source: TextFile
    target: TextFile | None = None
    tokenize: bool | None = field(default=None, kw_only=True)

    def __str__(self) -> str:
        return str(self.source)

    @property
    def names(self) -> tuple[str, str]:
        """The names of the files that hold the source and the target."""
        return str(self.source), str(self.target or self.source)

    @property
    def is_stream(self) -> bool:
        """Whether either side can be read only once."""
        return self.source.is_stream or (self.target is not None and self.target.is_stream)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        if self.target is None:
            return _from_one_file(self.source)
        return _line_by_line(self.source, self.target)

    def count(self) -> int | None:
        """Count the pairs, which also finds faults before any work. A stream has no count."""
        return None if self.is_stream else sum(1 for _ in self)

    def sentences(self) -> Iterator[Pair]:
        """Yield the words of each pair."""
        pairs = iter(self)
        sample = list(islice(pairs, SAMPLE_LINES))
        return map(Splitting(self.tokenize).for_text(sample).split_pair, chain(sample, pairs))

    def lengths(self) -> Iterator[tuple[int, int]]:
        """Yield the number of words on each side of each pair."""
        return ((most_words(source), most_words(target)) for source, target in self.sentences())


def _line_by_line(source: TextFile, target: TextFile) -> Iterator[tuple[str, str]]:
    remedy = "If these are whole documents, run `fairseq-align align-sentences` on them first"
    lines = sentences(source), sentences(target)
    return in_step(*lines, (source, target), (is_blank, is_blank), remedy)


def _from_one_file(file: TextFile) -> Iterator[tuple[str, str]]:
    """Yield the pairs of a file or a pipe, whose first line shows its format."""
    lines = iter(file)
    for first in islice(lines, 1):
        begun = _Begun(file.path, lines=chain([first], lines))
        if first == "\t".join(SCORED_HEADER):
            yield from _scored_pairs(begun)
        elif _json_pair(first):
            yield from _json_pairs(begun)
        else:
            yield from _columns(begun)


def _columns(file: TextFile) -> Iterator[tuple[str, str]]:
    separator = None
    for number, line in enumerate(file, 1):
        if is_blank(line):
            yield "", ""
            continue
        separator = separator or ("|||" if "|||" in line else "\t")
        sides = [side.strip(" \t") for side in line.split(separator)]
        if len(sides) < 2 or any(sides[2:]):
            raise file.error(
                number,
                "expected one '|||' or one tab between source and target, but found "
                f"{len(sides) - 1}. Correct it, give two files, or name a table's columns "
                "with --languages",
            )
        yield sides[0], sides[1]


@dataclass(frozen=True)
class _Begun(TextFile):
    """A file that is being read already. A pipe cannot be opened a second time."""

    lines: Iterable[str] = ()

    def __iter__(self) -> Iterator[str]:
        return iter(self.lines)


def _scored_pairs(file: TextFile) -> Iterator[tuple[str, str]]:
    for row in islice(sentence_rows(file), 1, None):
        require_width(file, row, len(SCORED_HEADER))
        source, target, *_ = *row[1], "", ""
        yield source, target


def _json_pairs(file: TextFile) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(file, 1):
        pair = ("", "") if is_blank(line) else _json_pair(line)
        if pair is None:
            raise file.error(number, 'expected JSON with the strings "source" and "target"')
        yield pair


def _json_pair(line: str) -> tuple[str, str] | None:
    try:
        record = json.loads(line)
        return without_surrogates(record["source"]), without_surrogates(record["target"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


@dataclass(frozen=True)
class Corpus:
    """Checked parallel text, for work that reads it more than once.

    Attributes:
        texts: yields the text of each pair as it was read.
        size: the number of pairs.
    """

    name: str
    texts: Callable[[], Iterator[tuple[str, str]]]
    size: int
    size_in_bytes: int
    digest: str
    splitting: Splitting

    def __str__(self) -> str:
        return self.name

    def sample(self, size: int) -> list[tuple[str, str]]:
        """Return about `size` pairs from all over the corpus, without empty or very long ones."""
        usable = (
            pair
            for pair in self.texts()
            if not any(is_blank(side) or len(side) > _LONGEST_SAMPLE for side in pair)
        )
        return list(islice(usable, 0, None, max(self.size // size, 1)))

    def __iter__(self) -> Iterator[Pair]:
        """Yield the words of each pair. A huge side has none."""
        return map(self.splitting.split_pair, self.texts())

    def lengths(self) -> Iterator[tuple[int, int]]:
        """Yield the bound on the indices of each side of each pair."""
        return ((most_words(source), most_words(target)) for source, target in self)


@contextmanager
def open_corpus(
    text: Iterable[tuple[str, str]],
    tokenize: bool | None = None,
    name: str = "",
    warn: bool = True,
    reread: Callable[[], Iterable[tuple[str, str]]] | None = None,
) -> Iterator[Corpus]:
    """Copy `text` into a temporary file.

    Args:
        tokenize: as in `Splitting`.
        name: what messages call the corpus. The default is ``str(text)``.
        warn: whether to name each pair that is too long to be read.
        reread: reads `text` again. A large text then needs no copy.
    """
    name = name or str(text)
    with TemporaryFile(buffering=0) as file:  # it has no name, so not even a kill leaves it behind
        digest = hashlib.sha256()
        size = size_in_bytes = 0
        with writing_scratch(), open(file.fileno(), "wb", closefd=False) as copy:
            for source, target in text:
                pair = f"{_one_line(source)}\n{_one_line(target)}\n".encode()
                size_in_bytes += len(pair)
                if reread is None or size_in_bytes <= _LONGEST_COPY:
                    copy.write(pair)
                digest.update(pair)
                size += 1
                if warn and (is_huge(source) or is_huge(target)):
                    logger.warning(
                        f"{name}, line {size}: left out, as a side has more than "
                        f"{LONGEST_TEXT:,} characters"
                    )
        texts = partial(_from_copy, file.fileno())
        if reread and size_in_bytes > _LONGEST_COPY:
            file.truncate(0)
            texts = partial(_unchanged, reread, name, size, digest.hexdigest())
        splitting = Splitting(tokenize).for_text(list(islice(texts(), SAMPLE_LINES)))
        yield Corpus(name, texts, size, size_in_bytes, digest.hexdigest(), splitting)


def _from_copy(descriptor: int) -> Iterator[tuple[str, str]]:
    raw = io.BufferedReader(Rereader(descriptor), 1 << 16)
    with io.TextIOWrapper(raw, "utf-8", newline="\n") as lines:
        for source, target in zip(lines, lines, strict=True):
            yield source[:-1], target[:-1]


def _unchanged(
    read: Callable[[], Iterable[tuple[str, str]]], name: str, size: int, digest: str
) -> Iterator[tuple[str, str]]:
    """Yield what a copy would have held, and raise an error at the end if the text has changed."""
    pairs, found = iter(read()), hashlib.sha256()
    for source, target in islice(pairs, size):
        source, target = _one_line(source), _one_line(target)
        found.update(f"{source}\n{target}\n".encode())
        yield source, target
    if found.hexdigest() != digest or next(pairs, None):
        raise InputError(
            f"{name} or its translation changed while it was in use. A corpus of this size is "
            "read more than once, so leave its files as they are, and try again"
        )


def _one_line(text: str) -> str:
    """Text from Python may hold newlines and lone surrogates, which no line of a file can."""
    return without_surrogates(text).replace("\r\n", "  ").replace("\n", " ")
