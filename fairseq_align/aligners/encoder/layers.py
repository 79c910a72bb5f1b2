"""Running an encoder's layers on a batch of sentences, without padding where that is possible."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence

from fairseq_align.aligners.int8 import RoughGelu, round_linear_layers


def use_int8(model: Any) -> None:
    """Make an encoder on a CPU run in 8-bit integers, and free its weights in float32."""
    round_linear_layers(linears := [m for m in model.modules() if type(m) is torch.nn.Linear])
    for linear in linears:
        linear.weight.data = torch.empty(0)
    if _is_like_bert(model) and model.config.hidden_act == "gelu":
        for layer in model.encoder.layer:
            layer.intermediate.intermediate_act_fn = RoughGelu()


def hidden_states(model: Any, sentences: Sequence[list[int]]) -> list[Tensor]:
    """Return the embeddings and each layer's output: ``(subwords of all sentences, dim)``.

    Args:
        model: an encoder of the transformers library.
        sentences: subword ids. It is fastest if sentences of the same length are together.
    """
    lengths, rows = list(map(len, sentences)), list(map(torch.tensor, sentences))
    ids = pad_sequence(rows, True, model.config.pad_token_id or 0).to(model.device)
    is_real = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).to(model.device)
    if not (ids.is_cpu and _is_like_bert(model)):
        output = model(input_ids=ids, attention_mask=is_real.long(), output_hidden_states=True)
        return [layer[is_real] for layer in output.hidden_states]
    groups = [(len(list(same)), length) for length, same in groupby(lengths)]
    states = [model.embeddings(input_ids=ids)[is_real]]
    for layer in model.encoder.layer:
        states.append(_bert_layer(layer, states[-1], groups))
    return states


def _is_like_bert(model: Any) -> bool:
    return model.config.model_type in ("bert", "xlm-roberta") and not model.config.is_decoder


def _bert_layer(layer: Any, states: Tensor, groups: list[tuple[int, int]]) -> Tensor:
    """`groups` has the number of sentences and their length, for each run of equal lengths.

    Without padding, a sentence's result is exactly the same in any batch. That matters in int8,
    where rounding would enlarge the smallest difference.
    """
    attention, sizes = layer.attention.self, [count * length for count, length in groups]
    inputs = (
        projection(states).unflatten(1, (attention.num_attention_heads, -1)).split(sizes)
        for projection in (attention.query, attention.key, attention.value)
    )
    attended = []
    for group, *own in zip(groups, *inputs, strict=True):
        query, key, value = (part.unflatten(0, group).transpose(1, 2) for part in own)
        by_head = scaled_dot_product_attention(query, key, value)
        attended.append(by_head.transpose(1, 2).flatten(0, 1))
    states = layer.attention.output(torch.cat(attended).flatten(1), states)
    return layer.output(layer.intermediate(states), states)
