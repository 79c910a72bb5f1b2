"""Running a trained network's linear layers on 8-bit integers, for speed on a CPU."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from fairseq_align.runtime.matmul import int8_product

_LARGEST = 127


class _Int8Linear(nn.Linear):
    """Keeps `weight` too, since some of fairseq's code reads it and never calls the layer."""

    whole: Tensor  # (inputs, outputs)
    scales: Tensor  # (outputs,)

    def forward(self, x: Tensor) -> Tensor:
        whole, scales = _rounded(x.flatten(end_dim=-2))
        y = (int8_product(whole, self.whole) * scales).mul_(self.scales)
        return (y if self.bias is None else y.add_(self.bias)).unflatten(0, x.shape[:-1])


@torch.no_grad()
def round_linear_layers(modules: Iterable[Any], *subclasses: type) -> None:
    """Change them in place. Any but the `subclasses` named may do more than a matmul, and stays."""
    for module in modules:
        if type(module) in (nn.Linear, *subclasses):
            whole, scales = _rounded(module.weight)
            module.__class__ = _Int8Linear
            module.whole, module.scales = whole.T.contiguous(), scales.flatten()


def _rounded(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Give ``(rows, dim)`` integers, and ``(rows, 1)`` factors that bring them back.

    With a factor for each token, and not one for all, no sentence is rounded by its batch.
    """
    scales = rows.abs().amax(1, keepdim=True).clamp_min_(1e-20).div_(_LARGEST)
    return (rows / scales).round_().to(torch.int8), scales
