"""Quicker ways to run the Transformer's parts on a CPU, with fairseq's weights and results."""

from typing import Any

import numpy as np
import torch
from fairseq.modules import FairseqDropout, MultiheadAttention
from torch import Tensor, nn

from fairseq_align.models.decoder_pass import MASKED
from fairseq_align.runtime.matmul import is_cpu_float, linear

_LEVELS = 1 << 16


class QuickLinear(nn.Linear):
    """A linear layer that goes through oneDNN where that pays."""

    def forward(self, x: Tensor) -> Tensor:
        """``(..., in)`` to ``(..., out)``."""
        return linear(x, self.weight, self.bias)


class _Attention(MultiheadAttention):
    """For sentences on a CPU, two plain products are quicker than torch's fused attention."""

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        incremental_state: Any = None,
        need_weights: bool = True,
        static_kv: bool = False,
        attn_mask: Tensor | None = None,
        before_softmax: bool = False,
        need_head_weights: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """States are ``(time, batch, dim)``."""
        stepping = incremental_state is not None or self.beam_size > 1
        if (
            stepping
            or not is_cpu_float(query)
            or need_weights
            or need_head_weights
            or before_softmax
        ):
            options = need_weights, static_kv, attn_mask, before_softmax, need_head_weights
            return super().forward(query, key, value, key_padding_mask, incremental_state, *options)

        queries, keys, values = (
            states.view(len(states), -1, self.head_dim).transpose(0, 1)
            for states in (self.q_proj(query), self.k_proj(key), self.v_proj(value))
        )
        bias = queries.new_zeros(()) if attn_mask is None else attn_mask.to(queries)
        if key_padding_mask is not None:
            padding = key_padding_mask.bool().repeat_interleave(self.num_heads, 0)
            bias = torch.where(padding[:, None], MASKED, bias)
        scores = torch.baddbmm(bias, queries, keys.mT, alpha=self.scaling)
        attended = self.dropout_module(scores.softmax(2)) @ values
        return self.out_proj(attended.transpose(0, 1).reshape(query.shape)), None


class _Dropout(FairseqDropout):
    """On a CPU torch draws a double for each number, where 16 bits from numpy will do."""

    def forward(self, x: Tensor, inplace: bool = False) -> Tensor:
        dropped = round(self.p * _LEVELS)
        is_on = self.training or self.apply_during_inference
        if not (is_on and is_cpu_float(x) and 0 < dropped < _LEVELS):
            return super().forward(x, inplace)
        seed = int(torch.randint(1 << 62, ()))  # so that --seed and recomputed activations hold
        draws = np.random.SFC64(seed).random_raw(x.numel() // 4 + 1).view(np.uint16)
        factors = (draws[: x.numel()] >= dropped) * np.float32(_LEVELS / (_LEVELS - dropped))
        return x * torch.from_numpy(factors).view(x.shape)


def _relu(x: Tensor) -> Tensor:
    """In place, it spares the cache a copy of the widest states, but it slows a backward pass."""
    return x.relu() if x.requires_grad else x.relu_()


_QUICKER = {nn.Linear: QuickLinear, MultiheadAttention: _Attention, FairseqDropout: _Dropout}


def speed_up(network: nn.Module) -> None:
    """Give each module its quicker class, in place. The parameters keep their names."""
    for module in network.modules():
        if type(module) in _QUICKER and not getattr(module, "use_xformers", False):
            module.__class__ = _QUICKER[type(module)]
        if getattr(module, "activation_fn", None) is nn.functional.relu:
            vars(module)["activation_fn"] = _relu
