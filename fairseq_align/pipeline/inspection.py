"""The attention of every layer and head between the words of a pair, for `view`."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairseq_align.generation.heads import shape
from fairseq_align.links.choice import HeadChoice
from fairseq_align.pipeline.engine import Engine
from fairseq_align.text.words import Sentence
from fairseq_align.view.scene import Attention

_MOST_CELLS = 10_000  # in a pair's matrix; a page has a byte for each, in every head


def word_attention(
    engine: Engine, pairs: Sequence[tuple[Sentence, Sentence]]
) -> Iterator[Attention]:
    """A pair with an empty side, or a very long one, gets none."""
    for sentences in pairs:
        source, target = map(engine.pieces, sentences)
        if (
            not (source.tokens and target.tokens)
            or len(sentences[0]) * len(sentences[1]) > _MOST_CELLS
        ):
            yield {}
            continue
        found = {}
        for direction, aligner in engine.aligners.items():
            layers, heads = map(min, zip(*map(shape, aligner.models), strict=True))
            choices = [
                HeadChoice(layer, (head,)) for layer in range(layers) for head in range(heads)
            ]
            (views,) = engine.each_view(direction, [(source, target)], choices)
            weights = np.stack([view.attention() for view in views])
            found[direction] = weights.reshape(layers, heads, *weights.shape[1:])
        yield found
