"""Labels by a vote of the statistical model that a corpus teaches, an encoder, or both."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice, starmap
from pathlib import Path

import numpy as np

from fairseq_align.files.streaming import line_batches
from fairseq_align.hmm.lattice import Floats
from fairseq_align.hmm.model import MAX_WORDS, Hmm
from fairseq_align.hmm.spelling import WordPair
from fairseq_align.hmm.training import Trainer
from fairseq_align.links.link import Link
from fairseq_align.links.symmetrize import Links
from fairseq_align.text.gold import GoldPair
from fairseq_align.text.parallel import Corpus
from fairseq_align.text.words import Sentence, word_pair
from fairseq_align.voting.fitting import fit
from fairseq_align.voting.judge import Judge
from fairseq_align.voting.vote import ENCODER, HMM, HMM_FILE, JUDGE_FILE, Voice, Vote

logger = logging.getLogger(__name__)

_NOTHING: WordPair = ((), ())


class Teacher:
    """Labels one corpus.

    Args:
        gold: pairs whose links teach the `judge`. They may be in the corpus too.
        parent: a model folder whose statistical model and judge to go on from.
    """

    def __init__(
        self,
        corpus: Corpus,
        encoder: Voice | None = None,
        gold: Iterable[GoldPair] = (),
        parent: Path | None = None,
    ) -> None:
        self._corpus = corpus
        self._gold = {pair.words: pair.links for pair in gold if _fits(pair.words)}
        self._vote = Vote({ENCODER: encoder} if encoder else {})
        self._parent = Hmm.load(parent / HMM_FILE) if parent else None
        self._trainer: Trainer | None = None
        self._hmm_votes = False
        self.judge = self._hmm_judge = Judge.load(parent / JUDGE_FILE) if parent else Judge.usual()

    def learn(self, votes: bool = True) -> None:
        """Train the statistical model. Unless it `votes`, it is only there to be saved."""
        logger.info(f"Labelling {self._corpus.size:,} pairs with the HMM")
        self._trainer = Trainer(self._pairs(warn=True), self._parent)
        self._trainer.train()
        self._hmm_votes = votes
        if self._gold:
            logger.info(f"Learning the habits of {len(self._gold):,} pairs of gold links")
            pairs, links, start = list(self._gold), list(self._gold.values()), self.judge
            own = list(islice(self._trainer.readings(), len(pairs)))
            self.judge = self._hmm_judge = fit(start, own, pairs, links)
            if self._vote.voices:  # the labels have a voice that the folder will not
                voted = self._vote.readings(pairs, {HMM: own} if votes else {})
                self.judge = fit(start, voted, pairs, links)

    def save(self, folder: Path) -> None:
        assert self._trainer is not None
        self._trainer.model.save(folder / HMM_FILE)
        self._hmm_judge.save(folder / JUDGE_FILE)

    def readings(self) -> Iterator[tuple[Floats, WordPair]]:
        """Give the vote on each pair of the corpus, and its words. One that is gold has none."""
        own = self._trainer.readings() if self._trainer and self._hmm_votes else None
        own = own and islice(own, len(self._gold), None)
        pairs = islice(self._pairs(warn=self._trainer is None), len(self._gold), None)
        for batch in line_batches(pairs):
            given = {HMM: (r for r in islice(own, len(batch)) if r.size)} if own else {}
            voted = self._vote.readings([pair for pair in batch if pair is not _NOTHING], given)
            for pair in batch:
                yield np.zeros((2, 0, 0), np.float32) if pair is _NOTHING else next(voted), pair
            deque(voted, maxlen=0)  # so that `own` passes any empty pairs at the batch's end

    def read(self, text: Iterable[tuple[Sentence, Sentence]]) -> Iterator[tuple[Floats, WordPair]]:
        """Give the same for text that it did not learn from."""
        model = self._trainer.model if self._trainer and self._hmm_votes else None
        for pair in starmap(word_pair, text):
            if _fits(pair) and all(pair):
                given = {HMM: model.read([pair])} if model else {}
                yield next(self._vote.readings([pair], given)), pair
            else:
                yield np.zeros((2, 0, 0), np.float32), _NOTHING

    def _pairs(self, warn: bool) -> Iterator[WordPair]:
        """The gold first. Were its pairs counted twice, each would vouch for its twin."""
        yield from self._gold
        for number, (source, target) in enumerate(self._corpus, 1):
            pair = word_pair(source, target)
            if warn and not _fits(pair):
                logger.warning(
                    f"{self._corpus}, line {number}: no links, as it has more than "
                    f"{MAX_WORDS} words on a side"
                )
            yield pair if _fits(pair) and all(pair) and pair not in self._gold else _NOTHING


def _fits(pair: WordPair) -> bool:
    return max(map(len, pair)) <= MAX_WORDS


def directions(reading: Floats) -> tuple[Links, Links]:
    """Give each direction's own links: for each word its likeliest partner, if that is not NULL."""
    if not reading.size:
        return frozenset(), frozenset()
    forward, reverse = reading[0].T, reading[1]
    return (
        frozenset(Link(i, j) for j, i in _partners(forward)),
        frozenset(Link(i, j) for i, j in _partners(reverse)),
    )


def _partners(rows: Floats) -> Iterator[tuple[int, int]]:
    (linked,) = np.nonzero(rows.max(1) > 1 - rows.sum(1))
    return zip(linked.tolist(), rows.argmax(1)[linked].tolist(), strict=True)
