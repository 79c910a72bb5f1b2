"""Fitting a `LinkClassifier` to gold links."""

from collections.abc import Iterable, Sequence

import numpy as np

from fairseq_align.aligners.classifier.features import FEATURES, candidates
from fairseq_align.aligners.classifier.model import LinkClassifier, own_hashes
from fairseq_align.aligners.compiling import compiled
from fairseq_align.aligners.hmm.pair_table import Integers
from fairseq_align.aligners.interface import Floats
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.gold import GoldPair
from fairseq_align.text.private_words import private_words

# Possible links often cover whole phrases, and finding them changes the AER only a little.
POSSIBLE_WEIGHT = 0.1
_FEWEST_SIGHTINGS = 3
_EPOCHS, _SHARED_RATE, _WORD_RATE = 6, 0.3, 0.08
# AdaGrad starts from these sums of squares. The larger one is for a classifier that has learned
# from gold links before, so that a few more pairs do not undo what many pairs taught it.
_FIRST_SQUARES, _FIRST_SQUARES_AFTER_GOLD = 1.0, 1000.0


def answers(links: Integers, gold: PairLinks) -> Floats:
    """Return ``(links, 2)``: whether each link is in the gold, and its weight in the loss."""
    right = dict.fromkeys(gold.possible, (1, POSSIBLE_WEIGHT)) | dict.fromkeys(gold.sure, (1, 1.0))
    targets = (right.get(Link(*link), (0, 1.0)) for link in links.tolist())
    return np.fromiter(targets, np.dtype((np.float32, 2)), len(links))


def fit(
    start: LinkClassifier, posteriors: Iterable[Floats], gold: Sequence[GoldPair]
) -> LinkClassifier:
    """Return a copy of `start` that has learned the annotation style of `gold`.

    Frequent words get weights of their own, unless they are private words.
    """
    pairs = [pair.words for pair in gold]
    sentences = ((side, private_words(side)) for pair in pairs for side in pair)
    public = (w for side, private in sentences for n, w in enumerate(side) if n not in private)
    hashes, sightings = np.unique(own_hashes(public), return_counts=True)
    frequent = hashes[sightings >= min(_FEWEST_SIGHTINGS, sightings.max(initial=0))]
    # Having a hash shows that it has learned from gold, so it gets one even if it has no words.
    hashes = np.union1d(start.hashes, frequent if len(frequent) else own_hashes([""]))
    by_word = np.repeat(start.by_word[:, -1:], len(hashes) + 1, axis=1)
    by_word[:, hashes.searchsorted(start.hashes)] = start.by_word[:, :-1]
    classifier = LinkClassifier(start.weights.copy(), hashes, by_word)

    features, rows, targets = [], [], []
    for matrices, pair, (_, _, links) in zip(posteriors, pairs, gold, strict=True):
        found = candidates(matrices, pair)
        features.append(found.features)
        rows.append(classifier.rows(pair, found.links))
        targets.append(answers(found.links, links))
    examples = np.concatenate(features), np.concatenate(rows, 1), np.concatenate(targets)
    first = _FIRST_SQUARES_AFTER_GOLD if start.knows_gold else _FIRST_SQUARES
    squares = np.full_like(classifier.weights, first), np.full_like(by_word, _FIRST_SQUARES)
    random = np.random.default_rng(0)
    for _ in range(_EPOCHS):
        order = random.permutation(len(examples[0]))
        _descend(order, *examples, classifier.weights, by_word, *squares)
    return classifier


@compiled
def _descend(
    order: Integers,
    features: Floats,
    rows: Integers,
    targets: Floats,
    weights: Floats,
    by_word: Floats,
    squares: Floats,
    squares_by_word: Floats,
) -> None:
    """Run one epoch of AdaGrad. A rare word's weights stay close to the shared weights."""
    for n in order:
        score = 0.0
        for k in range(FEATURES):
            score += features[n, k] * weights[k]
            for side, feature in np.ndindex(2, 2):
                score += features[n, k] * by_word[side, rows[side, n, feature], k]
        error = ((1 + np.tanh(score / 2)) / 2 - targets[n, 0]) * targets[n, 1]
        for k in range(FEATURES):
            slope = error * features[n, k]
            squares[k] += slope**2
            weights[k] -= _SHARED_RATE * slope / np.sqrt(squares[k])
            for side, feature in np.ndindex(2, 2):
                place = side, rows[side, n, feature], k
                squares_by_word[place] += slope**2
                by_word[place] -= _WORD_RATE * slope / np.sqrt(squares_by_word[place])
