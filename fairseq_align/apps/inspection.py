"""The attention of every layer and head between the words of a pair, for `view`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.apps.batches import within_limit
from fairseq_align.generation.heads import shape
from fairseq_align.links.choice import HeadChoice
from fairseq_align.links.symmetrize import DIRECTIONS
from fairseq_align.text.words import Pair
from fairseq_align.view.scene import Attention

_MOST_CELLS = 10_000  # in a pair's matrix; a page has a byte for each, in every head


def word_attention(ensemble: Ensemble, pairs: Sequence[Pair]) -> Iterator[Attention]:
    """Yield each pair's attention. A pair with an empty side, or a very long one, gets none."""
    networks = ensemble.networks
    assert networks
    if ensemble.is_flipped:
        opposite = dict(zip(DIRECTIONS, DIRECTIONS[::-1], strict=True))
        for found in word_attention(replace(ensemble, is_flipped=False), [p[::-1] for p in pairs]):
            yield {opposite[name]: weights.swapaxes(2, 3) for name, weights in found.items()}
        return
    for source, target in pairs:
        pair = within_limit(ensemble, source), within_limit(ensemble, target)
        if not 0 < len(pair[0]) * len(pair[1]) <= _MOST_CELLS:
            yield {}
            continue
        found = {}
        for direction, aligner in networks.directions.items():
            layers, heads = map(min, zip(*map(shape, aligner.models), strict=True))
            choices = [
                HeadChoice(layer, (head,)) for layer in range(layers) for head in range(heads)
            ]
            (by_head,) = networks.by_head(direction, [pair], choices)
            weights = np.concatenate([posteriors.matrices for posteriors in by_head])
            found[direction] = weights.reshape(layers, heads, *weights.shape[1:])
        yield found
