"""Running a trained network's linear layers on 8-bit integers, for speed on a CPU."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from fairseq_align.runtime.matmul import int8_product

_INT8_MAX = 127


class _Int8Linear(nn.Linear):
    """A linear layer in int8. It keeps `weight`, which some of fairseq's code reads directly."""

    integers: Tensor  # (inputs, outputs)
    scales: Tensor  # (outputs,)

    def forward(self, x: Tensor) -> Tensor:
        integers, scales = _quantize(x.flatten(end_dim=-2))
        y = (int8_product(integers, self.integers) * scales).mul_(self.scales)
        return (y if self.bias is None else y.add_(self.bias)).unflatten(0, x.shape[:-1])


@torch.no_grad()
def round_linear_layers(modules: Iterable[Any], *subclasses: type) -> None:
    """Convert the ``nn.Linear`` layers among `modules` to int8, in place.

    A subclass may do more than multiply, so it is converted only if it is listed in `subclasses`.
    """
    for module in modules:
        if hasattr(module, "skip_embed_dim_check"):
            module.skip_embed_dim_check = True  # makes fairseq's attention call its linear layers
        if type(module) in (nn.Linear, *subclasses):
            integers, scales = _quantize(module.weight)
            module.__class__ = _Int8Linear
            module.integers, module.scales = integers.T.contiguous(), scales.flatten()


def _quantize(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return ``(rows, dim)`` integers, and the ``(rows, 1)`` scales that turn them back to floats.

    Each row has its own scale, so that a sentence's result does not depend on the rest of its
    batch.
    """
    scales = rows.abs().amax(1, keepdim=True).clamp_min_(1e-20).div_(_INT8_MAX)
    return (rows / scales).round_().to(torch.int8), scales
