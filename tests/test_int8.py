"""``align --precision int8``."""

import copy
import json

import pytest
import torch
from support.commands import TINY_NETWORK, cli
from support.networks import batch_of, build, training_data
from support.paths import ENGLISH, FORMAT_2_MODEL, FRENCH

from fairseq_align.aligners.int8 import RoughGelu, round_linear_layers
from fairseq_align.aligners.nmt import networks
from fairseq_align.generation.extraction import read_attention
from fairseq_align.models.kernels import QuickLinear
from fairseq_align.runtime.matmul import has_quick_int8

pytestmark = pytest.mark.skipif(not has_quick_int8(), reason="needs an x86 CPU with AVX2")

COMMAND = "align", FORMAT_2_MODEL, ENGLISH, FRENCH, "--network-only --format jsonl --device cpu"


@pytest.mark.parametrize("bias", [True, False])
def test_each_token_is_rounded_on_its_own_scale(bias):
    torch.manual_seed(0)
    exact = torch.nn.Linear(64, 32, bias).requires_grad_(False)
    rounded = copy.deepcopy(exact)
    round_linear_layers([rounded])
    sizes = torch.tensor([0, 1e-3, 1, 1e3])[:, None, None]
    x = sizes * torch.randn(4, 5, 64)
    assert ((rounded(x) - exact(x)).abs() <= 0.03 * sizes + 1e-7).all()
    assert not rounded(x).equal(exact(x)) and rounded(x)[1].equal(rounded(x[1]))


@pytest.mark.parametrize("shape", [(1, 40, 3), (5, 1, 3), (5, 40, 1), (0, 8, 8), (70, 3072, 48)])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_products_do_not_overflow(shape, sign):
    rows, inputs, outputs = shape
    layer = torch.nn.Linear(inputs, outputs, bias=False)
    torch.nn.init.constant_(layer.weight, sign)
    round_linear_layers([layer])
    found = layer(torch.ones(inputs, rows).T)
    torch.testing.assert_close(found, torch.full((rows, outputs), float(sign * inputs)))


def test_the_rough_gelu_is_near_the_exact_one():
    x = torch.linspace(-30, 30, 6001)[None]
    exact = torch.nn.functional.gelu(x)
    torch.testing.assert_close(RoughGelu()(x), exact, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("network", "bound"),
    [
        (f"transformer {TINY_NETWORK}", 5e-3),
        ("lstm --encoder-embed-dim 16", 6e-5),
        ("lstm_align --decoder-attention additive", 1e-3),
    ],
)
def test_other_networks_take_it_too(network, bound):
    task, model, _ = build(network=f"--arch {network}")
    source = batch_of(training_data(task))["net_input"]["src_tokens"]
    targets = [torch.arange(4, 9)] * len(source)
    exact = read_attention([model.eval()], source, targets)
    round_linear_layers(model.modules(), QuickLinear)
    rounded = read_attention([model], source, targets)
    assert 0 < max(abs(a - b).max() for a, b in zip(exact, rounded, strict=True)) < bound


def test_attention_uses_its_rounded_layers():
    task, model, _ = build()
    round_linear_layers(model.eval().modules(), QuickLinear)
    source = batch_of(training_data(task))["net_input"]["src_tokens"]
    before = model.encoder(source)["encoder_out"][0]
    model.encoder.layers[0].self_attn.v_proj.scales *= 2
    assert not torch.allclose(model.encoder(source)["encoder_out"][0], before)


def test_it_moves_confidences_a_little():
    exact, rounded = (
        {
            (line, *link): confidence
            for line, record in enumerate(map(json.loads, cli(*COMMAND, flags).lines))
            for link, confidence in zip(record["links"], record["confidences"], strict=True)
        }
        for flags in ("", "--precision int8")
    )
    shared = exact.keys() & rounded.keys()
    assert len(shared) > 0.97 * len(exact | rounded)
    assert 0 < sum(abs(exact[link] - rounded[link]) for link in shared) < 0.01 * len(shared)


def test_a_cpu_that_would_be_slower_keeps_floats_and_says_so(monkeypatch):
    monkeypatch.setattr(networks, "has_quick_int8", lambda: False)
    result = cli(*COMMAND, "--precision int8")
    assert result.lines == cli(*COMMAND).lines and "changes nothing" in result.err
