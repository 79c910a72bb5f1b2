"""Running a trained network's linear layers on 8-bit integers, for speed on a CPU."""

from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from fairseq_align.matmul import int8_product
from fairseq_align.models.kernels import QuickLinear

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
def use_int8(network: Any) -> None:
    """Round the linear layers of the encoder and the decoder, in place."""
    # A refiner's matrices are too narrow to gain.
    for module in chain(network.encoder.modules(), network.decoder.modules()):
        # Another subclass may do more than a matmul.
        if type(module) is nn.Linear or type(module) is QuickLinear:
            whole, scales = _rounded(module.weight)
            module.__class__ = _Int8Linear
            module.whole, module.scales = whole.T.contiguous(), scales.flatten()


def _rounded(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Give ``(rows, dim)`` integers, and ``(rows, 1)`` factors that bring them back.

    With a factor for each token, and not one for all, no sentence is rounded by its batch.
    """
    scales = rows.abs().amax(1, keepdim=True).clamp_min_(1e-20).div_(_LARGEST)
    return (rows / scales).round_().to(torch.int8), scales
