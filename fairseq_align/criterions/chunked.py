"""The vocabulary projection and the label-smoothed loss, a few rows at a time.

Logits for a whole batch overflow a CPU's cache, and moving them takes longer than computing them.
"""

from typing import Any

import torch
from torch import Tensor

from fairseq_align.runtime.matmul import add_products, linear

_ROWS = 128


class _ProjectedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor, target: Tensor, smoothing: float, learn: bool
    ) -> tuple[Tensor, Tensor]:
        on_each = smoothing / (len(weight) - 1)  # fairseq's shares, which differ from torch's
        on_target = 1 - smoothing - on_each
        nll, log_totals = features.new_zeros(()), features.new_zeros(())
        feature_grad, weight_grad = torch.empty_like(features), weight.new_zeros(weight.T.shape).T
        for start in range(0, len(features), _ROWS):
            rows = slice(start, start + _ROWS)
            logits = linear(features[rows], weight)
            probs = logits.softmax(1)
            log_total = logits.amax(1) - probs.amax(1).log()  # with no second round of exp
            right = torch.arange(len(logits)), target[rows]
            nll += (log_total - logits[right]).sum()
            log_totals += log_total.sum()
            if learn:
                probs[right] -= on_target
                feature_grad[rows] = linear(probs, weight.T)
                add_products(weight_grad.T, features[rows], probs)

        # The smoothing is the same for every row and word, so it needs only sums.
        all_features, all_weights = features.sum(0), weight.sum(0)
        spread = len(weight) * log_totals - all_features @ all_weights
        feature_grad -= on_each * all_weights
        weight_grad -= on_each * all_features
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
    learn = torch.is_grad_enabled() and (features.requires_grad or weight.requires_grad)
    return _ProjectedLoss.apply(features, weight, target, smoothing, learn)
