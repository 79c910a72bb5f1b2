"""The student's network, written once for numpy's arrays and for torch's tensors."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fairseq_align.aligners.compiling import compiled
from fairseq_align.aligners.hmm.lanes import LANES, load, same, store
from fairseq_align.aligners.interface import Floats, Integers
from fairseq_align.aligners.student.graph import LINK_FEATURES, RELATED, WORD_NUMBERS, Graph

EMBEDDINGS, _EMBEDDING = "embeddings", 12
_WIDTH = 4 * LANES
_BLOCKS = "block 1", "block 2", "block 3"

# A layer takes ``(n, dim)`` inputs, the ``(m, k)`` indices of k inputs to concatenate for each of
# m results, and ``(k * dim + 1, _WIDTH)`` weights, whose last row is the bias.
Layer = Callable[[Any, Any, Any], Any]


def shapes(frequent: int) -> dict[str, tuple[int, int]]:
    """Return the shape of each weight matrix. `frequent` words have an embedding on each side."""
    inputs = dict.fromkeys(("source", "target"), 3 * (WORD_NUMBERS + _EMBEDDING))
    inputs |= {"link": LINK_FEATURES, **dict.fromkeys(_BLOCKS, RELATED * _WIDTH), "out": _WIDTH}
    layers = {name: (size + 1, _WIDTH) for name, size in inputs.items()}
    return layers | {EMBEDDINGS: (2 * (frequent + 1), _EMBEDDING)}


def logits(graph: Graph, words: Any, weights: Mapping[str, Any], layer: Layer) -> tuple[Any, Any]:
    """Return the logits that each link is right, and that it is a translation: each ``(links,)``.

    The network corrects the link classifier's logit, so it starts from that classifier's links.

    Args:
        words: the features of each word, and then its embedding.
    """
    source = layer(words, graph.windows, weights["source"])[graph.ends[0]]
    target = layer(words, graph.windows, weights["target"])[graph.ends[1]]
    itself = graph.related[:, :1] + 0  # a copy, for a contiguous array
    states = layer(graph.links, itself, weights["link"]) + source + target + source * target
    states = states.clip(min=0)
    for name in _BLOCKS:
        states = states + layer(states, graph.related, weights[name]).clip(min=0)
    out = layer(states, itself, weights["out"])
    return out[:, 0] + 4 * graph.links[:, 0], out[:, 1]


@compiled
def compiled_layer(inputs: Floats, indices: Integers, weights: Floats) -> Floats:
    """A `Layer` that uses one core, and whose results do not depend on the rest of the batch."""
    results, dim = np.empty((len(indices), _WIDTH), np.float32), inputs.shape[1]
    bias = len(weights) - 1
    for n in range(len(indices)):
        a, b = load(weights, bias, 0), load(weights, bias, LANES)
        c, d = load(weights, bias, 2 * LANES), load(weights, bias, 3 * LANES)
        for k in range(indices.shape[1]):
            if indices[n, k] < 0:
                continue
            given = inputs[indices[n, k]]
            for column in range(dim):
                value, row = same(given[column]), k * dim + column
                a += value * load(weights, row, 0)
                b += value * load(weights, row, LANES)
                c += value * load(weights, row, 2 * LANES)
                d += value * load(weights, row, 3 * LANES)
        for part, sums in enumerate((a, b, c, d)):
            store(results, n, part * LANES, sums)
    return results
