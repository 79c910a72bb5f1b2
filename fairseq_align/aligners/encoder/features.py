"""The input of the convolutional classifier: features for every two words of a pair."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from fairseq_align.aligners.encoder.states import DEPTHS, Side
from fairseq_align.aligners.hmm.spelling import WORD_FEATURES, spell
from fairseq_align.aligners.interface import Floats
from fairseq_align.text.punctuation import is_punctuation
from fairseq_align.text.sounds import sound_features

_COSINES = len(DEPTHS) + 1  # between words at each depth, and between their closest subwords
SHARED, DIRECTED, OF_A_WORD = _COSINES + 6, _COSINES + 2, 5
LAST_LAYER = len(DEPTHS) - 1
_SHARPNESS = 15


class Features(NamedTuple):
    """The features of one pair. In a padded batch, each tensor has one more dimension in front.

    Args:
        shared: ``(SHARED, source, target)``, which are the same in either direction.
        forward, reverse: ``(DIRECTED, source, target)``, each a distribution over one side.
        sounds: ``(SOUND_FEATURES, source, target)``, for romanized names.
        source, target: ``(words, OF_A_WORD + 2 * dim)``.
        mask: ``(source, target)``, 0 in the padding.
    """

    shared: Tensor
    forward: Tensor
    reverse: Tensor
    sounds: Tensor
    source: Tensor
    target: Tensor
    mask: Tensor

    def transposed(self) -> "Features":
        """Return the features with source and target exchanged."""
        cells = self.shared.mT, self.reverse.mT, self.forward.mT, self.sounds.mT
        return Features(*cells, self.target, self.source, self.mask.mT)


def features(source: Side, target: Side, others: Floats | None = None) -> Features:
    """Return the features of a pair. `others` is as in `with_others`."""
    cosines = source.vectors @ target.vectors.mT
    best = _most(_most(source.subwords @ target.subwords.T, source.owners).T, target.owners).T
    cosines = torch.cat([cosines, best[None]])
    ours, theirs = _bigrams(source.words), _bigrams(target.words)
    dice = 2 * ours @ theirs.T / (ours.sum(1)[:, None] + theirs.sum(1) + 1)
    places = [(torch.arange(size) + 0.5) / size for size in best.shape]
    forward, reverse = ((_SHARPNESS * cosines).softmax(side) for side in (1, 2))
    sure = _mean_best(cosines[LAST_LAYER]), _mean_best(forward[LAST_LAYER] * reverse[LAST_LAYER])
    rest = torch.stack([dice, (places[0][:, None] - places[1]).abs(), *sure])
    none = torch.zeros(2, *dice.shape)
    shared, forward, reverse = map(
        torch.cat, ((2 * cosines, rest, none), (forward, none), (reverse, none))
    )
    sounds = torch.from_numpy(sound_features(source.words, target.words))
    words = _of_words(source), _of_words(target)
    alone = Features(shared, forward, reverse, sounds, *words, torch.ones_like(dice))
    return with_others(alone, others)


def with_others(pair: Features, others: Floats | None) -> Features:
    """Fill in the posteriors of the other components, ``(2, source, target)``, if any."""
    if others is None:
        return pair
    forward, reverse = torch.tensor(others).clamp(0, 1)
    own = (pair.mask, _mean_best(forward * reverse)), *((p, p.sqrt()) for p in (forward, reverse))
    shared, forward, reverse = (
        torch.cat([old[:-2], torch.stack(new)]) for old, new in zip(pair[:3], own, strict=True)
    )
    return pair._replace(shared=shared, forward=forward, reverse=reverse)


def _mean_best(cells: Tensor) -> Tensor:
    """Return the mean score of each word's best partner, which shows how sure a component is."""
    return (cells.amax(0).mean() + cells.amax(1).mean() - 1).expand_as(cells)


def batched(pairs: Sequence[Features]) -> Features:
    """Pad the features of several pairs with zeros, and stack them."""
    return Features(*map(padded, zip(*pairs, strict=True)))


def padded(tensors: Sequence[Tensor]) -> Tensor:
    """Stack tensors whose last two dimensions differ."""
    rows, columns = (max(tensor.shape[dim] for tensor in tensors) for dim in (-2, -1))
    return torch.stack([pad(t, (0, columns - t.shape[-1], 0, rows - t.shape[-2])) for t in tensors])


def _most(cosines: Tensor, owners: Tensor) -> Tensor:
    """Take the maximum over each word's subwords, from ``(subwords, n)`` to ``(words, n)``."""
    empty = cosines.new_zeros(int(owners[-1]) + 1, cosines.shape[1])
    index = owners[:, None].expand_as(cosines)
    return empty.scatter_reduce(0, index, cosines, "amax", include_self=False)


def _bigrams(words: Sequence[str]) -> Tensor:
    bits = spell(words)[:, len(WORD_FEATURES) :].copy().view(np.uint8)
    return torch.from_numpy(np.unpackbits(bits, axis=1)).float()


def _of_words(side: Side) -> Tensor:
    """Return ``(words, OF_A_WORD + 2 * dim)``.

    The columns are: whether the word is punctuation, its length in characters and in subwords, its
    cosine with each of its two neighbours, its state, and its embedding.
    """
    spelling = [(all(map(is_punctuation, w)), math.log(len(w) or 1) / 2) for w in side.words]
    last = side.vectors[-1]
    beside = 2 * (last[1:] * last[:-1]).sum(1)
    columns = side.owners.bincount().log(), pad(beside, (1, 0)), pad(beside, (0, 1))
    embeddings = side.vectors[0] * math.sqrt(last.shape[1])  # as long as a state
    return torch.cat([torch.tensor(spelling), torch.stack(columns, 1), side.context, embeddings], 1)
