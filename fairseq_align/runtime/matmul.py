"""Matrix products on a CPU: in float32 through oneDNN where that is faster, and in int8."""

from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

# oneDNN compiles and keeps code for each shape, which is not worth it for a small or a rare shape.
_FEWEST_ROWS, _ROWS_STEP, _TRAINING_ROWS_STEP = 128, 16, 32
_HAS_ONEDNN = torch.backends.mkldnn.is_available()


def is_cpu_float(x: Tensor) -> bool:
    """Return whether `x` is a float32 tensor on a CPU. The faster code takes nothing else."""
    return x.is_cpu and x.dtype == torch.float32


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute torch's `linear`, through oneDNN if `prefers_onednn` and the input is large."""
    rows = x.shape[:-1].numel()
    if rows >= _FEWEST_ROWS and is_cpu_float(x) and prefers_onednn():
        if not torch.is_grad_enabled() and rows % _ROWS_STEP == 0:
            return _onednn(x, weight, bias)
        if torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu"):
            return _Linear.apply(x, weight, bias)
    return torch.nn.functional.linear(x, weight, bias)


def add_products(total: Tensor, left: Tensor, right: Tensor) -> None:
    """Add ``left.T @ right`` to `total`, for `left` ``(rows, m)`` and `right` ``(rows, n)``."""
    if is_cpu_float(total) and prefers_onednn():
        total += _onednn(_padded(left).T, _padded(right).T)
    else:
        total.addmm_(left.T, right)


class _Linear(torch.autograd.Function):
    """A linear layer whose forward and backward passes both go through oneDNN."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padded = _padded(x)
        ctx.save_for_backward(padded, weight)
        # A slice would be a view, and autograd forbids changing such a view in place.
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
    """Flatten ``(..., dim)`` to ``(rows, dim)``, and add zero rows so that few shapes occur."""
    x = x.flatten(0, -2).contiguous()
    missing = -len(x) % _TRAINING_ROWS_STEP
    return torch.cat([x, x.new_zeros(missing, x.shape[1])]) if missing else x


@cache
def prefers_onednn() -> bool:
    """Return whether this is an AMD CPU with AVX-512, where oneDNN is the faster library.

    torch's default, MKL, does not use AVX-512 on these CPUs, and takes twice as long. On an AMD CPU
    without AVX-512, aligning through oneDNN is about a tenth slower than through MKL.
    """
    cpu_info = Path("/proc/cpuinfo")
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    is_amd = cpu_info.exists() and b"AuthenticAMD" in cpu_info.read_bytes()
    return _HAS_ONEDNN and has_avx512 and is_amd


def has_quick_int8() -> bool:
    """Return whether int8 is faster than float32. oneDNN has the code for that on x86 CPUs."""
    return _HAS_ONEDNN and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def int8_weights(integers: Tensor) -> Tensor:
    """Return ``(outputs, inputs)`` int8 weights in the layout that `int8_product` takes."""
    return torch.ops.onednn.qlinear_prepack(integers, None)


def int8_product(x: Tensor, zero: int, weights: Tensor, scales: Tensor) -> Tensor:
    """Return ``(x - zero) @ weights.T * scales`` in float32, for `x` in uint8."""
    factors = x, 1.0, zero, weights, scales, torch.zeros(1, dtype=torch.long)
    # There is no bias, the result is not rounded, and no activation follows.
    return torch.ops.onednn.qlinear_pointwise(*factors, None, 1.0, 0, torch.float32, "none", [], "")
