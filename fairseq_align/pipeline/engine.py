"""Batches of text in, links out: behind both the commands and `Model`."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from fairseq_align.errors import UsageError
from fairseq_align.generation.extraction import Matrix
from fairseq_align.generation.forced import ForcedAligner
from fairseq_align.generation.heads import require_attention
from fairseq_align.links.link import Link, flip
from fairseq_align.links.symmetrize import DEFAULT_METHOD, METHODS, Links
from fairseq_align.pipeline.folder import DIRECTIONS
from fairseq_align.text.results import Alignment, alignment_of
from fairseq_align.text.subwords import Pieces, Splitter, split_pieces
from fairseq_align.text.words import Sentence, split_words

logger = logging.getLogger(__name__)

T = TypeVar("T")
Direction = Literal["forward", "reverse", "both"]

MAX_SUBWORDS = 4096
_MOST_CHARACTERS_IN_A_SUBWORD = 64


class Side(NamedTuple):
    sentence: Sentence
    pieces: Pieces


@dataclass(frozen=True)
class Engine:
    """`aligners` has the networks of the "forward" direction, the "reverse" one, or both."""

    aligners: dict[str, ForcedAligner]
    subwords: Splitter | None
    tokenize: bool
    languages: tuple[str, str]
    method: str = DEFAULT_METHOD

    def align(
        self,
        batches: Iterable[Sequence[tuple[str, str]]],
        direction: Direction | None = None,
        method: str | None = None,
    ) -> Iterator[Alignment]:
        """Without a `direction`, use all that there are."""
        directions = self.directions(direction)
        for name in directions:
            require_attention(self.aligners[name].models)
        if method is not None and method not in METHODS:
            raise UsageError(f"there is no method {method!r}. Choose from {', '.join(METHODS)}")
        if method is not None and len(directions) == 1:
            logger.warning(f"there is only one direction to join, so {method} changes nothing")
        aligned = (self._align(batch, directions, method) for batch in numbered(batches))
        return chain.from_iterable(aligned)

    def _align(
        self, batch: list[tuple[int, tuple[str, str]]], directions: list[str], method: str | None
    ) -> Iterator[Alignment]:
        pairs = [
            (self.split(source, n), self.split(target, n, side="target"))
            for n, (source, target) in batch
        ]
        found = self.links(pairs, directions, method)
        for (source, target), (links, _) in zip(pairs, found, strict=True):
            yield alignment_of(source.sentence, target.sentence, links)

    def languages_of(self, reverse: bool) -> tuple[str, str]:
        return self.languages[::-1] if reverse else self.languages

    def directions(self, direction: Direction | None) -> list[str]:
        if direction is None:
            return list(self.aligners)
        wanted = list(DIRECTIONS) if direction == "both" else [str(direction)]
        for name in wanted:
            if name not in self.aligners:
                present = " and ".join(self.aligners)
                raise UsageError(f"the model has no {name} direction, only {present}")
        return wanted

    def pieces(self, sentence: Sentence) -> Pieces:
        """Give no subwords if there are too many to align."""
        pieces = split_pieces(sentence, self.subwords)
        return pieces if len(pieces.tokens) <= MAX_SUBWORDS else Pieces([], [])

    def split(self, text: str, line: int, limit: int = MAX_SUBWORDS, side: str = "source") -> Side:
        """A sentence of more than `limit` subwords is given none, and so gets no links."""
        if len(text) - text.count(" ") > _MOST_CHARACTERS_IN_A_SUBWORD * limit:
            sentence = Sentence(text, [])  # even finding its words would take long
        else:
            sentence = split_words(text, self.tokenize)
            pieces = split_pieces(sentence, self.subwords)
            if len(pieces.tokens) <= limit:
                return Side(sentence, pieces)
        logger.warning(f"line {line} is left empty: its {side} has more than {limit} subwords")
        return Side(sentence, Pieces([], []))

    def links(
        self, pairs: Sequence[tuple[Side, Side]], directions: list[str], method: str | None = None
    ) -> Iterator[tuple[dict[Link, float], dict[Link, float]]]:
        """Give each pair's links, and those of one direction that joining left out.

        A link's confidence is the directions' mean attention on it.
        """
        pieces = [(source.pieces, target.pieces) for source, target in pairs]
        filled = [(source, target) for source, target in pieces if source.tokens and target.tokens]
        views = zip(*(self._view(direction, filled) for direction in directions), strict=True)
        for source, target in pieces:
            if not (source.tokens and target.tokens and directions):
                yield {}, {}
                continue
            links, attention = zip(*next(views), strict=True)
            joined = METHODS[method or self.method](*links) if len(links) == 2 else links[0]
            mean = np.mean(attention, axis=0).clip(max=1)
            found = {link: float(mean[link]) for link in frozenset.union(*links)}
            yield {link: found.pop(link) for link in joined}, found

    def _view(
        self, direction: str, pairs: list[tuple[Pieces, Pieces]]
    ) -> Iterator[tuple[Links, Matrix]]:
        """Give one direction's links and its attention, ``(source words, target words)``."""
        if direction == "forward":
            readings = self.aligners[direction].read(pairs)
            return ((reading.links(), reading.word_attention().T) for reading in readings)
        readings = self.aligners[direction].read([(target, source) for source, target in pairs])
        return ((flip(reading.links()), reading.word_attention()) for reading in readings)


def numbered(batches: Iterable[Sequence[T]]) -> Iterator[list[tuple[int, T]]]:
    first = 1
    for batch in batches:
        yield list(enumerate(batch, first))
        first += len(batch)
