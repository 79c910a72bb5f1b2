"""Choosing the part of a large corpus that the HMM learns from, so that its needs have a limit."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from random import Random

from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.hmm.spelling import WordPair
from fairseq_align.aligners.hmm.training import TooManyWordsError, Trainer
from fairseq_align.text.parallel import Corpus

logger = logging.getLogger(__name__)

Texts = Iterable[tuple[str, str]]

# The trainer's temporary files grow with the text, and its memory with the vocabulary.
_MOST_BYTES, _MOST_ROWS = 300_000_000, 1_500_000


def share_to_learn(corpus: Corpus) -> float:
    """Return the share of the pairs that the HMM learns from, if their vocabulary allows it."""
    return _MOST_BYTES / max(corpus.size_in_bytes, _MOST_BYTES)


def trainer_for(
    corpus: Corpus, words: Callable[[Texts], Iterable[WordPair]], parent: Hmm | None
) -> tuple[Trainer, float]:
    """Return a trainer that has read the corpus or a sample of it, and the share that it has read.

    Args:
        words: turns the chosen pairs into all that the HMM learns from.
    """
    share = share_to_learn(corpus)
    # The parent's words take memory too, but even a full model must be able to learn more.
    most_rows = max(_MOST_ROWS - (len(parent.hashes) if parent else 0), _MOST_ROWS // 5)
    while share * corpus.size >= 1:
        if share < 1:
            logger.info(f"Taking a sample of about {share * corpus.size:,.0f} pairs to learn from")
        with suppress(TooManyWordsError):
            return Trainer(words(_sample(corpus, share)), parent, most_rows), share
        logger.info("The text has too many different words to keep them all in memory")
        share /= 2
    return Trainer(words(_sample(corpus, share)), parent), share


def _sample(corpus: Corpus, share: float) -> Texts:
    """Each pair has the same chance, so the order of the corpus does not matter."""
    random = Random(0).random
    return (texts for texts in corpus.texts() if random() < share)
