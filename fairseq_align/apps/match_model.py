"""A small neural network that tells good translations from partial and from unrelated ones."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairseq_align.aligners.interface import Floats
from fairseq_align.apps.checking import ADDITION, FLAGGED_BELOW, MISMATCH, OMISSION
from fairseq_align.apps.match_features import COVERAGES, Doubles, ScoredSide, features

FITTED = Path(__file__).with_name("match_models.json")  # scripts/fit_check.py writes it
FAULTS = OMISSION, ADDITION, MISMATCH
LENGTHS = np.log1p([8, 17, 34, 70])  # of the source, in letters
_TEMPERATURE = 2  # spreads the scores, which would otherwise nearly all be close to 0 or 1


class MatchModel(NamedTuple):
    """A network with one hidden layer. It returns the log odds of each fault against a good pair.

    Attributes:
        hidden: ``(features + 1, units)``. The last row is the bias.
        output: ``(units + 1, faults)``, likewise.
        limits: for each of `LENGTHS`, the log odds of a fault at which a pair is flagged. Short
            strings are often translated freely, so their limit is higher.
    """

    hidden: Floats
    output: Floats
    limits: Floats

    def logits(self, features: Doubles) -> Doubles:
        """Map ``(pairs, features)`` to ``(pairs, faults)``."""
        return _layer(np.tanh(_layer(features, self.hidden)), self.output)

    def judge(self, pairs: Sequence[tuple[ScoredSide, ScoredSide]]) -> list[tuple[float, str]]:
        """Return each pair's score from 0 to 1, and its likeliest fault."""
        if not pairs:
            return []
        logits = self.logits(inputs := features(pairs))
        excess = np.logaddexp.reduce(logits, 1) - np.interp(inputs[:, 0], LENGTHS, self.limits)
        scores = 1 / (1 + np.exp(excess / _TEMPERATURE))
        # The network knows only large faults, so it cannot rank the pairs that have none.
        margins = (scores - FLAGGED_BELOW).clip(min=0)
        scores -= margins * (1 - inputs[:, COVERAGES].min(1))
        return list(zip(scores.tolist(), np.take(FAULTS, logits.argmax(1)).tolist(), strict=True))


def _layer(inputs: Doubles, weights: Floats) -> Doubles:
    # The operator @ would wake BLAS's threads, which then keep the cores of other workers busy.
    outputs: Doubles = np.einsum("pi,io->po", inputs, weights[:-1].astype(float)) + weights[-1]
    return outputs


@cache
def match_model(has_encoder: bool) -> MatchModel:
    """Return the network for an encoder's confidences, or the one for all other aligners."""
    arrays = json.loads(FITTED.read_text())["encoder" if has_encoder else "hmm"]
    return MatchModel(*(np.array(array, np.float32) for array in arrays))
