"""The chunked loss and the oneDNN layers give the same results as fairseq's own code."""

import pytest
import torch
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss
from support.networks import batch_of, build, training_data

from fairseq_align.criterions.chunked import projected_loss
from fairseq_align.models import transformer_align
from fairseq_align.runtime import matmul


@pytest.fixture(params=["MKL", "oneDNN"])
def either_library(request, monkeypatch):
    monkeypatch.setattr(matmul, "prefers_onednn", lambda: request.param == "oneDNN")


@pytest.fixture
def onednn(monkeypatch):
    monkeypatch.setattr(matmul, "prefers_onednn", lambda: True)


@pytest.mark.usefixtures("onednn")
@pytest.mark.parametrize(
    "flags",
    [
        "--full-context-alignment --alignment-layer 1",
        "--alignment-layer 1 --decoder-normalize-before --left-pad-source False",
        "--alignment-layer 1 --cross-self-attention",
        "--full-context-alignment --alignment-layer 1 --left-pad-target",
    ],
)
def test_losses_and_gradients_are_those_of_fairseqs_modules(flags, monkeypatch):
    monkeypatch.setattr("fairseq_align.runtime.matmul._FEWEST_ROWS", 2)
    monkeypatch.setattr("fairseq_align.runtime.matmul._ROWS_STEP", 1)
    task, quick, criterion = build(flags)
    monkeypatch.setattr(transformer_align, "speed_up", lambda *_: None)
    _, plain, _ = build(flags)
    assert {type(m) for m in quick.modules()} - {type(m) for m in plain.modules()}
    batch, results = batch_of(training_data(task)), []
    for model in (quick, plain):
        loss = criterion(model, batch)[0]
        loss.backward()
        with torch.no_grad():
            inferred = criterion(model.eval(), batch)[0]
        results.append(
            [loss, inferred, *(p.grad for p in model.parameters() if p.grad is not None)]
        )
    torch.testing.assert_close(*results, atol=2e-4, rtol=1e-4)


@pytest.mark.usefixtures("onednn")
@pytest.mark.parametrize("batch", [32, 33])  # 33 needs padding
@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_linear_layers_output_may_be_changed_in_place(batch, is_frozen):
    torch.manual_seed(0)
    x = torch.randn(batch, 5, 12, requires_grad=True)
    weight, results = torch.randn(7, 12, requires_grad=not is_frozen), []
    for linear in (matmul.linear, torch.nn.functional.linear):
        out = linear(x.transpose(0, 1), weight).mul_(2)
        learning = [x] if is_frozen else [x, weight]
        results.append([out, *torch.autograd.grad(out.square().mean(), learning)])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.usefixtures("onednn")
def test_quantisation_noise_finds_the_classes_that_it_knows():
    _, model, _ = build("--quant-noise-scalar 0.5")
    assert "IntLinear" in {type(module).__name__ for module in model.modules()}


@pytest.mark.usefixtures("either_library")
@pytest.mark.parametrize("scale", [1, 100])  # at 100, the target's probability underflows
def test_the_chunked_loss_is_fairseqs_over_several_chunks(scale):
    torch.manual_seed(0)
    features = (scale * torch.randn(300, 24)).requires_grad_()
    weight, target = torch.randn(500, 24, requires_grad=True), torch.randint(500, (300,))
    ours = projected_loss(features, weight, target, 0.1)
    theirs = label_smoothed_nll_loss((features @ weight.T).log_softmax(1), target, 0.1)
    torch.testing.assert_close(ours, theirs, rtol=1e-5, atol=0)
    gradients = (torch.autograd.grad(loss, (features, weight)) for loss, _ in (ours, theirs))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3 * scale)
