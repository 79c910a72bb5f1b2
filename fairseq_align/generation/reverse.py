"""The reverse direction's links, from the pass of a translator that has only the forward one."""

from collections.abc import Sequence

import numpy as np

from fairseq_align.generation.extraction import REVERSE, PairAttention
from fairseq_align.generation.forced import ForcedAligner
from fairseq_align.links.choice import DEFAULT_HEADS, HeadChoice
from fairseq_align.text.subwords import Pieces


class ReverseAligner(ForcedAligner):
    """Reads a network whose refiner has both directions, as if it translated the other way."""

    def read_each(
        self, pairs: Sequence[tuple[Pieces, Pieces]], choices: Sequence[HeadChoice]
    ) -> list[list[PairAttention]]:
        """As in `ForcedAligner`. The attention of chosen heads is read by its columns."""
        own = [REVERSE if choice == DEFAULT_HEADS else choice for choice in choices]
        found = super().read_each([(target, source) for source, target in pairs], own)
        return [list(map(_transposed, each, own)) for each in found]

    def read_both(self, pairs: Sequence[tuple[Pieces, Pieces]]) -> dict[str, list[PairAttention]]:
        """Return both directions from one pass. The pairs are in the forward order."""
        found = super().read_each(pairs, [DEFAULT_HEADS, REVERSE])
        return {
            "forward": [forward for forward, _ in found],
            "reverse": [_transposed(reverse, REVERSE) for _, reverse in found],
        }


def _transposed(found: PairAttention, choice: HeadChoice) -> PairAttention:
    weights = found.attention[:, :-1].T
    unlinked = (1 - weights.sum(1, keepdims=True)).clip(min=0)
    attention = np.hstack([weights, unlinked])
    return PairAttention(attention, choice == REVERSE, found.target_words, found.source_words)
