import math
from types import SimpleNamespace

import pytest
import torch
from fairseq import metrics
from fairseq.criterions.label_smoothed_cross_entropy_with_alignment import (
    LabelSmoothedCrossEntropyCriterionWithAlignment as StockCriterion,
)
from fairseq.data import Dictionary
from fairseq.models.transformer_align import TransformerAlignModel as StockModel
from fairseq.tasks.translation import TranslationTask as StockTask
from support.networks import batch_of, build, training_data

from fairseq_align.criterions.label_smoothed_cross_entropy_with_alignment import (
    LabelSmoothedCrossEntropyCriterionWithAlignment as Criterion,
)

PAD, EOS = 1, 2


class FixedModel:
    """Gives the right token 0.6 and the other four 0.1, and this attention to both sentences."""

    ATTENTION = [[0.5, 0.25, 0.25], [0.1, 0.1, 0.8], [0.3, 0.3, 0.4]]

    def __init__(self, target, null):
        self.probs = torch.full((*target.shape, 5), 0.1).scatter(2, target[..., None], 0.6)
        self.alignment_null = null

    def __call__(self, src_tokens):
        return self.probs.log(), {"attn": [torch.tensor([self.ATTENTION] * 2)]}

    def get_normalized_probs(self, output, log_probs):
        return output[0]

    def get_targets(self, sample, output):
        return sample["target"]


@pytest.mark.parametrize(
    ("null", "prefix", "tokens", "alignment"),
    [
        (False, 0, 5, -(math.log(0.5) + math.log(0.25)) / 2),
        (True, 0, 5, -(math.log(0.5) + math.log(0.25)) / 2 - math.log(0.8)),
        (True, 1, 3, -math.log(0.8)),
    ],
)
def test_loss_by_hand(null, prefix, tokens, alignment):
    # The first token has two links and the second none. The other pair has no labels at all.
    target = torch.tensor([[4, 4, EOS], [4, EOS, PAD]])
    sample = {
        "net_input": {"src_tokens": torch.tensor([[4, 4, EOS], [PAD, 4, EOS]])},
        "target": target,
        "ntokens": 5,
        "alignments": torch.tensor([[0, 0], [1, 0]]),
    }
    task = SimpleNamespace(source_dictionary=Dictionary(), target_dictionary=Dictionary())
    criterion = Criterion(task, False, 0.2, 0.5, ignore_prefix_size=prefix, report_accuracy=True)
    loss, size, log = criterion(FixedModel(target, null), sample)

    translation = -tokens * (0.8 * math.log(0.6) + 0.2 * math.log(0.1))
    assert float(loss) == pytest.approx(translation + 0.5 * alignment)
    with metrics.aggregate(new_root=True) as logged:
        Criterion.reduce_metrics([log])
    in_bits = logged.get_smoothed_values()
    assert in_bits["loss"] == pytest.approx(translation / size / math.log(2), abs=1e-3)
    assert in_bits["alignment_loss"] == pytest.approx(alignment / size / math.log(2), abs=1e-3)
    assert (in_bits["accuracy"], in_bits["total"]) == (100, tokens)


def gradients(model, loss):
    model.zero_grad()
    loss.backward()
    return {name: p.grad.clone() for name, p in model.named_parameters() if p.grad is not None}


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--report-accuracy --left-pad-source False --left-pad-target",
        "--full-context-alignment --alignment-layer 1 --alignment-heads 2 --share-all-embeddings",
    ],
)
def test_loss_and_gradients_equal_stock(flags):
    task, model, criterion = build(flags, "--label-smoothing 0.1 --alignment-lambda 0.7")
    loss, size, log = criterion(model, batch_of(training_data(task), range(20)))
    stock_task = StockTask(task.cfg, task.src_dict, task.tgt_dict)
    stock_loss, stock_size, stock_log = StockCriterion(stock_task, False, 0.1, 0.7)(
        StockModel(model.encoder, model.decoder, model.args),
        batch_of(training_data(stock_task), range(20)),
    )
    assert size == stock_size and stock_log["alignment_loss"] > 0
    for key, value in stock_log.items():
        assert float(log[key]) == pytest.approx(value, rel=1e-5)
    torch.testing.assert_close(loss, stock_loss, rtol=1e-5, atol=0)
    torch.testing.assert_close(
        gradients(model, loss), gradients(model, stock_loss), rtol=1e-3, atol=1e-4
    )


def test_the_prefix_is_ignored_with_and_without_chunks():
    def loss(flags):
        task, model, criterion = build(flags)
        return criterion(model, batch_of(training_data(task)))[0].item()

    chunked = loss("--ignore-prefix-size 2")
    assert chunked == pytest.approx(loss("--ignore-prefix-size 2 --report-accuracy"))
    assert chunked < 0.95 * loss("")


@pytest.mark.parametrize("heads", [1, 2])
def test_half_precision_survives_attention_that_underflows(heads):
    task, model, criterion = build(f"--alignment-heads {heads}")
    with torch.no_grad():
        model.decoder.layers[0].encoder_attn.q_proj.weight *= 100
    batch = batch_of(training_data(task), [0, 1])
    assert model.half()(**batch["net_input"])[1]["attn"][0][0].half().eq(0).any()
    loss, _, _ = criterion(model, batch)
    assert loss.isfinite()
    assert all(g.isfinite().all() for g in gradients(model, loss / 1000).values())
