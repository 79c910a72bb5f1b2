"""fairseq's Adam, through torch's fused kernel on a CPU."""

import math
from collections import defaultdict
from typing import Any

import torch
from fairseq.optim.adam import Adam
from torch.optim.adamw import adamw

from fairseq_align.runtime.matmul import is_cpu_float

_stock_step = Adam.step
_MOMENTS = "exp_avg", "exp_avg_sq"


def step(adam: Adam, closure: Any = None) -> Any:
    """It has stock's state and results, but passes over the weights once."""
    groups = [
        (group, [weight for weight in group["params"] if weight.grad is not None])
        for group in adam.param_groups
    ]
    if closure is not None or not all(_can_fuse(adam, *each) for each in groups):
        return _stock_step(adam, closure)
    for group, weights in groups:
        by_count = defaultdict(list)  # a layer that LayerDrop skips falls behind
        for weight in weights:
            state = adam.state[weight]
            if not state:
                state.update({name: torch.zeros_like(weight) for name in _MOMENTS}, step=0)
            state["step"] += 1
            by_count[int(state["step"])].append(weight)
        for count, alike in by_count.items():
            _update(adam, group, alike, count)
    return None


def _can_fuse(adam: Adam, group: dict[str, Any], weights: list[Any]) -> bool:
    """The kernel reads memory in order, whatever a tensor's strides."""
    return not group.get("amsgrad") and all(
        is_cpu_float(x) and not x.is_sparse and x.is_contiguous()
        for weight in weights
        for x in (weight, weight.grad, *(adam.state[weight].get(m, weight) for m in _MOMENTS))
    )


@torch.no_grad()
def _update(adam: Adam, group: dict[str, Any], weights: list[Any], count: int) -> None:
    beta1, beta2 = group["betas"]
    means, squares = ([adam.state[weight][name] for weight in weights] for name in _MOMENTS)
    adamw(
        weights,
        [weight.grad for weight in weights],
        means,
        squares,
        max_exp_avg_sqs=[],
        state_steps=list(torch.full((len(weights),), count - 1.0)),  # it adds the 1 itself
        fused=True,
        amsgrad=False,
        beta1=beta1,
        beta2=beta2,
        lr=group["lr"],
        weight_decay=group["weight_decay"],
        # fairseq adds it before it corrects the bias, and torch afterwards.
        eps=group["eps"] / math.sqrt(1 - beta2**count),
        maximize=False,
    )


def apply() -> None:
    """Put `step` in the place of fairseq's."""
    Adam.step = step
