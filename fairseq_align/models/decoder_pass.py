"""Running a Transformer decoder only as far as the cross-attention that is read as links."""

from collections.abc import Iterator
from typing import Any

import torch
from fairseq.models.transformer import TransformerDecoderBase
from torch import Tensor

EncoderOut = dict[str, list[Tensor]]

MASKED = -1e30  # with -inf, a row that is all padding would give NaN values or gradients


def query_states(
    decoder: TransformerDecoderBase,
    tokens: Tensor,
    encoder_out: EncoderOut,
    *,
    layer: int,
    full_context: bool,
    layer_input: Tensor | None = None,
) -> Tensor:
    """Run the decoder up to `layer`'s cross-attention. Return its input, ``(target, batch, dim)``.

    LayerDrop is not applied, so links are trained with the same layers that are used to read them.

    Args:
        tokens: the decoder's input, ``(batch, target)``.
        full_context: let every position see the whole target sentence.
        layer_input: the input of `layer`, ``(target, batch, dim)``, if another pass computed it.
    """
    source, source_padding = encoder_out["encoder_out"][0], encoder_out["encoder_padding_mask"][0]
    padding = tokens.eq(decoder.padding_idx)
    x = _embed(decoder, tokens) if layer_input is None else layer_input
    future = None if full_context else decoder.buffered_future_mask(x)
    if layer_input is None:
        for below in range(layer):
            x = decoder.layers[below](
                x, source, source_padding, self_attn_mask=future, self_attn_padding_mask=padding
            )[0]
    return _attend_to_self(decoder.layers[layer], x, padding, future, source, source_padding)


def cross_attention(layer: Any, states: Tensor, encoder_out: EncoderOut, heads: int) -> Tensor:
    """Return the log attention of the first `heads` heads, before dropout.

    Args:
        states: the result of `query_states`.

    Returns:
        ``(batch, heads, target, source)`` in fp32, whatever the precision of the network.
    """
    source, source_padding = encoder_out["encoder_out"][0], encoder_out["encoder_padding_mask"][0]
    attention = layer.encoder_attn

    def by_head(x: Tensor) -> Tensor:
        return x.unflatten(-1, (attention.num_heads, -1))[:, :, :heads]

    queries, keys = by_head(attention.q_proj(states)), by_head(attention.k_proj(source))
    return log_attention(queries.float() * attention.scaling, keys, source_padding)


def log_attention(queries: Tensor, keys: Tensor, source_padding: Tensor) -> Tensor:
    """Turn ``(time, batch, heads, dim)`` vectors into ``(batch, heads, target, source)``, fp32."""
    with torch.autocast(queries.device.type, enabled=False):
        scores = torch.einsum("tbhd,sbhd->bhts", queries.float(), keys.float())
    return scores.masked_fill(source_padding[:, None, None], MASKED).log_softmax(-1)


def every_layer(
    decoder: TransformerDecoderBase, tokens: Tensor, encoder_out: EncoderOut, full_context: bool
) -> Iterator[Tensor]:
    """Yield the `cross_attention` of all heads for each layer, starting with the lowest."""
    source, source_padding = encoder_out["encoder_out"][0], encoder_out["encoder_padding_mask"][0]
    x = _embed(decoder, tokens)
    masks = {
        "self_attn_mask": None if full_context else decoder.buffered_future_mask(x),
        "self_attn_padding_mask": tokens.eq(decoder.padding_idx),
    }
    for number, layer in enumerate(decoder.layers):
        states = query_states(
            decoder, tokens, encoder_out, layer=number, full_context=full_context, layer_input=x
        )
        yield cross_attention(layer, states, encoder_out, layer.encoder_attn.num_heads)
        x = layer(x, source, source_padding, **masks)[0]


def _embed(decoder: TransformerDecoderBase, tokens: Tensor) -> Tensor:
    """Turn ``(batch, target)`` ids into ``(target, batch, dim)`` states."""
    x = decoder.embed_tokens(tokens) * decoder.embed_scale
    for projection in filter(None, (decoder.quant_noise, decoder.project_in_dim)):
        x = projection(x)
    if decoder.embed_positions is not None:
        x = x + decoder.embed_positions(tokens)
    for step in filter(None, (decoder.layernorm_embedding, decoder.dropout_module)):
        x = step(x)
    return x.transpose(0, 1)


def _attend_to_self(
    layer: Any,
    x: Tensor,
    padding: Tensor,
    future: Tensor | None,
    source: Tensor,
    source_padding: Tensor,
) -> Tensor:
    """Run `layer` up to the input of its cross-attention, ``(target, batch, dim)``."""
    query = memory = layer.self_attn_layer_norm(x) if layer.normalize_before else x
    if layer.cross_self_attention:
        memory = torch.cat([source, query])
        padding = torch.cat([source_padding, padding], dim=1)
        if future is not None:
            future = torch.nn.functional.pad(future, (len(source), 0))
    attended, _ = layer.self_attn(
        query, memory, memory, key_padding_mask=padding, attn_mask=future, need_weights=False
    )
    norm = layer.encoder_attn_layer_norm if layer.normalize_before else layer.self_attn_layer_norm
    return norm(x + layer.dropout_module(attended))
