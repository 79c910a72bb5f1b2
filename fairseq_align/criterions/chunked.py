"""The vocabulary projection and the label-smoothed loss, a few rows at a time.

Logits for a whole batch overflow a CPU's cache, and moving them takes longer than computing them.
"""

from typing import Any

import torch
from torch import Tensor

_ROWS = 128


class _ProjectedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor, target: Tensor, smoothing: float, learn: bool
    ) -> tuple[Tensor, Tensor]:
        on_each = smoothing / (len(weight) - 1)  # fairseq's shares, which differ from torch's
        on_target = 1 - smoothing - on_each
        nll, spread = features.new_zeros(()), features.new_zeros(())
        feature_grad, weight_grad = torch.empty_like(features), torch.zeros_like(weight)
        for start in range(0, len(features), _ROWS):
            rows = slice(start, start + _ROWS)
            log_probs = (features[rows] @ weight.T).log_softmax(1)
            right = torch.arange(len(log_probs)), target[rows]
            nll -= log_probs[right].sum()
            spread -= log_probs.sum()
            if learn:
                logit_grad = log_probs.exp_().sub_(on_each)
                logit_grad[right] -= on_target
                torch.mm(logit_grad, weight, out=feature_grad[rows])
                weight_grad.addmm_(logit_grad.T, features[rows])
        ctx.save_for_backward(feature_grad, weight_grad)
        ctx.mark_non_differentiable(nll)
        return on_target * nll + on_each * spread, nll

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        feature_grad, weight_grad = ctx.saved_tensors
        return feature_grad * grads[0], weight_grad * grads[0], None, None, None


def projected_loss(
    features: Tensor, weight: Tensor, target: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """Give the smoothed loss and the negative log-likelihood, each summed over tokens.

    Args:
        features: ``(tokens, dim)``.
        weight: the projection, ``(vocabulary, dim)``.
        target: ``(tokens,)``, without padding.
    """
    return _ProjectedLoss.apply(features, weight, target, smoothing, torch.is_grad_enabled())
