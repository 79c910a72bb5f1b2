"""Batches of text in, links out: behind both the commands and `Model`."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, compress
from typing import Literal, NamedTuple, TypeVar

import torch

from fairseq_align.errors import UsageError
from fairseq_align.files.forking import in_forks
from fairseq_align.files.streaming import BATCH_LINES, cores, runs
from fairseq_align.generation.exported import ExportedSearch
from fairseq_align.generation.forced import ForcedAligner
from fairseq_align.generation.heads import require_attention
from fairseq_align.labels import load_encoder
from fairseq_align.links.choice import HeadChoice
from fairseq_align.links.confidence import VOTE, require_vote
from fairseq_align.links.symmetrize import DEFAULT_METHOD
from fairseq_align.models.int8 import use_int8
from fairseq_align.pipeline.folder import DIRECTIONS
from fairseq_align.pipeline.joining import Confidences, Joining, View, by_rule, by_vote
from fairseq_align.products import has_quick_int8
from fairseq_align.text.results import Alignment, alignment_of
from fairseq_align.text.subwords import Pieces, Splitter, split_pieces
from fairseq_align.text.words import Sentence, is_huge, split_words
from fairseq_align.voting.vote import ENCODER, Vote

logger = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")
Direction = Literal["forward", "reverse", "both"]

MAX_SUBWORDS = 4096
_CELLS_AT_ONCE = 10_000_000  # of attention; a batch of paragraphs would take gigabytes


class Side(NamedTuple):
    sentence: Sentence
    pieces: Pieces


@dataclass(frozen=True)
class Engine:
    """`aligners` has the networks of the "forward" direction, the "reverse" one, or both.

    `searches` translate in their place, if the model was exported. The networks of the `unlearned`
    directions had too little training to translate.
    """

    aligners: dict[str, ForcedAligner]
    subwords: Splitter | None
    tokenize: bool
    languages: tuple[str, str]
    method: str = DEFAULT_METHOD
    vote: Vote = field(default_factory=Vote)
    searches: dict[str, ExportedSearch] = field(default_factory=dict)
    unlearned: Set[str] = frozenset()

    def align(
        self,
        batches: Iterable[Sequence[tuple[str, str]]],
        direction: Direction | None = None,
        method: str | None = None,
        threshold: float | None = None,
        first_line: int = 1,
        lines: int = 0,
    ) -> Iterator[Alignment]:
        """Without a `direction`, use all that there are.

        Args:
            first_line: its number, for messages.
            lines: how many there are, if that is known and the process may fork.
        """
        directions = self.directions(direction)
        for name in directions:
            require_attention(self.aligners[name].models)
        joining = self.joining(directions, method, threshold)
        return self.each(self._align, joining, batches, lines, first_line)

    def each(
        self,
        work: Callable[[list[tuple[int, T]], Joining], Iterable[R]],
        joining: Joining,
        batches: Iterable[Sequence[T]],
        lines: int,
        first_line: int = 1,
    ) -> Iterator[R]:
        """Give the results of `work` on each batch, whose items get their line numbers."""
        numbered = _numbered(batches, first_line)
        if not self._forks(lines):
            return chain.from_iterable(work(batch, joining) for batch in numbered)
        if joining.method == VOTE:
            self.vote.warm_up()
        begin = partial(torch.set_num_threads, 1)
        return chain.from_iterable(in_forks(lambda b: list(work(b, joining)), numbered, begin))

    def _forks(self, lines: int) -> bool:
        """A small network uses a CPU far better with a process for each core than with threads."""
        can_fork = self._on_cpu and sys.platform == "linux" and ENCODER not in self.vote.voices
        return can_fork and cores() > 1 and lines >= 2 * BATCH_LINES * cores()

    @property
    def _on_cpu(self) -> bool:
        return all(aligner.device.type == "cpu" for aligner in self.aligners.values())

    def _align(
        self, batch: list[tuple[int, tuple[str, str]]], joining: Joining
    ) -> Iterator[Alignment]:
        pairs = [
            (self.split(source, n), self.split(target, n, side="target"))
            for n, (source, target) in batch
        ]
        for (source, target), (links, _) in zip(pairs, self.links(pairs, joining), strict=True):
            yield alignment_of(source.sentence, target.sentence, links)

    def joining(
        self, directions: list[str], method: str | None = None, threshold: float | None = None
    ) -> Joining:
        joining = Joining.choose(directions, method, threshold, self.method)
        if ENCODER in self.vote.voices:
            require_vote(joining.method == VOTE)
        return joining

    def with_encoder(self, name: str | None, device: str | None) -> "Engine":
        encoder = load_encoder(name, device)
        if encoder is None:
            return self
        vote = replace(self.vote, voices={**self.vote.voices, ENCODER: encoder})
        return replace(self, method=VOTE, vote=vote)

    def use_int8(self) -> None:
        """Round the networks in place, if that makes them quicker here."""
        if not (self._on_cpu and has_quick_int8()):
            logger.warning("--precision int8 changes nothing, as it needs a CPU with AVX-512 VNNI")
            return
        for aligner in self.aligners.values():
            for model in aligner.models:
                use_int8(model)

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
        if is_huge(text):
            sentence = Sentence(text, [])
        else:
            sentence = split_words(text, self.tokenize)
            pieces = split_pieces(sentence, self.subwords)
            if len(pieces.tokens) <= limit:
                return Side(sentence, pieces)
        logger.warning(f"line {line} is left empty: its {side} has more than {limit} subwords")
        return Side(sentence, Pieces([], []))

    def links(
        self, pairs: Sequence[tuple[Side, Side]], joining: Joining
    ) -> Iterator[tuple[Confidences, Confidences]]:
        """Give each pair's links, and the doubtful ones that nearly were."""
        cells = [len(source.pieces.tokens) * len(target.pieces.tokens) for source, target in pairs]
        for run in runs(cells, _CELLS_AT_ONCE):
            yield from self._links(pairs[run], joining)

    def _links(
        self, pairs: Sequence[tuple[Side, Side]], joining: Joining
    ) -> Iterator[tuple[Confidences, Confidences]]:
        usable = [bool(joining.directions) and all(s.pieces.tokens for s in pair) for pair in pairs]
        filled = list(compress(pairs, usable))
        pieces = [(source.pieces, target.pieces) for source, target in filled]
        views = zip(*(self.views(name, pieces) for name in joining.directions), strict=True)
        if joining.method == VOTE:
            words = [(source.sentence.words, target.sentence.words) for source, target in filled]
            found = by_vote(self.vote, views, words, joining.threshold)
        else:
            found = by_rule(views, joining)
        return (next(found) if is_usable else ({}, {}) for is_usable in usable)

    def views(self, direction: str, pairs: Sequence[tuple[Pieces, Pieces]]) -> list[View]:
        """One direction's usual reading of each (source, target)."""
        choice = self.aligners[direction].choice
        return [view for (view,) in self.each_view(direction, pairs, [choice])]

    def each_view(
        self, direction: str, pairs: Sequence[tuple[Pieces, Pieces]], choices: Sequence[HeadChoice]
    ) -> list[list[View]]:
        """For each (source, target), one direction's reading by each of `choices`."""
        reverse = direction == "reverse"
        turned = [(target, source) for source, target in pairs] if reverse else pairs
        found = self.aligners[direction].read_each(turned, choices)
        return [[View(reading, reverse) for reading in readings] for readings in found]


def _numbered(batches: Iterable[Sequence[T]], first: int) -> Iterator[list[tuple[int, T]]]:
    for batch in batches:
        yield list(enumerate(batch, first))
        first += len(batch)
