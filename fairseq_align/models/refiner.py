"""``--alignment-refiner``: a small convolutional network over a pair's matrix of attention.

A head scores each pair of tokens by itself, and learns every word through the whole Transformer.
The refiner adds what statistical aligners are good at: a lexicon, and the neighbouring links.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from fairseq_align.text.word_marks import WordMarks

# On dev sets, the convolutions give most of the gain. Features of spelling added next to nothing.
_LEXICON_DIM, _CHANNELS, _DILATIONS = 64, 16, (1, 2)
_FEATURES = 6
# Adam moves every weight by about the same step. Scaled up, those of rare words learn in a few.
_SCALE = 8
_DIAGONAL_PRIOR = 4
_LEAST_LOG_ATTENTION = -8
_MASKED = -1e4  # within the range of fp16


class _Side(nn.Module):
    """Gives one language's tokens their vectors."""

    follows: Tensor
    continues: Tensor

    def __init__(self, symbols: Sequence[str], state_dim: int, lexicon: nn.Embedding) -> None:
        super().__init__()
        self.lexicon = lexicon
        self.context = nn.Linear(state_dim, _LEXICON_DIM, bias=False)
        nn.init.zeros_(self.context.weight)
        self.channels = nn.Linear(_LEXICON_DIM + 1, _CHANNELS)
        for name, marks in WordMarks.of(symbols)._asdict().items():
            self.register_buffer(name, torch.tensor(marks), persistent=False)

    def forward(self, tokens: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """Give each token's word, ``(batch, time, dim)``, and its ``(batch, time, channels)``."""
        starts = ~(self.follows[tokens] & self.continues[tokens].roll(1, 1))
        words = starts.cumsum(1)
        own, context = self.lexicon(tokens) * _SCALE, self.context(states)
        same_word = (words[:, :, None] == words[:, None]).to(own)
        word = same_word @ own * same_word.sum(2, keepdim=True).rsqrt()
        channels = self.channels(torch.cat([own + context, starts[..., None].to(own)], 2))
        return word + context, channels


class _Block(nn.Module):
    """Tells each cell of its neighbours, and of the best in its row and in its column."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.neighbours = nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=dilation, dilation=dilation)
        self.row, self.column = (nn.Linear(_CHANNELS, _CHANNELS, bias=False) for _ in range(2))

    def forward(self, cells: Tensor, is_real: Tensor) -> Tensor:
        """`cells` is ``(batch, target, source, channels)``."""
        active = (cells * is_real).relu_()  # zero in the padding, as beyond the edges
        planes = active.permute(0, 3, 1, 2)
        # Pooling is several times quicker than `amax` in the backward pass.
        rows, columns = (
            nn.functional.max_pool2d(planes, size).permute(0, 2, 3, 1)
            for size in ((1, planes.size(3)), (planes.size(2), 1))
        )
        found = self.neighbours(planes).permute(0, 2, 3, 1)
        return found.add_(cells).add_(self.row(rows)).add_(self.column(columns))


class Refiner(nn.Module):
    """With a joint dictionary, a name that is spelled alike on both sides is similar unlearned."""

    def __init__(
        self, source: Sequence[str], target: Sequence[str], source_dim: int, target_dim: int
    ) -> None:
        super().__init__()
        self.source = _Side(source, source_dim, _lexicon(source))
        lexicon = self.source.lexicon if source == target else _lexicon(target)
        self.target = _Side(target, target_dim, lexicon)
        self.attention_weight = nn.Parameter(torch.zeros(1))
        self.features = nn.Linear(_FEATURES, _CHANNELS, bias=False)
        self.blocks = nn.ModuleList(map(_Block, _DILATIONS))
        self.output = nn.Linear(_CHANNELS, 1, bias=False)

    def forward(
        self,
        log_attention: Tensor,
        source: Tensor,
        source_states: Tensor,
        in_source: Tensor,
        target: Tensor,
        target_states: Tensor,
        in_target: Tensor,
    ) -> Tensor:
        """Give better log-probabilities than `log_attention`: ``(batch, target, source)``, in fp32.

        Args:
            source, target: ``(batch, time)`` ids.
            source_states, target_states: the Transformer's, ``(batch, time, dim)``.
            in_source, in_target: ``(batch, time)``, false for padding.
        """
        source_words, source_channels = self.source(source, source_states)
        target_words, target_channels = self.target(target, target_states)
        similarity = target_words @ source_words.mT / math.sqrt(_LEXICON_DIM)
        attention = log_attention.clamp_min(_LEAST_LOG_ATTENTION).to(similarity)
        offset = (_places(in_source, 0)[:, None] - _places(in_target, 1)[:, :, None]).to(similarity)
        distance = _DIAGONAL_PRIOR * offset.abs()
        scores = similarity + _SCALE * self.attention_weight * attention - distance

        is_real = in_target[:, :, None] & in_source[:, None]
        masked = scores.masked_fill(~is_real, _MASKED)
        shares = masked.softmax(2), masked.softmax(1), attention.exp()
        features = torch.stack([scores / 4, 2 * offset, distance, *(3 * p for p in shares)], 3)
        cells = self.features(features) + target_channels[:, :, None] + source_channels[:, None]
        for block in self.blocks:
            cells = block(cells, is_real[..., None].to(cells))
        scores = scores + 2 * self.output(cells.relu()).squeeze(3)
        return scores.float().masked_fill(~in_source[:, None], _MASKED).log_softmax(2)


def _lexicon(symbols: Sequence[str]) -> nn.Embedding:
    lexicon = nn.Embedding(len(symbols), _LEXICON_DIM)
    nn.init.normal_(lexicon.weight, std=0.1 / _SCALE)
    return lexicon


def _places(is_real: Tensor, ends: int) -> Tensor:
    """From 0 to 1 along each sentence, as if it had `ends` more tokens."""
    return is_real.cumsum(1) / (is_real.sum(1, keepdim=True) + ends)
