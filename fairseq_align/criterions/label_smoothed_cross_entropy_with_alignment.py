"""The translation loss, plus λ times the cross-entropy between links and attention."""

import math
from typing import Any

import torch
from fairseq import metrics
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from torch import Tensor

from fairseq_align.criterions.chunked import projected_loss
from fairseq_align.errors import UsageError
from fairseq_align.models.served_tasks import require_served
from fairseq_align.runtime.matmul import is_cpu_float

CRITERION_NAME = "label_smoothed_cross_entropy_with_alignment"


# The class keeps fairseq's name, because a checkpoint resumes only with the same class name.
class LabelSmoothedCrossEntropyCriterionWithAlignment(LabelSmoothedCrossEntropyCriterion):
    """The paper's L = Lt + λ·La: the translation loss, and the supervised heads' cross-entropy."""

    def __init__(
        self,
        task: Any,
        sentence_avg: bool,
        label_smoothing: float,
        alignment_lambda: float,
        ignore_prefix_size: int = 0,
        report_accuracy: bool = False,
    ) -> None:
        super().__init__(task, sentence_avg, label_smoothing, ignore_prefix_size, report_accuracy)
        self.alignment_lambda = alignment_lambda
        self.eos = task.source_dictionary.eos()
        # Target ids that belong to no word: the end of the sentence, and any language tokens.
        self.marks = torch.tensor(getattr(task, "target_marks", [self.eos]))

    @classmethod
    def build_criterion(cls, cfg: Any, task: Any) -> Any:
        """Build the criterion. Refuse an unsupported task, whose extra tokens could shift links."""
        if cfg.alignment_lambda:
            require_served(type(task), "load links for training")
        return super().build_criterion(cfg, task)

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        """Return the summed loss of a batch, the count to divide it by, and the values to log."""
        # DDP needs gradients for the refiner from every batch, even from one without links.
        labelled = len(sample.get("alignments", ())) > 0 or getattr(model, "refiner", None)
        is_ours = hasattr(model, "link_log_probs")
        chunked = is_ours and reduce and self._can_chunk(model.decoder)
        # The translation loss of a large frozen translator would only double the work.
        only_links = getattr(model, "learns_only_links", False)
        options = {"with_links": bool(labelled), "features_only": chunked or only_links}
        output = model(**sample["net_input"], **(options if is_ours else {}))
        if only_links:
            loss = nll_loss = output[1]["log_attn"].new_zeros(())
        elif chunked:
            counted = self._counted(sample["target"])
            weight = model.decoder.output_projection.weight
            loss, nll_loss = projected_loss(
                output[0][counted], weight, sample["target"][counted], self.eps
            )
        else:
            loss, nll_loss = self.compute_loss(model, output, sample, reduce=reduce)
        sentences = len(sample["target"])
        sample_size = sentences if self.sentence_avg else sample["ntokens"]
        log = {
            "loss": loss.detach(),  # the translation loss only, which early stopping follows
            "nll_loss": nll_loss.detach(),
            # Workers wait for each other for ever unless their logs have the same keys and types.
            "alignment_loss": loss.new_zeros((), dtype=torch.float32),
            "ntokens": sample["ntokens"],
            "nsentences": sentences,
            "sample_size": sample_size,
        }
        if self.report_accuracy and not only_links:
            log["n_correct"], log["total"] = map(int, self.compute_accuracy(model, output, sample))
        if labelled:
            null = getattr(model, "alignment_null", False)
            alignment_loss = self.compute_alignment_loss(sample, output, null)
            log["alignment_loss"] = alignment_loss.detach()
            if only_links:
                log["loss"] = log["nll_loss"] = log["alignment_loss"]
            if (reverse := output[1].get("reverse_log_attn")) is not None:
                flipped = self._cross_entropy(_flipped(sample), reverse.mT, null=True)
                alignment_loss = alignment_loss + flipped
            if (head := output[1].get("head_log_attn")) is not None:
                alignment_loss = alignment_loss + self._cross_entropy(sample, head, null)
            loss = loss + self.alignment_lambda * alignment_loss
        return loss, sample_size, log

    def _can_chunk(self, decoder: Any) -> bool:
        projection = decoder.output_projection
        return (
            isinstance(projection, torch.nn.Linear)
            and is_cpu_float(projection.weight)
            and not self.report_accuracy
            and not torch.distributed.is_initialized()  # DDP must see each weight used in `forward`
        )

    def _counted(self, target: Tensor) -> Tensor:
        """Return a ``(batch, target)`` mask of the tokens that count towards a loss."""
        counted = target.ne(self.padding_idx)
        counted[:, : self.ignore_prefix_size] = False
        return counted

    def compute_alignment_loss(
        self, sample: dict[str, Any], net_output: tuple[Tensor, dict[str, Any]], null: bool = False
    ) -> Tensor:
        """Return the alignment loss, summed over target tokens. A token's links weigh 1 in all.

        ``sample["alignments"]`` has the shape ``(links, 2)``. Each link is a position in the padded
        source, and a position in the padded target after flattening it to ``batch * target``. With
        `null`, a target token without a link is linked to the end of the source sentence, if its
        pair has any links.
        """
        return self._cross_entropy(sample, _log_attention(net_output[1]), null)

    def _cross_entropy(self, sample: dict[str, Any], log_attention: Tensor, null: bool) -> Tensor:
        target = sample["target"]
        columns, rows = sample.get("alignments", target.new_zeros(0, 2)).unbind(1)
        counted = self._counted(target) & ~torch.isin(target, self.marks.to(target))

        # The weights are computed again here, since --fp16 has rounded those in the sample.
        links_per_token = torch.bincount(rows, minlength=target.numel())
        weights = counted.flatten()[rows] / links_per_token[rows]
        loss = -(log_attention.flatten(0, 1)[rows, columns] * weights).sum()
        if null:
            linked = links_per_token.view_as(target) > 0
            unlinked = counted & ~linked & linked.any(1, keepdim=True)
            ends = sample["net_input"]["src_tokens"].eq(self.eos).int().argmax(1)
            loss = loss - log_attention[torch.arange(len(ends)), :, ends][unlinked].sum()
        return loss

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        """Log fairseq's usual metrics, and ``alignment_loss`` in bits."""
        super().reduce_metrics(logging_outputs)
        total, size = (
            sum(log.get(key, 0) for log in logging_outputs)
            for key in ("alignment_loss", "sample_size")
        )
        metrics.log_scalar("alignment_loss", total / size / math.log(2), size, round=3)


def _flipped(sample: dict[str, Any]) -> dict[str, Any]:
    """Return the tokens and the links of a batch, with its source and its target swapped."""
    source, target = sample["net_input"]["src_tokens"], sample["target"]
    columns, rows = sample.get("alignments", target.new_zeros(0, 2)).unbind(1)
    pairs, rows = rows // target.size(1), rows % target.size(1)
    links = torch.stack([rows, columns + pairs * source.size(1)], dim=1)
    return {"net_input": {"src_tokens": target}, "target": source, "alignments": links}


def _log_attention(extra: Any) -> Tensor:
    """Return log-probabilities, ``(batch, target, source)``. Stock models give probabilities."""
    if not isinstance(extra, dict):
        raise UsageError(
            "this architecture returns no attention weights, so it cannot learn links. "
            "Use --arch transformer_align, or --arch lstm_align for an LSTM"
        )
    if "log_attn" in extra:
        return extra["log_attn"]
    return extra["attn"][0].float().clamp_min(torch.finfo(torch.float32).tiny).log()
