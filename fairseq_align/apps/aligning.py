"""Aligning a stream of sentence pairs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Literal, TypeVar

from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.batches import Batch, TextExaminer, given_pair, map_batches
from fairseq_align.apps.inputs import PairInput, shard_lines
from fairseq_align.files.progress import progress
from fairseq_align.links.link import FunctionWords, PairLinks
from fairseq_align.text.results import Alignment, alignment_of
from fairseq_align.text.tokens import token_pair
from fairseq_align.text.units import Untagged
from fairseq_align.text.words import Sentence

R = TypeVar("R")
Direction = Literal["forward", "reverse", "both"]

_PAIRS_AHEAD = 100


@dataclass(frozen=True)
class AlignOptions:
    """The keyword arguments of `Model.align_all`, which describes them."""

    direction: Direction | None = None
    symmetrize: str | None = None
    threshold: float | None = None
    markup: bool | None = None
    tokenize: bool | None = None
    split_punctuation: bool = False
    function_words: FunctionWords | None = None
    shard: tuple[int, int] | None = None
    all_cores: bool = False


@dataclass(frozen=True)
class AlignmentJob:
    """One model's work on one text."""

    examiner: TextExaminer
    symmetrization: Symmetrization
    text: PairInput
    options: AlignOptions

    def alignments(self) -> Iterator[Alignment]:
        """Yield each pair with its words and its links."""
        results, untagged = self._results(alignment_of)
        return untagged.retag(results) if untagged else results

    def mapped(self, function: Callable[[Alignment], R]) -> Iterator[R]:
        """Yield the result of `function` for each of `alignments`. Worker processes may call it."""
        _, untagged = self.text.read()
        if untagged:  # only this process can put the tags and the ids back
            return map(function, self.alignments())
        return self._results(lambda *pair: function(alignment_of(*pair)))[0]

    def pharaoh_lines(self, possible: bool) -> Iterator[str]:
        """Yield each pair's links alone, which is faster, as it needs no character offsets."""
        result = line_with_possible_links if possible else line_of_links
        lines, untagged = self._results(result, prints_bare_indices=True)
        for line in lines:
            if untagged:
                untagged.next_unit()
            yield line

    def _results(
        self,
        result: Callable[[Sentence, Sentence, PairLinks], R],
        prints_bare_indices: bool = False,
    ) -> tuple[Iterator[R], Untagged | None]:
        total, lines = self.text.count(), self.text.lines
        if self.options.shard:
            lines = shard_lines(self.options.shard, total)
            total = len(lines)
        pairs, untagged = self.text.read(lines)
        batches = self.examiner.batches(self.text, pairs, lines)
        if prints_bare_indices:
            batches = self._with_readable_indices(batches)
        lines_to_share = (total or 0) if self.options.all_cores else 0
        work, ensemble = partial(self._align, result), self.examiner.ensemble
        results = map_batches(work, batches, ensemble, self.symmetrization, lines_to_share)
        if self.text.text:
            results = iter(progress(results, "Aligning", total))
        return results, untagged

    def _with_readable_indices(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            batch.reading.splitting.require_readable_indices(self.text.names)
            yield batch

    def _align(
        self, result: Callable[[Sentence, Sentence, PairLinks], R], batch: Batch
    ) -> Iterator[R]:
        ensemble = self.examiner.ensemble_for(batch.reading)
        words = list(map(batch.reading.splitting.split_pair, batch.pairs))
        given = [given_pair(ensemble, pair, n) for n, pair in enumerate(words, batch.first_line)]
        if self.options.split_punctuation:
            is_as_given, words = given == words, list(map(token_pair, words))
            tokens = words if is_as_given else list(map(token_pair, given))
            found = ensemble.align_tokens(tokens, self.symmetrization)
        else:
            found = ensemble.align(given, self.symmetrization)
        for pair, links in zip(words, _computed_ahead(found), strict=True):
            yield result(*pair, links)


def _computed_ahead(links: Iterator[PairLinks]) -> Iterator[PairLinks]:
    """A CPU is faster if it does one step for many pairs, and not all steps for each in turn."""
    return chain.from_iterable(iter(lambda: list(islice(links, _PAIRS_AHEAD)), []))


def line_of_links(source: Sentence, target: Sentence, links: PairLinks) -> str:
    """Return a line of Pharaoh format."""
    return str(links)


def line_with_possible_links(source: Sentence, target: Sentence, links: PairLinks) -> str:
    """Return such a line with the attachments and the less sure links as ``1p2``."""
    return alignment_of(source, target, links).to_pharaoh(possible=True)
