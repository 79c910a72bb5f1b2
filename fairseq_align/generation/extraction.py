"""Attention to links. The generator, the scorer, the forced aligner and validation all use this."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from fairseq.models.lstm import LSTMEncoder, LSTMModel
from fairseq.models.transformer import TransformerDecoderBase
from numpy.typing import NDArray
from torch import Tensor

from fairseq_align.errors import UsageError
from fairseq_align.generation.frame import Frame
from fairseq_align.generation.heads import (
    has_null,
    is_usual,
    require_attention,
    resolve,
    transformer_heads,
)
from fairseq_align.links.choice import DEFAULT_HEADS, HeadChoice
from fairseq_align.links.link import Link, to_words

Matrix = NDArray[np.float32]


@dataclass(frozen=True)
class PairAttention:
    """One pair's attention.

    Args:
        attention: ``(target tokens, source tokens + 1)``; the last column is the end of the source.
        null: whether that column means "unlinked". If not, no link goes by it.
        source_words: each source token's word, or -1 if it belongs to none; likewise the target's.
    """

    attention: Matrix
    null: bool
    source_words: Sequence[int]
    target_words: Sequence[int]

    def links(self) -> frozenset[Link]:
        """Link each target token to the source token it attends to most, and so their words."""
        choices = self.attention if self.null else self.attention[:, :-1]
        if not choices.size:
            return frozenset()
        links = to_words(
            zip(choices.argmax(1).tolist(), range(len(choices)), strict=True),
            [*self.source_words, -1],
            self.target_words,
        )
        return frozenset(link for link in links if -1 not in link)

    def word_attention(self) -> Matrix:
        """``(target words, source words)``: summed over source subwords, averaged over target's."""
        # Row 0 and column 0 are for the tokens of no word.
        rows, columns = (np.array(w, np.intp) + 1 for w in (self.target_words, self.source_words))
        sizes, width = np.bincount(rows, minlength=1), max(self.source_words, default=-1) + 2
        cells = rows[:, None] * width + columns
        sums = np.bincount(cells.ravel(), self.attention[:, :-1].ravel(), len(sizes) * width)
        means = sums.reshape(-1, width) / np.maximum(sizes, 1)[:, None]
        return means[1:, 1:].astype(np.float32)


def uses_null(models: Sequence[Any], choice: HeadChoice = DEFAULT_HEADS) -> bool:
    """Whether the chosen heads of all `models` learned NULL."""
    return all(has_null(choice, model) for model in models)


def read_attention(
    models: Sequence[Any],
    source: Tensor,
    targets: Sequence[Tensor],
    encoder_outs: Sequence[Any] | None = None,
    choice: HeadChoice = DEFAULT_HEADS,
    frame: Frame | None = None,
) -> list[Matrix]:
    """Force `targets` through an ensemble, and average its members' attention.

    Args:
        source: ``(batch, source)`` ids, in their `frame` and padded on either side.
        targets: each pair's target ids, without padding or frame.
        encoder_outs: each member's encoding of `source`, if it is at hand.
        frame: by default, only the end of each sentence.

    Returns:
        For each pair, the attention of a `PairAttention`.
    """
    return read_choices(models, source, targets, [choice], encoder_outs, frame)[0]


@torch.no_grad()
def read_choices(
    models: Sequence[Any],
    source: Tensor,
    targets: Sequence[Tensor],
    choices: Sequence[HeadChoice],
    encoder_outs: Sequence[Any] | None = None,
    frame: Frame | None = None,
) -> list[list[Matrix]]:
    """Give `read_attention` for each of `choices`, at the cost of one pass."""
    require_attention(models)
    dictionary = models[0].decoder.dictionary
    is_real = source.ne(dictionary.pad())
    lengths = is_real.sum(1)
    frame = frame or Frame.plain(dictionary)
    before, after = map(targets[0].new_tensor, (frame.before_target, frame.after_target))
    framed = [torch.cat([before, target, after]) for target in targets]
    decoder_input = torch.nn.utils.rnn.pad_sequence(framed, True, dictionary.pad()).to(source)
    if encoder_outs is None:
        encoder_outs = [_encode(model, source, lengths) for model in models]
    members = [
        torch.stack(_chosen(model, decoder_input, encoded, is_real, choices))
        for model, encoded in zip(models, encoder_outs, strict=True)
    ]
    starts = is_real.int().argmax(1)
    top, left, right = len(before) - 1, len(frame.before_source), len(frame.after_source) - 1
    areas = [
        np.s_[top : top + len(target), start + left : start + length - right]
        for target, start, length in zip(targets, starts.tolist(), lengths.tolist(), strict=True)
    ]
    return [
        [pair[area] for pair, area in zip(mean, areas, strict=True)]
        for mean in torch.stack(members).mean(0).cpu().numpy()
    ]


def _encode(model: Any, source: Tensor, lengths: Tensor) -> Any:
    if type(model.encoder) is LSTMEncoder:  # which expects the longest source first
        return model.encoder(source, lengths, enforce_sorted=False)
    return model.encoder(source, src_lengths=lengths)


def _chosen(
    model: Any,
    decoder_input: Tensor,
    encoder_out: Any,
    is_real: Tensor,
    choices: Sequence[HeadChoice],
) -> list[Tensor]:
    """``(batch, target, source)`` for each choice."""
    if all(is_usual(choice, model) for choice in choices):
        return [_usual(model, decoder_input, encoder_out, is_real)] * len(choices)
    wanted = [resolve(choice, model) for choice in choices]
    if isinstance(model.decoder, TransformerDecoderBase):
        depth = 1 + max(max(heads.layers) for heads in wanted)
        with _forced_decoding(model.decoder):
            stack = transformer_heads(model, decoder_input, encoder_out, depth)
    else:
        only = _usual(model, decoder_input, encoder_out, is_real)
        was_moved = resolve(DEFAULT_HEADS, model).step == "input"
        stack = only.roll(int(was_moved), dims=1)[None, :, None]
    return [heads.mean(stack) for heads in wanted]


def _usual(model: Any, decoder_input: Tensor, encoder_out: Any, is_real: Tensor) -> Tensor:
    """``(batch, target, source)``. Models other than ours give what their decoders return."""
    if hasattr(model, "link_log_probs"):
        return model.link_log_probs(decoder_input, encoder_out).exp()
    with _forced_decoding(model.decoder):
        extra = model.decoder(decoder_input, encoder_out=encoder_out)[1]
    attention = extra["attn"] if isinstance(extra, dict) else extra
    attention = attention[0] if isinstance(attention, list) else attention
    if attention is None:
        raise UsageError(f"{type(model).__name__} has no attention to read links from")
    if isinstance(model, LSTMModel):  # its encoder has moved the padding to the right
        attention = attention.gather(
            2, (is_real.cumsum(1) - 1).clamp_min(0)[:, None].expand_as(attention)
        )
    return attention.float()


@contextmanager
def _forced_decoding(decoder: Any) -> Iterator[None]:
    """Undo for a while what beam search set up: dropped attention, and keys shared by a beam."""
    settings = {"need_attn": True, "beam_size": 1}
    before = [
        (module, name, getattr(module, name))
        for module in decoder.modules()
        for name in settings
        if hasattr(module, name)
    ]
    for module, name, _ in before:
        setattr(module, name, settings[name])
    try:
        yield
    finally:
        for module, name, value in before:
            setattr(module, name, value)
