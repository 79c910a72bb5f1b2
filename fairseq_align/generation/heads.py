"""Choosing which of a network's attention heads to read, after it has been trained."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import torch
from fairseq.models.lstm import LSTMModel
from fairseq.models.transformer import TransformerDecoderBase
from torch import Tensor

from fairseq_align.errors import UsageError
from fairseq_align.links.choice import ALL, DEFAULT_HEADS, HeadChoice
from fairseq_align.models.decoder_pass import every_layer
from fairseq_align.models.hf.model import HfAlignModel
from fairseq_align.models.link_options import at_step
from fairseq_align.models.lstm_align import HAS_NO_LINKS, LSTMAlignModel


class Heads(NamedTuple):
    """The layers, heads and decoder step that a `HeadChoice` means for one network."""

    layers: tuple[int, ...]
    heads: tuple[int, ...]
    step: str

    def mean(self, stack: Tensor) -> Tensor:
        """Average ``(layers, batch, heads, target, source)`` to ``(batch, target, source)``."""
        chosen = stack[list(self.layers)][:, :, list(self.heads)]
        return at_step(chosen.mean((0, 2)), self.step)


def has_attention(model: Any) -> bool:
    """Return whether the model attends to the source. An LSTM may have no attention."""
    if isinstance(model, LSTMAlignModel):
        return model.has_attention
    return not isinstance(model, LSTMModel) or model.decoder.attention is not None


def require_attention(models: Sequence[Any]) -> None:
    """Refuse networks that have no attention, and so cannot give links."""
    if not all(map(has_attention, models)):
        raise UsageError(f"{HAS_NO_LINKS}. It can only translate")


def shape(model: Any) -> tuple[int, int]:
    """Return the number of decoder layers, and of heads in each. It is (1, 1) for an LSTM.

    Only a Transformer has more than one of either.
    """
    if isinstance(model, HfAlignModel):
        return len(model.decoder.attentions), model.decoder.heads
    if not isinstance(model.decoder, TransformerDecoderBase):
        return 1, 1
    layers = model.decoder.layers
    if layers[0].encoder_attn is None:
        raise UsageError("this Transformer has no cross-attention to read links from")
    return len(layers), layers[0].encoder_attn.num_heads


def resolve(choice: HeadChoice, model: Any) -> Heads:
    """Return the heads that `choice` names. The network's defaults fill in what it leaves open."""
    layers, heads = shape(model)
    layer = getattr(model, "alignment_layer", -1) if choice.layer is None else choice.layer
    if isinstance(layer, int) and not -layers <= layer < layers:
        raise UsageError(
            f"--read-layer {layer} does not exist: the network's top layer is {layers - 1}. "
            f"Choose from 0 to {layers - 1}, count down from -1, or pass {ALL}"
        )
    if isinstance(choice.heads, tuple):
        chosen = choice.heads
    elif choice.heads is None and choice.layer is None:
        chosen = tuple(range(getattr(model, "alignment_heads", heads)))
    else:
        chosen = tuple(range(heads))
    if max(chosen) >= heads:
        raise UsageError(
            f"--read-heads {max(chosen)} does not exist in a layer of {heads} heads. "
            f"Choose from 0 to {heads - 1}, or pass {ALL}"
        )
    return Heads(
        (layer % layers,) if isinstance(layer, int) else tuple(range(layers)),
        chosen,
        choice.step or getattr(model, "alignment_readout", "output"),
    )


def is_default(choice: HeadChoice, model: Any) -> bool:
    """Return whether `choice` gives the network's default links.

    With a refiner, naming any heads gives their own attention, which differs from the refined one.
    """
    if choice == DEFAULT_HEADS:
        return True
    has_default_heads = resolve(choice, model) == resolve(DEFAULT_HEADS, model)
    return has_default_heads and not getattr(model, "refiner", None)


def has_null(choice: HeadChoice, model: Any) -> bool:
    """Return whether all the chosen heads were trained with ``--alignment-null``."""
    if not getattr(model, "alignment_null", False):
        return False
    chosen, trained = resolve(choice, model), resolve(DEFAULT_HEADS, model)
    has_same_place = (chosen.layers, chosen.step) == (trained.layers, trained.step)
    return has_same_place and set(chosen.heads) <= set(trained.heads)


def transformer_heads(model: Any, decoder_input: Tensor, encoder_out: Any, depth: int) -> Tensor:
    """Return the attention of the lowest `depth` layers: ``(depth, batch, heads, target, source)``.

    The decoder sees the whole target if the network was trained with full context.
    """
    if isinstance(model, HfAlignModel):
        return torch.stack(model.every_layer(decoder_input, encoder_out, depth)).exp()
    full_context = getattr(model, "full_context_alignment", False)
    layers = every_layer(model.decoder, decoder_input, encoder_out, full_context)
    return torch.stack(list(islice(layers, depth))).exp()
