"""A small convolutional network that estimates the probability that a person makes each link."""

import torch
from torch import Tensor, nn

from fairseq_align.aligners.encoder.features import DIRECTED, OF_A_WORD, SHARED, Features
from fairseq_align.text.sounds import SOUND_FEATURES

BLOCKS, KIND_BLOCKS = 3, 1  # telling the kinds of link apart needs a smaller network
_CHANNELS, _WORD_CLASSES, _WORD_DIM = 24, 8, 64
_DROPOUT, _WORD_DROPOUT = 0.3, 0.5
_SOUND_SCALE = 3  # few cells have these features, so their weights would grow too slowly


class _Block(nn.Module):
    """A residual layer that combines a cell with its neighbours, its row and its column."""

    def __init__(self) -> None:
        super().__init__()
        self.neighbours = nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=1)
        self.row, self.column, self.out = (nn.Linear(_CHANNELS, _CHANNELS) for _ in range(3))

    def forward(self, cells: Tensor, mask: Tensor) -> Tensor:
        """`cells` is ``(batch, source, target, channels)``."""
        x = cells.relu() * mask[..., None]
        seen = self.neighbours(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        seen = seen + self.row(x.max(2, keepdim=True)[0]) + self.column(x.max(1, keepdim=True)[0])
        return cells + self.out(seen.relu())


class CrossAttention(nn.Module):
    """Lets the classifier learn about single words, and lets each word read its likely partners.

    So it can learn that a Japanese verb ending is linked when its verb's partner has no auxiliary.
    A new one changes no result, because its output layers start at 0.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.project = nn.Linear(2 * dim, _WORD_DIM)
        self.scores = nn.Linear(_CHANNELS, 2)
        self.mix = nn.Sequential(
            nn.Linear(2 * _WORD_DIM, 2 * _WORD_DIM), nn.ReLU(), nn.Linear(2 * _WORD_DIM, _WORD_DIM)
        )
        self.own, self.mixed = (_zero_linear(_WORD_DIM, 2 * _CHANNELS) for _ in range(2))

    def vectors(self, words: Tensor) -> Tensor:
        """Return ``(batch, words, _WORD_DIM)`` for one side's features."""
        states = nn.functional.dropout(words[..., OF_A_WORD:], _WORD_DROPOUT, self.training)
        return self.project(states).tanh()

    def of_words(self, source: Tensor, target: Tensor) -> Tensor:
        """Return what the `vectors` of both sides add to the cells."""
        return _in_cells(self.own(source), self.own(target))

    def of_partners(self, source: Tensor, target: Tensor, cells: Tensor, logits: Tensor) -> Tensor:
        """Like `of_words`, after attention. `logits` rates the links, and is low in the padding."""
        scores = self.scores(cells.relu()) + logits[..., None]
        read = scores[..., 0].softmax(2) @ target, scores[..., 1].softmax(1).mT @ source
        sides = (torch.cat(both, -1) for both in zip((source, target), read, strict=True))
        return _in_cells(*(self.mixed(self.mix(side)) for side in sides))


def _in_cells(source: Tensor, target: Tensor) -> Tensor:
    """Spread the first half of the source's channels over rows, and the target's other half."""
    return source[:, :, None, :_CHANNELS] + target[:, None, :, _CHANNELS:]


def _zero_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(layer.weight)
    return layer


class ConvClassifier(nn.Module):
    """Classifies every cell of a pair's matrix, for an encoder of width `dim`.

    Attributes:
        classes: maps a word's state to soft word classes, such as articles and nouns. Its weights
            fit only one encoder, and are 0 for other encoders.
        attention: None until the classifier learns from gold links. It did not help without them.
        knows_gold: whether it has learned a user's annotation style.
    """

    knows_gold: Tensor

    def __init__(self, dim: int, blocks: int = BLOCKS, has_attention: bool = False) -> None:
        super().__init__()
        self.cells = nn.Linear(SHARED + 2 * DIRECTED, _CHANNELS)
        self.sounds = _zero_linear(SOUND_FEATURES, _CHANNELS)
        self.classes = _zero_linear(dim, _WORD_CLASSES)
        self.source, self.target = (
            nn.Linear(OF_A_WORD + _WORD_CLASSES, _CHANNELS) for _ in range(2)
        )
        self.blocks = nn.ModuleList(_Block() for _ in range(blocks))
        self.out = nn.Linear(_CHANNELS, 1)
        self.attention = CrossAttention(dim) if has_attention else None
        nn.init.constant_(self.out.bias, -3)  # most cells are not links
        self.register_buffer("knows_gold", torch.tensor(False))

    def forward(self, batch: Features) -> Tensor:
        """Return logits, ``(batch, source, target)``. They do not depend on the sides' order."""
        return (self.one_way(batch) + self.one_way(batch.transposed()).mT) / 2

    def one_way(self, batch: Features) -> Tensor:
        """Return the logits for this order of the sides only, at half the cost of `forward`."""
        cells = self.cells(torch.cat(batch[:3], 1).permute(0, 2, 3, 1))
        cells = cells + self.source(self._words(batch.source))[:, :, None]
        cells = cells + self.target(self._words(batch.target))[:, None]
        if batch.sounds.any():
            cells = cells + self.sounds(_SOUND_SCALE * batch.sounds.permute(0, 2, 3, 1))
        if self.attention:
            words = self.attention.vectors(batch.source), self.attention.vectors(batch.target)
            cells = cells + self.attention.of_words(*words)
        *first_blocks, last_block = self.blocks
        for block in first_blocks:
            cells = block(cells, batch.mask)
        if self.attention:
            logits = self._logits(cells).masked_fill(batch.mask == 0, -1e4)
            cells = cells + self.attention.of_partners(*words, cells, logits)
        return self._logits(last_block(cells, batch.mask))

    def _logits(self, cells: Tensor) -> Tensor:
        return self.out(cells.relu())[..., 0]

    def _words(self, words: Tensor) -> Tensor:
        states = words[..., OF_A_WORD : OF_A_WORD + self.classes.in_features]
        states = nn.functional.dropout(states, _DROPOUT, self.training)
        return torch.cat([words[..., :OF_A_WORD], self.classes(states).tanh()], -1)
