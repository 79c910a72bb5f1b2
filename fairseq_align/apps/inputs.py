"""Sentence pairs from files or from a program, in the one form that every task reads."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.bilingual import BilingualText
from fairseq_align.formats.interface import Languages
from fairseq_align.formats.text_files import TextFiles, guess_languages
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.parallel import ParallelText
from fairseq_align.text.segments import Segment, as_line, checked_pairs, texts_only
from fairseq_align.text.splitting import SAMPLE_LINES, TextPair, require_no_tags
from fairseq_align.text.units import Unit, Untagged, tagged_lines

Pairs = TextFiles | Iterable[tuple[Segment, Segment]]
NEIGHBOURS = 2  # on each side of a line: those that `check` compares it with


class PairInput:
    """The pairs without their tags.

    Args:
        likely: the languages to take from a bilingual file, if it has them.
        markup: whether lines have inline tags. With None, a text that seems to is refused.
        reviewed_only: read fuzzy and unreviewed machine translations as empty.

    Attributes:
        text: the open files, or None for a program's pairs.
        names: what messages call the two sides.
        languages: those that the files name.
        lines: for a part of a text, the places of its pairs in the whole.
    """

    lines: range | None = None

    def __init__(
        self,
        pairs: Pairs,
        likely: Languages | None = None,
        markup: bool | None = None,
        reviewed_only: bool = False,
    ) -> None:
        if isinstance(pairs, TextFiles):
            pairs = (pairs.reviewed() if reviewed_only else pairs).open(likely, markup)
        self._pairs: Iterable[Any] = pairs
        self._markup = markup
        self.text = self._pairs if isinstance(self._pairs, ParallelText) else None
        self.names = self.text.names if self.text else ("the source", "the target")
        self.languages = guess_languages(self.text) if self.text else None

    @property
    def is_stream(self) -> bool:
        """Whether the pairs come from a pipe, and so may be slow to arrive."""
        return self.text is not None and self.text.is_stream

    @property
    def can_reread(self) -> bool:
        """Whether the pairs come from ordinary files."""
        return self.text is not None and not self.text.is_stream

    @property
    def on_broken_markup(self) -> str | None:
        """One broken segment should not stop a long file, but a program can catch the error."""
        return "It gets no links" if self.text else None

    def has_token_lists(self) -> bool:
        """Return whether a program gives both sides of the first pair as lists of tokens."""
        if self.text:
            return False
        remaining = iter(self._pairs)
        first = list(islice(remaining, 1))
        if remaining is self._pairs:  # it can be read only once
            self._pairs = chain(first, remaining)
        is_pair = bool(first) and isinstance(first[0], tuple | list)
        return is_pair and not any(isinstance(side, str) for side in first[0])

    def count(self) -> int | None:
        """Count the pairs of ordinary files. This also finds their faults before any work."""
        return self.text.count() if self.text else None

    def units(self) -> Iterable[Unit] | None:
        """Return the pairs with their tags and ids, or None if they can have neither."""
        if isinstance(self.text, BilingualText):
            return self.text.units()
        if self._markup:
            return tagged_lines(self.text or texts_only(self._pairs), self.names)
        return None

    def read(self, lines: range | None = None) -> tuple[Iterable[TextPair], Untagged | None]:
        """Return the plain pairs, and what can put their tags back into their results.

        Args:
            lines: the pairs to read, counted from 0. The default is all of them.
        """
        bounds = (lines.start, lines.stop) if lines is not None else (0, None)
        units = self.units()
        if units is None:
            return islice(self.text or checked_pairs(self._pairs), *bounds), None
        untagged = Untagged(islice(units, *bounds), self.on_broken_markup)
        return untagged, untagged

    def plain(self) -> Iterator[TextPair]:
        """Yield the plain pairs, for a reader that will not need their tags again."""
        every, untagged = self.read()
        pairs = iter(every)
        sample = list(islice(pairs, SAMPLE_LINES))
        self.require_no_tags(sample)
        for pair in chain(sample, pairs):
            if untagged:
                untagged.next_unit()
            yield pair

    def start(self) -> list[TextPair]:
        """Return the first plain pairs, which decide how all are read."""
        return list(islice(self.plain(), SAMPLE_LINES))

    def strings(self, tokenize: bool | None = False) -> Iterator[tuple[str, str]]:
        """Yield the plain pairs as strings, for a corpus, which keeps its words apart by spaces."""
        for number, (source, target) in enumerate(self.plain(), 1):
            yield as_line(source, number, tokenize), as_line(target, number, tokenize)

    def require_no_tags(self, sample: list[TextPair]) -> None:
        """Refuse lines with tags, unless the user has said how to read them."""
        if self._markup is None and not isinstance(self.text, BilingualText):
            require_no_tags(sample, self.names)


def link_file(links: str | os.PathLike[str] | LinkFile) -> LinkFile:
    """Return the reader for a file of links that a program has named."""
    return links if isinstance(links, LinkFile) else LinkFile(TextFile(os.fspath(links)))


def shard_lines(shard: tuple[int, int], total: int | None) -> range:
    """Return the lines of part ``shard[0]`` of ``shard[1]`` equal parts, which count from 1."""
    index, count = shard
    if total is None:
        raise UsageError("--shard must count the lines first, so it takes files, not a pipe")
    if not 1 <= index <= count:
        raise UsageError(f"a shard must be from 1/N to N/N, not {index}/{count}")
    return range(total * (index - 1) // count, total * index // count)
