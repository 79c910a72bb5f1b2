"""Running a trained network's linear layers on 8-bit integers, for speed on a CPU."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

# Without VNNI, a CPU adds two products in 16 bits. These limits keep that sum from overflowing.
_LARGEST_INPUT, _LARGEST_WEIGHT = 127, 64
_ZERO = 128  # the inputs are unsigned, and this one stands for 0
_NO_OFFSET = torch.zeros(1, dtype=torch.long)
_ROWS_STEP = 16  # oneDNN compiles and keeps code for each shape


def has_quick_int8() -> bool:
    """Return whether int8 is faster than float32. oneDNN has the code for that on x86 CPUs."""
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return is_x86 and torch.backends.mkldnn.is_available()


class _Int8Linear(nn.Linear):
    """A linear layer in int8. It keeps `weight`, which some of fairseq's code reads directly."""

    integers: Tensor  # the weights, in oneDNN's layout
    scales: Tensor  # (outputs,)

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(end_dim=-2)
        count, scales = len(rows), _scales(rows, _LARGEST_INPUT)
        integers = torch.empty(count + -count % _ROWS_STEP, self.in_features, dtype=torch.uint8)
        integers[:count] = (rows / scales).add_(_ZERO + 0.5)  # the conversion rounds down
        inputs, weights = (integers, 1.0, _ZERO), (self.integers, self.scales, _NO_OFFSET)
        outputs, activation = (1.0, 0, torch.float32), ("none", [], "")
        y = torch.ops.onednn.qlinear_pointwise(*inputs, *weights, None, *outputs, *activation)
        y = y[:count].mul_(scales)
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
            scales = _scales(module.weight, _LARGEST_WEIGHT)
            integers = (module.weight / scales).round_().to(torch.int8)
            module.__class__ = _Int8Linear
            module.integers = torch.ops.onednn.qlinear_prepack(integers, None)
            module.scales = scales.flatten()


def _scales(rows: Tensor, largest: int) -> Tensor:
    """Return ``(rows, 1)``: what to divide each row by, so that its largest value is `largest`.

    Each row has its own scale, so that a sentence's result does not depend on the rest of its
    batch.
    """
    return rows.amax(1, True).maximum(-rows.amin(1, True)).clamp_min_(1e-20).div_(largest)
