"""A small convolutional network that estimates the probability that a person makes each link."""

import torch
from torch import Tensor, nn

from fairseq_align.aligners.encoder.features import DIRECTED, OF_A_WORD, SHARED, Features

BLOCKS, KIND_BLOCKS = 3, 1  # telling the kinds of link apart needs a smaller network
_CHANNELS, _WORD_CLASSES = 24, 8
_DROPOUT = 0.3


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


class ConvClassifier(nn.Module):
    """Classifies every cell of a pair's matrix, for an encoder of width `dim`.

    Attributes:
        classes: maps a word's state to soft word classes, such as articles and nouns. Its weights
            fit only one encoder, and are 0 for other encoders.
        knows_gold: whether it has learned a user's annotation style.
    """

    knows_gold: Tensor

    def __init__(self, dim: int, blocks: int = BLOCKS) -> None:
        super().__init__()
        self.cells = nn.Linear(SHARED + 2 * DIRECTED, _CHANNELS)
        self.classes = nn.Linear(dim, _WORD_CLASSES, bias=False)
        self.source, self.target = (
            nn.Linear(OF_A_WORD + _WORD_CLASSES, _CHANNELS) for _ in range(2)
        )
        self.blocks = nn.ModuleList(_Block() for _ in range(blocks))
        self.out = nn.Linear(_CHANNELS, 1)
        nn.init.zeros_(self.classes.weight)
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
        for block in self.blocks:
            cells = block(cells, batch.mask)
        return self.out(cells.relu())[..., 0]

    def _words(self, words: Tensor) -> Tensor:
        states = nn.functional.dropout(words[..., OF_A_WORD:], _DROPOUT, self.training)
        return torch.cat([words[..., :OF_A_WORD], self.classes(states).tanh()], -1)
