"""The vocabulary projection and the label-smoothed loss, computed for a few tokens at a time.

The logits of a whole batch do not fit a CPU's cache, and moving them to and from memory takes
longer than computing them. The gradients are computed in the same loop, so no logits are kept.
"""

from typing import Any

import torch
from torch import Tensor

from fairseq_align.runtime.matmul import add_products, linear

_ROWS = 128


class _ProjectedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        weight: Tensor,
        target: Tensor,
        smoothing: float,
        with_grads: bool,
    ) -> tuple[Tensor, Tensor]:
        weight_per_word = smoothing / (len(weight) - 1)  # as in fairseq, and not as in torch
        target_weight = 1 - smoothing - weight_per_word
        nll, log_totals = features.new_zeros(()), features.new_zeros(())
        feature_grad, weight_grad = torch.empty_like(features), weight.new_zeros(weight.T.shape).T
        for start in range(0, len(features), _ROWS):
            rows = slice(start, start + _ROWS)
            logits = linear(features[rows], weight)
            probs = logits.softmax(1)
            log_total = logits.amax(1) - probs.amax(1).log()  # logsumexp, without calling exp again
            correct = torch.arange(len(logits)), target[rows]
            nll += (log_total - logits[correct]).sum()
            log_totals += log_total.sum()
            if with_grads:
                probs[correct] -= target_weight
                feature_grad[rows] = linear(probs, weight.T)
                add_products(weight_grad.T, features[rows], probs)

        # The smoothing term is the same for every token and word, so sums are enough to compute it.
        all_features, all_weights = features.sum(0), weight.sum(0)
        smooth_loss = len(weight) * log_totals - all_features @ all_weights
        feature_grad -= weight_per_word * all_weights
        weight_grad -= weight_per_word * all_features
        ctx.save_for_backward(feature_grad, weight_grad)
        ctx.mark_non_differentiable(nll)
        return target_weight * nll + weight_per_word * smooth_loss, nll

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        feature_grad, weight_grad = ctx.saved_tensors
        return feature_grad * grads[0], weight_grad * grads[0], None, None, None


def projected_loss(
    features: Tensor, weight: Tensor, target: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """Return the label-smoothed loss and the negative log-likelihood, each summed over tokens.

    Args:
        features: ``(tokens, dim)``.
        weight: the projection, ``(vocabulary, dim)``.
        target: ``(tokens,)``, without padding.
    """
    with_grads = torch.is_grad_enabled() and (features.requires_grad or weight.requires_grad)
    return _ProjectedLoss.apply(features, weight, target, smoothing, with_grads)
