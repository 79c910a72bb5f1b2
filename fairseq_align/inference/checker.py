"""Checking a stream of pairs with a model."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.checking import DOUBTFUL, TOO_LONG, Check, judge
from fairseq_align.inference.engine import Engine, Side
from fairseq_align.runtime.streaming import line_batches
from fairseq_align.text.results import alignment_of
from fairseq_align.text.words import is_huge

_REACH = 2  # how many lines a pair may have slipped by
_LEAD = 0.2  # of a neighbour's score, for a pair to count as shifted

_Texts = tuple[str, str]
_Window = tuple[list[_Texts], range]  # some pairs, and those of them that are to be checked


def check_pairs(engine: Engine, pairs: Iterable[_Texts]) -> Iterator[Check]:
    """Give a verdict on each."""
    directions = engine.directions(None)
    if engine.ensemble.networks:
        engine.ensemble.networks.require_attention(directions)
    how, line = engine.symmetrization(directions), 1
    split = partial(engine.split, outcome="scores 0")
    for texts, own in _windows(engine.watched(line_batches(pairs))):
        sides = [
            (split(source, line + n), split(target, line + n, "target"))
            for n, (source, target) in enumerate(texts, -own.start)
        ]
        checks = dict(zip(own, _judged(engine, [sides[n] for n in own], how), strict=True))
        trials = [
            (n, pair)
            for n in own
            if checks[n].score < DOUBTFUL and all(side.given for side in sides[n])
            for k in range(max(n - _REACH, 0), min(n + _REACH + 1, len(sides)))
            for pair in ((sides[k][0], sides[n][1]), (sides[n][0], sides[k][1]))
            if k != n
        ]
        others = _judged(engine, [pair for _, pair in trials], how)
        shifted = {
            n
            for (n, _), other in zip(trials, others, strict=True)
            if other.score > max(checks[n].fit + _LEAD, DOUBTFUL)
        }
        yield from (check.shifted() if n in shifted else check for n, check in checks.items())
        line += len(own)


def _judged(engine: Engine, pairs: Sequence[tuple[Side, Side]], how: Symmetrization) -> list[Check]:
    given = [(source.given, target.given) for source, target in pairs]
    checks, ensemble = [], engine.ensemble
    found = zip(pairs, ensemble.align(given, how), ensemble.support(given), strict=True)
    for (source, target), links, support in found:
        chances = np.zeros((len(source.sentence), len(target.sentence)), np.float32)
        for link, confidence in links.confidences.items():
            chances[link] = confidence * (1 if support is None else support[link])
        translated = chances.max(1, initial=0), chances.max(0, initial=0)
        alignment = alignment_of(source.sentence, target.sentence, links)
        is_read = _is_read(source) and _is_read(target)
        checks.append(judge(alignment, translated) if is_read else Check(alignment, 0, [TOO_LONG]))
    return checks


def _is_read(side: Side) -> bool:
    return bool(side.given) or not (side.sentence or is_huge(side.sentence.text))


def _windows(batches: Iterable[Sequence[_Texts]]) -> Iterator[_Window]:
    """Give each batch with its neighbours from the batches before and after it."""
    before: list[_Texts] = []
    batch: Sequence[_Texts] = []
    for following in chain(batches, [[]]):
        if batch:
            yield (
                [*before, *batch, *following[:_REACH]],
                range(len(before), len(before) + len(batch)),
            )
        before, batch = list(batch[-_REACH:]), following
