"""Reading attention from a network, and turning it into links. All commands use this module."""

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
    is_default,
    require_attention,
    resolve,
    transformer_heads,
)
from fairseq_align.links.choice import DEFAULT_HEADS, HeadChoice
from fairseq_align.links.link import Link, to_words
from fairseq_align.models.hf.model import HfAlignModel

Matrix = NDArray[np.float32]

# The second output of a refiner with both directions. It can be read together with the first.
REVERSE = HeadChoice(step="reverse")


@dataclass(frozen=True)
class PairAttention:
    """The attention weights of one sentence pair.

    Args:
        attention: ``(target tokens, source tokens + 1)``. The last column is the end of the source.
        null: whether attention on the last column means "no link". If not, that column is ignored.
        source_words: the index of each source token's word, or -1 if it belongs to no word.
        target_words: the same for the target tokens.
    """

    attention: Matrix
    null: bool
    source_words: Sequence[int]
    target_words: Sequence[int]

    def links(self) -> frozenset[Link]:
        """Link each target token to the source token it attends to most. Return the word links."""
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
        """Return ``(target words, source words)`` weights.

        They are summed over the subwords of a source word, and averaged over those of a target
        word.
        """
        # Row 0 and column 0 collect the tokens that belong to no word.
        rows, columns = (np.array(w, np.intp) + 1 for w in (self.target_words, self.source_words))
        sizes, width = np.bincount(rows, minlength=1), max(self.source_words, default=-1) + 2
        cells = rows[:, None] * width + columns
        sums = np.bincount(cells.ravel(), self.attention[:, :-1].ravel(), len(sizes) * width)
        means = sums.reshape(-1, width) / np.maximum(sizes, 1)[:, None]
        return means[1:, 1:].astype(np.float32)


def uses_null(models: Sequence[Any], choice: HeadChoice = DEFAULT_HEADS) -> bool:
    """Return whether the chosen heads of all `models` were trained to leave words unlinked."""
    return all(has_null(choice, model) for model in models)


def read_attention(
    models: Sequence[Any],
    source: Tensor,
    targets: Sequence[Tensor],
    encoder_outs: Sequence[Any] | None = None,
    choice: HeadChoice = DEFAULT_HEADS,
    frame: Frame | None = None,
) -> list[Matrix]:
    """Run an ensemble on given translations, and return the mean of its members' attention.

    Args:
        source: ``(batch, source)`` ids, with their `frame`, and padded on either side.
        targets: each pair's target ids, without padding or frame.
        encoder_outs: each member's encoding of `source`, if it has been computed already.
        frame: the special tokens around the text. By default, only the end of each sentence.

    Returns:
        For each pair, a ``(target tokens, source tokens + 1)`` matrix, as in `PairAttention`.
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
    """Return the result of `read_attention` for each of `choices`, from one decoder pass."""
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
        torch.stack(_chosen_attention(model, decoder_input, encoded, is_real, choices))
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


def _chosen_attention(
    model: Any,
    decoder_input: Tensor,
    encoder_out: Any,
    is_real: Tensor,
    choices: Sequence[HeadChoice],
) -> list[Tensor]:
    """Return one model's ``(batch, target, source)`` attention for each choice of heads."""
    if REVERSE in choices:
        found = model.link_outputs(decoder_input, encoder_out)
        return [found["reverse_log_attn" if c == REVERSE else "log_attn"].exp() for c in choices]
    if all(is_default(choice, model) for choice in choices):
        return [_default_attention(model, decoder_input, encoder_out, is_real)] * len(choices)
    wanted = [resolve(choice, model) for choice in choices]
    if isinstance(model.decoder, TransformerDecoderBase) or isinstance(model, HfAlignModel):
        depth = 1 + max(max(heads.layers) for heads in wanted)
        with _forced_decoding(model.decoder):
            stack = transformer_heads(model, decoder_input, encoder_out, depth)
    else:
        only = _default_attention(model, decoder_input, encoder_out, is_real)
        is_shifted = resolve(DEFAULT_HEADS, model).step == "input"
        stack = only.roll(int(is_shifted), dims=1)[None, :, None]
    return [heads.mean(stack) for heads in wanted]


def _default_attention(
    model: Any, decoder_input: Tensor, encoder_out: Any, is_real: Tensor
) -> Tensor:
    """Return the ``(batch, target, source)`` attention that gives a model's links by default.

    For a model that is not ours, this is the attention that its decoder returns.
    """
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
    """Suspend the settings of beam search, which drop attention and share keys within a beam."""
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
