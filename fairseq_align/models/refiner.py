"""``--alignment-refiner``: a small convolutional network that improves a pair's attention matrix.

An attention head scores each pair of tokens separately, and learns word translations only slowly,
through the whole Transformer. The refiner adds two things that statistical aligners use: a lexicon,
and the links of the neighbouring words.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from fairseq_align.text.word_marks import WordMarks

# On development sets, the convolutions give most of the gain.
_LEXICON_DIM, _CHANNELS, _DILATIONS = 64, 16, (1, 2)
_FEATURES = 6
# Adam moves every weight by about the same amount. Scaling lets a rare word learn in a few updates.
_SCALE = 8
_DIAGONAL_PRIOR = 4
_MIN_LOG_ATTENTION = -8
_MASKED = -1e4  # within the range of fp16


class _Side(nn.Module):
    """Computes the refiner's vectors for the tokens of one language."""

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
        """Return the vector of each token's word, and each token's input to the convolutions.

        Their shapes are ``(batch, time, dim)`` and ``(batch, time, channels)``.
        """
        starts = ~(self.follows[tokens] & self.continues[tokens].roll(1, 1))
        words = starts.cumsum(1)
        own, context = self.lexicon(tokens) * _SCALE, self.context(states)
        same_word = (words[:, :, None] == words[:, None]).to(own)
        word = same_word @ own * same_word.sum(2, keepdim=True).rsqrt()
        channels = self.channels(torch.cat([own + context, starts[..., None].to(own)], 2))
        return word + context, channels


class _Block(nn.Module):
    """A residual block. Each cell sees its neighbours, and the maximum of its row and column."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.neighbours = nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=dilation, dilation=dilation)
        self.row, self.column = (nn.Linear(_CHANNELS, _CHANNELS, bias=False) for _ in range(2))

    def forward(self, cells: Tensor, is_real: Tensor) -> Tensor:
        """Update `cells`, ``(batch, target, source, channels)``. `is_real` is 0 for padding."""
        active = (cells * is_real).relu_()  # padding is zero, like the area outside the matrix
        planes = active.permute(0, 3, 1, 2)
        # Pooling is several times quicker than `amax` in the backward pass.
        rows, columns = (
            nn.functional.max_pool2d(planes, size).permute(0, 2, 3, 1)
            for size in ((1, planes.size(3)), (planes.size(2), 1))
        )
        found = self.neighbours(planes).permute(0, 2, 3, 1)
        return found.add_(cells).add_(self.row(rows)).add_(self.column(columns))


class Refiner(nn.Module):
    """Refines the attention between a source and a target dictionary's tokens.

    With a joint dictionary both sides share one lexicon, so a name that is spelled the same in both
    languages matches without training.

    Args:
        directions: 2 also gives each source token a distribution over the target tokens.
    """

    def __init__(
        self,
        source: Sequence[str],
        target: Sequence[str],
        source_dim: int,
        target_dim: int,
        directions: int = 1,
    ) -> None:
        super().__init__()
        self.source = _Side(source, source_dim, _lexicon(source))
        lexicon = self.source.lexicon if source == target else _lexicon(target)
        self.target = _Side(target, target_dim, lexicon)
        self.attention_weight = nn.Parameter(torch.zeros(1))
        self.features = nn.Linear(_FEATURES, _CHANNELS, bias=False)
        self.blocks = nn.ModuleList(map(_Block, _DILATIONS))
        self.output = nn.Linear(_CHANNELS, directions, bias=False)

    def forward(
        self,
        log_attention: Tensor,
        source: Tensor,
        source_states: Tensor,
        in_source: Tensor,
        target: Tensor,
        target_states: Tensor,
        in_target: Tensor,
    ) -> list[Tensor]:
        """Return the refined `log_attention` of each direction: ``(batch, target, source)``, fp32.

        The first is normalized over the source, and a second one over the target.

        Args:
            source, target: ``(batch, time)`` ids.
            source_states, target_states: the Transformer's states, ``(batch, time, dim)``.
            in_source, in_target: ``(batch, time)`` masks, false for padding.
        """
        source_words, source_channels = self.source(source, source_states)
        target_words, target_channels = self.target(target, target_states)
        similarity = target_words @ source_words.mT / math.sqrt(_LEXICON_DIM)
        attention = log_attention.clamp_min(_MIN_LOG_ATTENTION).to(similarity)
        columns, rows = _relative_positions(in_source, 0), _relative_positions(in_target, 1)
        offset = (columns[:, None] - rows[:, :, None]).to(similarity)
        distance = _DIAGONAL_PRIOR * offset.abs()
        scores = similarity + _SCALE * self.attention_weight * attention - distance

        is_real = in_target[:, :, None] & in_source[:, None]
        masked = scores.masked_fill(~is_real, _MASKED)
        shares = masked.softmax(2), masked.softmax(1), attention.exp()
        features = torch.stack([scores / 4, 2 * offset, distance, *(3 * p for p in shares)], 3)
        cells = self.features(features) + target_channels[:, :, None] + source_channels[:, None]
        for block in self.blocks:
            cells = block(cells, is_real[..., None].to(cells))
        refined = (scores[..., None] + 2 * self.output(cells.relu())).float().unbind(3)
        choices = (in_source[:, None], 2), (in_target[:, :, None], 1)
        return [
            each.masked_fill(~is_choice, _MASKED).log_softmax(dim)
            for each, (is_choice, dim) in zip(refined, choices, strict=False)
        ]


def _lexicon(symbols: Sequence[str]) -> nn.Embedding:
    lexicon = nn.Embedding(len(symbols), _LEXICON_DIM)
    nn.init.normal_(lexicon.weight, std=0.1 / _SCALE)
    return lexicon


def _relative_positions(is_real: Tensor, extra_tokens: int) -> Tensor:
    """Return each token's position divided by the sentence's length plus `extra_tokens`."""
    return is_real.cumsum(1) / (is_real.sum(1, keepdim=True) + extra_tokens)
