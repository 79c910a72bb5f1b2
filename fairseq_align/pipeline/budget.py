"""Sharing out ``--minutes``: training gets what the steps before and after it leave."""

import logging
import time
from dataclasses import replace
from typing import Any

from fairseq_align.generation.forced import ForcedAligner, Reach
from fairseq_align.links.confidence import VOTE
from fairseq_align.pipeline.engine import Engine
from fairseq_align.pipeline.folder import DIRECTIONS
from fairseq_align.pipeline.prepare import HELD_OUT_MOST, HELD_OUT_SHARE
from fairseq_align.text.parallel import Corpus
from fairseq_align.text.preparation import Preparation
from fairseq_align.text.subwords import Subwords
from fairseq_align.voting.vote import Vote

logger = logging.getLogger(__name__)

_SAMPLE_PAIRS = 200, 1000  # the fewer, the more padding there is, and the higher the estimate
_SMALLEST_SHARE = 0.1


def seconds_to_align(
    network: Any, corpus: Corpus, subwords: Subwords, prepared: Preparation, vote: Vote | None
) -> float:
    """Time an untrained network on an even sample of the corpus, and scale up."""
    aligner = ForcedAligner([network.eval()], Reach(prepared.longest, prepared.window))
    engine = Engine(dict.fromkeys(DIRECTIONS, aligner), subwords, corpus.tokenize, ("", ""))
    if vote:
        engine = replace(engine, method=VOTE, vote=vote)
    sample = corpus.sample(min(max(corpus.size // 15, _SAMPLE_PAIRS[0]), _SAMPLE_PAIRS[1]))
    next(engine.align([[("warm", "up")]]))
    start = time.monotonic()
    count = sum(1 for _ in engine.align([sample]))
    return (time.monotonic() - start) * corpus.size / max(count, 1)


def training_seconds(
    minutes: float, spent: float, startup: float, aligning: float, pairs: int
) -> float:
    """Give the time that each direction may train for.

    Args:
        spent: the seconds used so far.
        startup: how long this process took to import fairseq and parse its flags.
        aligning: the seconds needed to align the corpus of `pairs` pairs.
    """
    # The last validation scores the held-out pairs, each at some times the cost of aligning it.
    closing = 3 * aligning * min(HELD_OUT_MOST / pairs, HELD_OUT_SHARE) + aligning + 4
    left = 60 * minutes - spent - 2 * startup - closing
    least = _SMALLEST_SHARE * 60 * minutes
    if left < least:
        logger.warning(
            f"--minutes {minutes:g} is too little for this corpus on this machine: the other steps "
            f"alone take about {minutes - left / 60:.1f} minutes. Training gets {least:.0f} s"
        )
    return max(left, least)
