"""Matrix products on a CPU."""

from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

# oneDNN compiles code for each shape, and keeps it. A small or a rare shape cannot repay that.
_FEWEST_ROWS, _ROWS_STEP, _TRAINING_ROWS_STEP = 128, 16, 32
_HAS_ONEDNN = torch.backends.mkldnn.is_available()


def is_cpu_float(x: Tensor) -> bool:
    """Whether it is float32 on a CPU, which is all that the quicker paths take."""
    return x.is_cpu and x.dtype == torch.float32


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """torch's `linear`. Where it can, it goes through oneDNN, which on AMD is quicker than MKL."""
    rows = x.shape[:-1].numel()
    if rows >= _FEWEST_ROWS and is_cpu_float(x) and _HAS_ONEDNN:
        if not torch.is_grad_enabled() and rows % _ROWS_STEP == 0:
            return _onednn(x, weight, bias)
        if torch.is_grad_enabled() and _is_mkl_slow() and not torch.is_autocast_enabled("cpu"):
            return _Linear.apply(x, weight, bias)
    return torch.nn.functional.linear(x, weight, bias)


def add_products(total: Tensor, left: Tensor, right: Tensor) -> None:
    """Add ``left.T @ right`` to ``(m, n)``, for ``(rows, m)`` and ``(rows, n)``."""
    if is_cpu_float(total) and _HAS_ONEDNN and _is_mkl_slow():
        total += _onednn(_padded(left).T, _padded(right).T)
    else:
        total.addmm_(left.T, right)


class _Linear(torch.autograd.Function):
    """Through oneDNN in the backward pass too."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padded = _padded(x)
        ctx.save_for_backward(padded, weight)
        # A slice would be a view, which autograd lets nobody change in place.
        return _onednn(padded, weight, bias).resize_(*x.shape[:-1], len(weight))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), padded = ctx.saved_tensors, _padded(grad)
        for_x, for_weight, for_bias = ctx.needs_input_grad
        return (
            _onednn(padded, weight.T).resize_(*grad.shape[:-1], x.shape[1]) if for_x else None,
            _onednn(padded.T, x.T) if for_weight else None,
            padded.sum(0) if for_bias else None,
        )


def _onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def _padded(x: Tensor) -> Tensor:
    """``(..., dim)`` to ``(rows, dim)``, with rows of zeros up to one of a few sizes."""
    x = x.flatten(0, -2).contiguous()
    lacking = -len(x) % _TRAINING_ROWS_STEP
    return torch.cat([x, x.new_zeros(lacking, x.shape[1])]) if lacking else x


@cache
def _is_mkl_slow() -> bool:
    """It leaves AVX-512 unused on AMD's CPUs, and so takes twice oneDNN's time."""
    about = Path("/proc/cpuinfo")
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return has_avx512 and about.exists() and b"AuthenticAMD" in about.read_bytes()


def has_quick_int8() -> bool:
    """On other CPUs, `int8_product` may be a plain loop, far slower than a product of floats."""
    return _HAS_ONEDNN and torch.cpu._is_vnni_supported()


def int8_product(left: Tensor, right: Tensor) -> Tensor:
    """``(m, k)`` by ``(k, n)`` in int8, to ``(m, n)`` in int32."""
    # It misreads a dimension of size 1 unless that has the stride of a fresh tensor.
    return torch._int_mm(*(x.flatten().view(x.shape) for x in (left, right)))
