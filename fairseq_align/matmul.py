"""Matrix products on a CPU."""

import torch
from torch import Tensor

# oneDNN compiles code for each shape, and keeps it. A small or a rare shape cannot repay that.
_FEWEST_ROWS, _ROWS_STEP = 128, 16
_HAS_ONEDNN = torch.backends.mkldnn.is_available()


def is_cpu_float(x: Tensor) -> bool:
    """Whether it is float32 on a CPU, which is all that the quicker paths take."""
    return x.is_cpu and x.dtype == torch.float32


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """torch's `linear`. Where it can, it goes through oneDNN, which on AMD is quicker than MKL."""
    rows = x.shape[:-1].numel()
    pays = rows >= _FEWEST_ROWS and rows % _ROWS_STEP == 0
    if torch.is_grad_enabled() or not (pays and is_cpu_float(x) and _HAS_ONEDNN):
        return torch.nn.functional.linear(x, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def has_quick_int8() -> bool:
    """On other CPUs, `int8_product` may be a plain loop, far slower than a product of floats."""
    return _HAS_ONEDNN and torch.cpu._is_vnni_supported()


def int8_product(left: Tensor, right: Tensor) -> Tensor:
    """``(m, k)`` by ``(k, n)`` in int8, to ``(m, n)`` in int32."""
    # It misreads a dimension of size 1 unless that has the stride of a fresh tensor.
    return torch._int_mm(*(x.flatten().view(x.shape) for x in (left, right)))
