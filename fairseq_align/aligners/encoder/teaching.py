"""Teaching an encoder the annotation style of a user's gold links."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec

import torch

from fairseq_align.aligners.encoder.aligner import Encoder
from fairseq_align.aligners.encoder.tuning import BATCH_PAIRS, Example, Rates, batches, tuned
from fairseq_align.aligners.interface import Floats
from fairseq_align.errors import missing_library
from fairseq_align.text.gold import GoldPair
from fairseq_align.text.words import Pair

logger = logging.getLogger(__name__)

_LEARNING_RATES = Rates(6e-4, 8e-3)
# Tuning runs for 2 to 8 epochs, as near to 220 batches as that allows.
_GOLD_EPOCHS, _GOLD_STEPS = (2, 8), 220
_FEWEST_SECONDS = 60  # gold links help so much that tuning may overrun a time limit
_LONGEST = 120  # words on a side; longer pairs would take too much memory


def is_teachable(pair: Pair) -> bool:
    """Return whether a pair is short enough to learn from."""
    return all(0 < len(side) <= _LONGEST for side in pair)


def _gold_epochs(pairs: int) -> int:
    fewest, most = _GOLD_EPOCHS
    return min(max(round(_GOLD_STEPS * BATCH_PAIRS / pairs), fewest), most)


def taught_by_gold(
    encoder: Encoder, gold: Sequence[tuple[GoldPair, Floats | None]], seconds: float | None
) -> Encoder:
    """Tune the adapters and the classifier. Each gold pair comes with the HMM's posteriors."""
    if find_spec("peft") is None:
        raise missing_library("teaching gold links to an encoder", "peft")
    examples = []
    for pair, others in gold:
        if is_teachable(pair[:2]):
            examples.append(Example.of(pair[:2], pair.links, others))
        elif all(pair[:2]):
            logger.warning(
                f"the encoder does not learn from the gold pair {pair.source.text[:40]!r}..., "
                f"because it has more than {_LONGEST} words on a side"
            )
    if not examples:
        return encoder
    logger.info(f"Tuning the encoder on {len(examples):,} pairs of gold links")
    steps = batches(examples, _gold_epochs(len(examples)))
    weights = tuned(encoder, steps, _LEARNING_RATES, seconds and max(seconds, _FEWEST_SECONDS))
    if weights.classifier:
        weights = replace(weights, classifier=weights.classifier | {"knows_gold": torch.ones(())})
    return encoder.with_weights(weights)
