"""Matrix products on a CPU."""

import torch
from torch import Tensor

_FEWEST_ROWS = 128  # oneDNN compiles code for each shape, which a small product cannot repay
_HAS_ONEDNN = torch.backends.mkldnn.is_available()


def is_cpu_float(x: Tensor) -> bool:
    return x.is_cpu and x.dtype == torch.float32


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """torch's `linear`. Where it can, it goes through oneDNN, which on AMD is quicker than MKL."""
    is_large = x.numel() >= _FEWEST_ROWS * x.size(-1)
    if torch.is_grad_enabled() or not (is_large and is_cpu_float(x) and _HAS_ONEDNN):
        return torch.nn.functional.linear(x, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
