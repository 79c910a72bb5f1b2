"""Dividing the pairs of a corpus between the encoder and its student, so as to end in time."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from random import Random

from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.interface import LinkProbabilities, Posteriors
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.links.link import PairLinks
from fairseq_align.text.tokens import links_between_words, token_pair
from fairseq_align.text.words import Pair

logger = logging.getLogger(__name__)

_MARGIN = 1.2  # on the time that the student and the output have taken for each pair so far


@dataclass
class Division:
    """Gives the encoder as much of each batch as the time allows, and its student the rest.

    Attributes:
        faster: the HMM, with the student if there is one.
        size: the number of pairs in the corpus.
        deadline: for the last batch, by ``time.monotonic``. It may be infinite.
        known: the encoder's results for the pairs that the student learned from, by their index.
        seconds, words: how long the encoder has worked, and on how many words. They start with a
            guess, for a corpus that has no pair to learn from.
    """

    faster: Ensemble
    size: int
    deadline: float
    known: dict[int, Posteriors | LinkProbabilities] = field(default_factory=dict)
    seconds: float = 0.1
    words: int = 100
    _began: float = 0  # the first batch, but later by the encoder's time since then
    _choice: tuple[int, list[int]] = (-1, [])  # of the latest batch
    _linked: list[int] = field(default_factory=lambda: [0, 0])  # by the encoder, and in all

    def align(
        self,
        ensemble: Ensemble,
        first: int,
        pairs: Sequence[Pair],
        options: Symmetrization,
        hmm_posteriors: Iterator[Posteriors] | None,
    ) -> list[PairLinks]:
        """Return what `Ensemble.align` does, for the `pairs` that begin at the index `first`.

        A batch may be aligned several times with other `options`. It is divided only once.
        """
        usable = [n for n, pair in enumerate(pairs) if all(pair)]
        known = [n for n in usable if first + n in self.known]
        others = sorted({*usable} - {*known})
        if self._choice[0] != first:
            can_divide = options.function_words == "attach" or self.faster.knows_kinds
            self._choice = first, self._choose(first, pairs, others) if can_divide else others
            self._count(len(known) + len(self._choice[1]), len(usable), first + len(pairs))
        chosen = self._choice[1]
        posteriors = dict(zip(usable, hmm_posteriors or (), strict=False))

        def links_of(some: list[int], aligner: Ensemble) -> dict[int, PairLinks]:
            given = (posteriors[n] for n in some) if hmm_posteriors else None
            found = aligner.align([pairs[n] for n in some], options, given)
            return dict(zip(some, found, strict=True))

        began = time.monotonic()
        links = links_of(chosen, ensemble)
        self.seconds += (spent := time.monotonic() - began)
        self._began += spent
        links |= links_of(sorted({*others} - {*chosen}), self.faster)
        tokens = [token_pair(pairs[n]) for n in known]
        found = ensemble.links_from(tokens, (self.known[first + n] for n in known), options)
        links |= zip(known, map(links_between_words, found, tokens), strict=True)
        return [links.get(n, PairLinks()) for n in range(len(pairs))]

    def _choose(self, first: int, pairs: Sequence[Pair], among: list[int]) -> list[int]:
        now, left = time.monotonic(), self.size - first
        if not first:
            self._began = now
        needed = _MARGIN * (now - self._began) / max(first, 1) * left
        most_words = (self.deadline - now - needed) * len(pairs) / left * self.words / self.seconds
        order = Random(first).sample(among, len(among))
        totals = accumulate(sum(map(len, pairs[n])) for n in order)
        chosen = [n for n, total in zip(order, totals, strict=True) if total <= most_words]
        self.words += sum(len(side) for n in chosen for side in pairs[n])
        return sorted(chosen)

    def _count(self, by_encoder: int, in_all: int, end: int) -> None:
        by_encoder, in_all = self._linked = [self._linked[0] + by_encoder, self._linked[1] + in_all]
        if end == self.size and in_all:
            other = "its student" if self.faster.student else "the HMM"
            logger.info(
                f"The encoder linked {by_encoder:,} pairs, and {other} {in_all - by_encoder:,}"
            )
