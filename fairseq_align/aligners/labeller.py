"""Aligning a corpus without a trained model, after learning from it and from any gold links."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, islice, starmap
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fairseq_align.aligners import (
    CLASSIFIER_FILE,
    EFLOMAL,
    ENCODER,
    ENCODER_FILE,
    HMM,
    HMM_FILE,
    IBM4,
    PROGRAMS,
    EncoderSpec,
)
from fairseq_align.aligners.classifier.fitting import fit
from fairseq_align.aligners.classifier.model import LinkClassifier
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.external.eflomal import eflomal_links
from fairseq_align.aligners.external.ibm4 import ibm4_links
from fairseq_align.aligners.hmm.model import MAX_WORDS, Hmm
from fairseq_align.aligners.hmm.training import Trainer
from fairseq_align.aligners.interface import Aligner, Floats, HardLinks, Posteriors
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.errors import UsageError
from fairseq_align.links.link import PairLinks
from fairseq_align.links.symmetrize import DEFAULT_METHOD, DIRECTIONS, ENSEMBLE
from fairseq_align.runtime.streaming import line_batches
from fairseq_align.text.gold import GoldPair
from fairseq_align.text.parallel import Corpus
from fairseq_align.text.words import NO_WORDS, Pair, word_pair

if TYPE_CHECKING:
    from fairseq_align.aligners.encoder.aligner import Encoder

logger = logging.getLogger(__name__)

_PROGRAMS = {EFLOMAL: eflomal_links, IBM4: ibm4_links}
_NO_PAIR = NO_WORDS, NO_WORDS
_MOST_TO_TUNE_ON = 20_000


class Start(NamedTuple):
    """What an earlier model has learned. If its HMM `has_counted` the corpus, it stays as it is."""

    hmm: Hmm | None = None
    classifier: LinkClassifier | None = None
    has_counted: bool = False


class Labelled(NamedTuple):
    """A pair of the corpus, its links, and the posteriors that they came from."""

    pair: Pair
    links: PairLinks
    posteriors: Posteriors


class _InOrder:
    """An `Aligner` for one pass over the corpus that it has learned from."""

    def __init__(self, results: Iterator[Posteriors]) -> None:
        self._results = results

    def posteriors(self, pairs: Sequence[Pair]) -> list[Posteriors]:
        return list(islice(self._results, len(pairs)))


def symmetrization_for(
    aligner: str, method: str | None = None, threshold: float | None = None
) -> Symmetrization:
    """Choose how to symmetrize the directions of one of the `LABELLERS`."""
    if aligner in PROGRAMS and method == ENSEMBLE:
        raise UsageError(f"{aligner} gives no probabilities for an {ENSEMBLE}. Drop --symmetrize")
    usual = DEFAULT_METHOD if aligner in PROGRAMS else ENSEMBLE
    return Symmetrization.choose(DIRECTIONS, method or usual, threshold, usual)


class Labeller:
    """Learns from one corpus as it is made, and then aligns it.

    Args:
        aligner: one of the `LABELLERS`. An `encoder` joins the HMM, or with `ENCODER` is alone.
        gold: pairs whose links the classifier learns from. They may be in the corpus too.
        with_hmm: train the HMM even if the links do not use it, so that it can be saved.
        deadline: by ``time.monotonic``. The encoder is tuned on the corpus for the time until
            then that labelling will not need.
    """

    def __init__(
        self,
        corpus: Corpus,
        aligner: str = HMM,
        encoder: EncoderSpec | None = None,
        device: str | None = None,
        gold: Iterable[GoldPair] = (),
        start: Start | None = None,
        with_hmm: bool = False,
        deadline: float | None = None,
    ) -> None:
        self._corpus, self._aligner = corpus, aligner
        self._gold = {pair.words: pair for pair in gold if _fits(pair[:2])}
        start = start or Start()
        self._ensemble = Ensemble({}, own_classifier=start.classifier)
        self._hmm, self._trainer = start.hmm, None
        self._found: Iterator[Posteriors] = iter(())
        if aligner in PROGRAMS:
            self._run_program()
            return
        if encoder:
            self._ensemble = self._ensemble.adding_encoder(encoder, device)
        if (aligner == HMM or with_hmm) and not start.has_counted:
            logger.info(f"Labelling {corpus.size:,} pairs with the HMM")
            # Were a gold pair counted twice, each copy would confirm the other's links.
            pairs = chain(self._gold, starmap(word_pair, map(self._given, corpus)))
            self._trainer = Trainer(pairs, start.hmm)
            self._trainer.train()
            self._hmm = self._trainer.model
        if aligner == HMM and self._hmm:
            self._ensemble = self._ensemble.adding({HMM: self._hmm})
        if self._ensemble.encoder and (deadline or self._gold):
            self._teach_encoder(self._ensemble.encoder, deadline)
        elif self._gold:
            self._fit_classifier(self._for_corpus(0))

    def label(self, how: Symmetrization) -> Iterator[Labelled]:
        """Give each pair of the corpus with its links, once. A gold pair has its gold links."""
        ensemble, line = self._for_corpus(len(self._gold)), 0
        for batch in line_batches(self._corpus):
            given = list(map(self._given, batch))
            for pair, seen, found in zip(batch, given, ensemble.posteriors(given), strict=True):
                line += 1
                if not _fits(pair) and self._aligner not in PROGRAMS:  # which have their own limits
                    logger.warning(
                        f"{self._corpus}, line {line}: no links, as it has more than "
                        f"{MAX_WORDS} words on a side"
                    )
                gold = self._gold.get(word_pair(*pair)) if self._gold else None
                links = gold.links if gold else how.links(found, seen, ensemble.classifier)
                yield Labelled(pair, links, found)

    def align(self, pairs: Iterable[Pair]) -> Iterator[PairLinks]:
        """Give the links of text that it did not learn from. A program cannot."""
        for batch in line_batches(pairs):
            yield from self._ensemble.align([pair if _fits(pair) else _NO_PAIR for pair in batch])

    def save(self, folder: Path) -> None:
        """Write the link classifier, and any HMM and weights for an encoder."""
        if (encoder := self._ensemble.encoder) and (encoder.can_join or encoder.weights.adapters):
            encoder.weights.save(folder / ENCODER_FILE)
        if self._hmm:
            self._hmm.save(folder / HMM_FILE)
        self._ensemble.classifier.save(folder / CLASSIFIER_FILE)

    def _given(self, pair: Pair) -> Pair:
        """The pair as the aligners get it."""
        is_gold = self._gold and word_pair(*pair) in self._gold
        return pair if all(pair) and _fits(pair) and not is_gold else _NO_PAIR

    def _for_corpus(self, skipped: int, with_hmm: bool = False) -> Ensemble:
        """An ensemble for the gold pairs and then the corpus, after the first `skipped` of them.

        `with_hmm` adds one that is only kept for the model, and does not label.
        """
        own: dict[str, Aligner] = {HMM: self._hmm} if with_hmm and self._hmm else {}
        if self._aligner in PROGRAMS:
            own[self._aligner] = _InOrder(self._found)
        elif self._trainer and (with_hmm or self._aligner == HMM):
            found = islice(self._trainer.matrices(), skipped, None)
            own[HMM] = _InOrder(Posteriors(matrices) for matrices in found if matrices.size)
        return self._ensemble.adding(own)

    def _run_program(self) -> None:
        found = starmap(HardLinks, _PROGRAMS[self._aligner](self._corpus))
        first = list(islice(found, 1))  # which does all of its work
        self._found = compress(chain(first, found), map(all, map(self._given, self._corpus)))

    def _teach_encoder(self, encoder: "Encoder", deadline: float | None) -> None:
        from fairseq_align.aligners.encoder import teaching

        can_tune = teaching.can_tune()
        if can_tune and deadline and (sample := self._sample(teaching.is_teachable)):
            began = time.monotonic()
            self._relabel(timed := sample[:: len(sample) // 200 + 1])
            pace = (time.monotonic() - began) / len(timed)
            deadline -= pace * self._corpus.size
            seconds = deadline - teaching.gold_seconds(len(self._gold), pace) - time.monotonic()
            encoder = teaching.taught_by_corpus(encoder, sample, self._relabel, seconds)
            self._ensemble = self._ensemble.adding({ENCODER: encoder})
        gold = list(self._gold.values())
        will_learn = can_tune and any(teaching.is_teachable(pair[:2]) for pair in gold)
        if gold and not (will_learn and encoder.can_join):
            self._fit_classifier(self._for_corpus(0))
        elif gold and self._hmm:  # for doing without the encoder, which learns by itself
            self._fit_classifier(self._for_corpus(0, with_hmm=True).without(ENCODER))
        if gold and can_tune:
            ensemble = self._for_corpus(0, with_hmm=True)
            others = self._hmm_matrices([pair[:2] for pair in gold], ensemble)
            left = deadline and deadline - time.monotonic()
            encoder = teaching.taught_by_gold(encoder, list(zip(gold, others, strict=True)), left)
            self._ensemble = self._ensemble.adding({ENCODER: encoder})

    def _sample(self, is_usable: Callable[[Pair], bool]) -> list[tuple[Pair, Floats | None]]:
        """Give pairs from all over the corpus, with the HMM's posteriors."""
        ensemble, step = self._for_corpus(len(self._gold)), self._corpus.size // _MOST_TO_TUNE_ON
        every = (
            each
            for batch in line_batches(filter(all, map(self._given, self._corpus)))
            for each in zip(batch, self._hmm_matrices(batch, ensemble), strict=True)
        )
        chosen = (each for each in islice(every, 0, None, step + 1) if is_usable(each[0]))
        return [(pair, None if found is None else found.copy()) for pair, found in chosen]

    def _hmm_matrices(self, pairs: Sequence[Pair], ensemble: Ensemble) -> list[Floats | None]:
        if HMM not in ensemble.components:
            return [None] * len(pairs)
        return [found.matrices for found in ensemble.components[HMM].posteriors(pairs)]

    def _relabel(self, sample: Sequence[tuple[Pair, Floats | None]]) -> list[PairLinks]:
        known = _InOrder(Posteriors(found) for _, found in sample if found is not None)
        ensemble = self._ensemble.adding({HMM: known} if self._aligner == HMM else {})
        return list(ensemble.align([pair for pair, _ in sample]))

    def _fit_classifier(self, ensemble: Ensemble) -> None:
        logger.info(f"Learning the annotation style of {len(self._gold):,} pairs of gold links")
        gold = list(self._gold.values())
        found = ensemble.mean([(pair.source, pair.target) for pair in gold])
        fitted = fit(self._ensemble.classifier, (each.matrices for each in found), gold)
        self._ensemble = replace(self._ensemble, own_classifier=fitted)


def _fits(pair: Pair) -> bool:
    return len(pair[0]) <= MAX_WORDS and len(pair[1]) <= MAX_WORDS
