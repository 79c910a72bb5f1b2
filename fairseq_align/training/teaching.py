"""Letting the encoder label a sample of the corpus, and teaching its student from those links."""

import logging
import math
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np

from fairseq_align.aligners import ENCODER, HMM
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.interface import LinkProbabilities, Posteriors
from fairseq_align.aligners.sentences.long_pairs import is_long
from fairseq_align.aligners.student.graph import Evidence
from fairseq_align.aligners.student.vocabulary import public_words, vocabulary_of, word_vectors
from fairseq_align.files.progress import counter
from fairseq_align.text.tokens import token_pair
from fairseq_align.text.words import Pair
from fairseq_align.training.division import Division
from fairseq_align.training.learning import Learned, WarmStart, learn

logger = logging.getLogger(__name__)

# A student that has learned from fewer pairs can be worse than the HMM.
_FEWEST_PAIRS = 200
_MOST_WORDS = 600_000  # in the pairs that it learns from, which limits its time and memory
_VOCABULARY_PAIRS = 200_000
# The time to link a pair with the student, and to learn from one, as multiples of the HMM's time.
_LINKING_COST, _LEARNING_COST = 4, 25
_FEWEST_SECONDS = 5  # for learning


def with_student(learned: Learned, deadline: float | None, hmm: Hmm | None = None) -> Learned:
    """Teach a student, if there is an encoder. The two then share the work on the corpus.

    Args:
        deadline: for the links of the whole corpus, by ``time.monotonic``.
        hmm: for the student to read, if the encoder works alone. A deadline makes one if needed.
    """
    teacher, sources = learned.corpus_ensemble, learned.sources
    hmm, encoder = teacher.hmm or hmm, teacher.encoder
    if encoder and deadline and not hmm:
        hmm = learn(replace(sources, encoder=None, gold={}), WarmStart()).corpus_ensemble.hmm
    if not (hmm and encoder):
        return learned
    from fairseq_align.aligners.encoder.word_rows import word_rows  # these import torch
    from fairseq_align.aligners.student.fitting import fit

    faster = teacher.without(ENCODER).adding({HMM: hmm})
    division = Division(faster, sources.train.size, deadline or math.inf)
    learned = replace(learned, division=division)
    sample, counts = _sample(learned)
    if len(sample) < _FEWEST_PAIRS:
        _label(sample, teacher, division)
        return learned
    vectors = word_vectors(counts, partial(word_rows, encoder), hmm)
    evidence, linking_seconds = _label(sample, teacher, division)
    vocabulary = vocabulary_of((each.pair for each in evidence), *vectors)
    # The number of frequent words shows how much text a student has learned from.
    old = None if encoder.pretrained.is_new else teacher.student
    if old and len(old.vocabulary.frequent) > 2 * len(vocabulary.frequent):
        logger.info("Keeping the student of --from, which has learned from much more text")
        return learned
    logger.info(f"Teaching a student from the encoder's links of {len(evidence):,} pairs")
    answers = map(partial(_probabilities, teacher), division.known.values(), evidence)
    student = fit(
        list(zip(evidence, answers, strict=True)),
        vocabulary,
        hmm,
        teacher.classifier,
        max(division.deadline - time.monotonic() - linking_seconds, _FEWEST_SECONDS),
    )
    division.faster = replace(faster, student=student)
    return replace(learned, ensemble=replace(learned.ensemble, student=student))


def _sample(learned: Learned) -> tuple[list[tuple[int, Pair]], Counter[str]]:
    """Return pairs from all over the corpus in random order, by index, and many pairs' words."""
    corpus = learned.sources.train
    order = Random(0).sample(range(corpus.size), min(corpus.size, _VOCABULARY_PAIRS))
    wanted = set(order)
    texts = {index: pair for index, pair in enumerate(corpus.texts()) if index in wanted}
    sample, counts, words = [], Counter[str](), 0
    for index in order:
        pair = token_pair(learned.given(corpus.splitting.split_pair(texts.pop(index))))
        counts.update(public_words(pair))
        if words < _MOST_WORDS and all(pair) and not is_long(pair):
            sample.append((index, pair))
            words += sum(map(len, pair))
    return sample, counts


def _label(
    sample: list[tuple[int, Pair]], teacher: Ensemble, division: Division
) -> tuple[list[Evidence], float]:
    """Add the start of `sample` to the pairs that `division` knows, as far as the time allows.

    Returns:
        What the HMM knows of those pairs, and the seconds that the student will need for the rest.
    """
    hmm = division.faster.hmm
    assert hmm
    evidence: list[Evidence] = []
    hmm_seconds, linking = math.inf, 0.0  # for one pair, and for the corpus
    with counter("Encoder", len(sample), " pairs") as advance:
        for first in range(0, len(sample), _FEWEST_PAIRS):
            indices, pairs = zip(*sample[first : first + _FEWEST_PAIRS], strict=True)
            began = time.monotonic()
            found = list(hmm.matrices_and_odds([(s.words, t.words) for s, t in pairs]))
            hmm_seconds = min(hmm_seconds, (time.monotonic() - began) / len(pairs))
            evidence += [Evidence(pair, *each) for pair, each in zip(pairs, found, strict=True)]
            posteriors = (Posteriors(matrices) for matrices, _ in found)
            estimates = teacher.estimates(pairs, hmm_posteriors=posteriors)
            division.known.update(zip(indices, estimates, strict=True))
            division.seconds += (spent := time.monotonic() - began)
            division.words += sum(len(side) for pair in pairs for side in pair)
            advance(len(pairs))
            linking = _LINKING_COST * hmm_seconds * division.size
            learning = _LEARNING_COST * hmm_seconds * len(evidence)
            if time.monotonic() + spent + learning + linking > division.deadline:
                break
    return evidence, linking


def _probabilities(
    teacher: Ensemble, estimate: Posteriors | LinkProbabilities, evidence: Evidence
) -> LinkProbabilities:
    """An encoder without a classifier of its own leaves its posteriors to the link classifier."""
    if isinstance(estimate, LinkProbabilities):
        return estimate
    source, target = evidence.pair
    links, chances = teacher.classifier.chances(estimate.matrices, (source.words, target.words))
    matrix = np.zeros_like(evidence.odds)
    matrix[tuple(links.T)] = chances
    return LinkProbabilities(matrix)
