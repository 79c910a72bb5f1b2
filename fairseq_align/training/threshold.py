"""Choosing a model's threshold and its style for function words on development links."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.language_check import has_swapped_words
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.batches import within_limit
from fairseq_align.links.confidence import DEFAULT_THRESHOLD
from fairseq_align.links.link import FunctionWords, PairLinks
from fairseq_align.links.score import Score, score
from fairseq_align.links.symmetrize import ENSEMBLE
from fairseq_align.model import Model
from fairseq_align.text.words import Pair
from fairseq_align.training.plan import Plan

logger = logging.getLogger(__name__)

_THRESHOLDS = [step / 20 for step in range(2, 20)]


class _Trial(NamedTuple):
    function_words: FunctionWords
    threshold: float
    result: Score


def with_threshold(model: Model, plan: Plan) -> Model:
    """Return the model with the threshold and the style that ``--gold`` chose, or its parent's."""
    if model.manifest.symmetrize != ENSEMBLE:
        return model
    threshold, function_words, ensemble = None, model.manifest.function_words, model.ensemble
    if plan.gold:
        pairs = [(within_limit(ensemble, s), within_limit(ensemble, t)) for s, t, _ in plan.gold]
        if ensemble.hmm and has_swapped_words(ensemble.hmm, pairs):
            ensemble = replace(ensemble, is_flipped=True)
        gold = [pair.links for pair in plan.gold]
        trials = [_trial(ensemble, pairs, gold, "attach")]
        if ensemble.knows_kinds:
            trials.append(_trial(ensemble, pairs, gold, "skip"))
        function_words, threshold, result = min(trials, key=lambda trial: trial.result.aer)
        settings = f"the threshold {threshold}"
        if ensemble.knows_kinds:
            settings += f" with --function-words {function_words}"
        logger.info(f"--gold: {result}, at {settings}, which the model keeps")
    elif plan.parent and not plan.sources.gold:
        old = plan.parent.manifest
        if ensemble.suits(old.components.names, old.function_words):
            threshold, function_words = old.threshold, old.function_words
    chosen = {"threshold": threshold, "function_words": function_words}
    return replace(model, manifest=msgspec.structs.replace(model.manifest, **chosen))


def _trial(
    ensemble: Ensemble, pairs: list[Pair], gold: list[PairLinks], function_words: FunctionWords
) -> _Trial:
    """Score one style at its best threshold."""
    options = Symmetrization(threshold=_THRESHOLDS[0], function_words=function_words)
    found = list(ensemble.align(pairs, options))
    threshold = best_threshold(found, gold)
    kept = (links.above(threshold) for links in found)
    return _Trial(function_words, threshold, score(zip(kept, gold, strict=True)))


def best_threshold(found: Sequence[PairLinks], gold: Sequence[PairLinks]) -> float:
    """Return the threshold with the lowest AER, smoothed over its neighbours against noise."""
    pairs = list(zip(found, gold, strict=True))
    rates = [score((links.above(t), right) for links, right in pairs).aer for t in _THRESHOLDS]
    smooth = np.convolve(np.pad(rates, 1, "edge"), [1, 2, 1], "valid").round(6).tolist()
    ranked = zip(smooth, _THRESHOLDS, strict=True)
    return min(ranked, key=lambda item: (item[0], abs(item[1] - DEFAULT_THRESHOLD)))[1]
