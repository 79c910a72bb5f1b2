"""Running a trained network's linear layers on 8-bit integers, for speed on a CPU."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fairseq_align.aligners.compiling import compiled
from fairseq_align.aligners.interface import Floats
from fairseq_align.runtime.matmul import int8_product, int8_weights

# Without VNNI, a CPU adds two products in 16 bits. These limits keep that sum from overflowing.
_LARGEST_INPUT, _LARGEST_WEIGHT = 127, 64
_ZERO = 128  # the inputs are unsigned, and this one stands for 0
_ROWS_STEP = 16  # oneDNN compiles and keeps code for each shape
# From -4 to 4, GELU is within 0.0004 of x / 2 + x² p(x²). These are p's factors, by least squares.
_GELU = 2.3171381e-8, -1.6197545e-6, 4.839603e-5, -8.1843988e-4, 8.7943853e-3, -0.064622412, 0.39792


class _Int8Linear(nn.Linear):
    """A linear layer in int8. It keeps `weight`, which some of fairseq's code reads directly."""

    integers: Tensor  # the weights, in oneDNN's layout
    scales: Tensor  # (outputs,)
    offsets: Floats  # the bias, or zeros

    def forward(self, x: Tensor) -> Tensor:
        rows = x.detach().flatten(end_dim=-2).contiguous().numpy()
        integers = torch.empty(len(rows) + -len(rows) % _ROWS_STEP, x.shape[-1], dtype=torch.uint8)
        scales = _quantize(rows, _LARGEST_INPUT, integers.numpy())
        y = int8_product(integers, _ZERO, self.integers, self.scales)[: len(rows)]
        _scale_and_add(y.numpy(), scales, self.offsets)
        return y.unflatten(0, x.shape[:-1])


class RoughGelu(nn.Module):
    """GELU in place, for ``(rows, dim)``. Its error is small beside that of rounding to int8."""

    def forward(self, x: Tensor) -> Tensor:
        """Return `x`, after changing it."""
        _gelu(x.numpy())
        return x


def round_linear_layers(modules: Iterable[Any], *subclasses: type) -> None:
    """Convert the ``nn.Linear`` layers among `modules` to int8, in place.

    A subclass may do more than multiply, so it is converted only if it is listed in `subclasses`.
    """
    for module in modules:
        if hasattr(module, "skip_embed_dim_check"):
            module.skip_embed_dim_check = True  # makes fairseq's attention call its linear layers
        if type(module) in (nn.Linear, *subclasses):
            integers = np.empty(module.weight.shape, np.uint8)
            scales = _quantize(module.weight.detach().numpy(), _LARGEST_WEIGHT, integers)
            signed = torch.from_numpy((integers - _ZERO).view(np.int8))
            bias = torch.zeros(len(scales)) if module.bias is None else module.bias.detach()
            module.__class__ = _Int8Linear
            module.integers = int8_weights(signed)
            module.scales, module.offsets = torch.from_numpy(scales), bias.numpy()


@compiled
def _quantize(rows: Floats, largest: int, integers: NDArray[np.uint8]) -> Floats:
    """Round `rows` to `integers` within `largest` of `_ZERO`, and return each row's scale.

    Each row has its own scale, so that a sentence's result does not depend on the rest of its
    batch.
    """
    scales, bits = np.empty(len(rows), np.float32), rows.view(np.int32)
    for i in range(len(rows)):
        most = np.int32(0)
        for j in range(rows.shape[1]):  # unsigned floats sort like their bits, which is faster
            most = max(most, np.int32(bits[i, j] & 0x7FFFFFFF))
        top = max(float(np.int32(most).view(np.float32)), 1e-20)
        scales[i], factor = top / largest, np.float32(largest / top)
        for j in range(rows.shape[1]):
            integers[i, j] = np.int32(rows[i, j] * factor + np.float32(_ZERO + 0.5))
    return scales


@compiled
def _scale_and_add(rows: Floats, scales: Floats, offsets: Floats) -> None:
    for i in range(len(rows)):
        scale = scales[i]
        for j in range(len(offsets)):
            rows[i, j] = rows[i, j] * scale + offsets[j]


@compiled
def _gelu(rows: Floats) -> None:
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            x, p = min(max(rows[i, j], np.float32(-4)), np.float32(4)), np.float32(0)
            for factor in _GELU:
                p = p * (x * x) + np.float32(factor)
            rows[i, j] *= np.float32(0.5) + x * p
