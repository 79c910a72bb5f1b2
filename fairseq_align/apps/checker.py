"""Checking a stream of pairs with a model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from fairseq_align.aligners import HMM
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.batches import Batch, Side, TextExaminer, checked_side
from fairseq_align.apps.checking import DOUBTFUL, TOO_LONG, Check, judge, with_tags
from fairseq_align.apps.inputs import PairInput
from fairseq_align.files.progress import progress
from fairseq_align.text.results import alignment_of
from fairseq_align.text.splitting import TextPair
from fairseq_align.text.tokens import token_pair, tokens_of
from fairseq_align.text.words import is_huge

_LARGEST_SHIFT = 2  # in lines
_LEAD = 0.2  # how much better a neighbour must score, for a pair to count as shifted


def check_pairs(
    examiner: TextExaminer, options: Symmetrization, text: PairInput
) -> Iterator[Check]:
    """Yield a verdict on each pair of `text`."""
    if hmm := examiner.ensemble.hmm:  # or a bad pair of the training text would confirm itself
        ensemble = examiner.ensemble.adding({HMM: hmm.without_own_counts()})
        examiner = replace(examiner, ensemble=ensemble)
    total = text.count()
    pairs, untagged = text.read()
    windows = _with_neighbours(examiner.batches(text, pairs))
    checks = chain.from_iterable(_check_batch(examiner, options, *window) for window in windows)
    for check in progress(checks, "Checking", total) if text.text else checks:
        yield with_tags(check, untagged.next_unit()) if untagged else check


def _check_batch(
    examiner: TextExaminer, options: Symmetrization, batch: Batch, own: range
) -> Iterator[Check]:
    """Check the pairs `own` of `batch`. Its other pairs are only their neighbours."""
    ensemble = examiner.ensemble_for(batch.reading)
    words = map(batch.reading.splitting.split_pair, batch.pairs)
    sides = [
        (
            checked_side(ensemble, source, line, "source", outcome="scores 0"),
            checked_side(ensemble, target, line, "target", outcome="scores 0"),
        )
        for line, (source, target) in enumerate(words, batch.first_line)
    ]
    checks = dict(zip(own, _judged(ensemble, [sides[n] for n in own], options), strict=True))
    trials = [
        (n, pair)
        for n in own
        if checks[n].score < DOUBTFUL and all(side.given for side in sides[n])
        for k in range(max(n - _LARGEST_SHIFT, 0), min(n + _LARGEST_SHIFT + 1, len(sides)))
        for pair in ((sides[k][0], sides[n][1]), (sides[n][0], sides[k][1]))
        if k != n
    ]
    others = _judged(ensemble, [pair for _, pair in trials], options)
    shifted = {
        n
        for (n, _), other in zip(trials, others, strict=True)
        if other.score > max(checks[n].fit + _LEAD, DOUBTFUL)
    }
    return (check.shifted() if n in shifted else check for n, check in checks.items())


def _judged(
    ensemble: Ensemble, pairs: Sequence[tuple[Side, Side]], options: Symmetrization
) -> list[Check]:
    given = [token_pair((source.given, target.given)) for source, target in pairs]
    found = zip(pairs, ensemble.align_tokens(given, options), ensemble.support(given), strict=True)
    checks = []
    for sides, links, support in found:
        source, target = (tokens_of(side.sentence) for side in sides)
        chances = np.zeros((len(source), len(target)), np.float32)
        for link, confidence in links.confidences.items():
            chances[link] = confidence * (1 if support is None else support[link])
        alignment = alignment_of(source, target, links)
        if all(map(_was_read, sides)):
            checks.append(judge(alignment, (chances.max(1, initial=0), chances.max(0, initial=0))))
        else:
            checks.append(Check(alignment, 0, [TOO_LONG]))
    return checks


def _was_read(side: Side) -> bool:
    return bool(side.given) or not (side.sentence or is_huge(side.sentence.text))


def _with_neighbours(batches: Iterable[Batch]) -> Iterator[tuple[Batch, range]]:
    """Yield each batch with some pairs of the batches beside it, and the place of its own pairs."""
    before: Sequence[TextPair] = []
    batch = None
    for following in chain(batches, [None]):
        if batch:
            after = following.pairs[:_LARGEST_SHIFT] if following else []
            pairs = [*before, *batch.pairs, *after]
            own = range(len(before), len(before) + len(batch.pairs))
            yield Batch(batch.first_line - len(before), pairs, batch.reading), own
            before = batch.pairs[-_LARGEST_SHIFT:]
        batch = following
