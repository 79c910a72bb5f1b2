"""Dividing ``--minutes``: the networks get the time that the other steps do not need.

We estimate the later steps from work that was timed on the whole corpus. A short sample could
fall in a busy moment, and leave the networks too little time.
"""

import logging
import time

from fairseq_align.aligners import ENCODER
from fairseq_align.errors import UsageError
from fairseq_align.training.config import DataConfig, require_positive

logger = logging.getLogger(__name__)

# Aligning the corpus both ways takes about as long as training one direction on this much of it.
EPOCHS_TO_ALIGN = 0.3
# By this share of the time, an encoder and its student have linked the corpus.
LABELLING_SHARE, LINKING_SHARE = 1 / 3, 0.92  # with networks, and without
_SMALLEST_SHARE = 0.5
_SAVING_SECONDS = 4


def linking_deadline(data: DataConfig, minutes: float | None) -> float | None:
    """Return the deadline for the links of `label` or `prepare`, by ``time.monotonic``."""
    if minutes is None:
        return None
    require_positive(minutes)
    if not (data.encoder or data.labels == ENCODER):
        raise UsageError(
            "--minutes limits only an encoder's work. Add --encoder, or drop --minutes"
        )
    return time.monotonic() + 60 * minutes * LINKING_SHARE


def training_seconds(minutes: float, spent: float, startup: float, labelling: float) -> float:
    """Return the time for training. The schedule reserves a part of it for aligning the corpus.

    Args:
        spent: the seconds used so far.
        startup: how long this process took to import fairseq and parse its flags.
        labelling: how long the last pass of `prepare` took. Aligning repeats that work.
    """
    left = 60 * minutes - spent - 2 * startup - labelling - _SAVING_SECONDS
    least = _SMALLEST_SHARE * 60 * minutes
    if left < least:
        logger.warning(
            f"--minutes {minutes:g} is too little for this corpus on this machine. The networks "
            f"get half, so the run will take about {minutes + (least - left) / 60:.1f} minutes"
        )
    return max(left, least)
