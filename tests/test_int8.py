"""``align --precision int8``."""

import copy
import json

import pytest
import torch
from support.commands import TINY_NETWORK, cli
from support.networks import batch_of, build, training_data
from support.paths import ENGLISH, FRENCH, VOTING_MODEL

from fairseq_align.generation.extraction import read_attention
from fairseq_align.models.int8 import use_int8
from fairseq_align.pipeline import engine

COMMAND = "align", VOTING_MODEL, ENGLISH, FRENCH, "--network-only --format jsonl --device cpu"


@pytest.mark.parametrize("bias", [True, False])
def test_each_token_is_rounded_on_its_own_scale(bias):
    torch.manual_seed(0)
    exact = torch.nn.Linear(64, 32, bias).requires_grad_(False)
    rounded = copy.deepcopy(exact)
    use_int8(rounded)
    sizes = torch.tensor([0, 1e-3, 1, 1e3])[:, None, None]
    x = sizes * torch.randn(4, 5, 64)
    assert ((rounded(x) - exact(x)).abs() <= 0.03 * sizes + 1e-7).all()
    assert not rounded(x).equal(exact(x)) and rounded(x)[1].equal(rounded(x[1]))


@pytest.mark.parametrize(
    "network", [f"transformer {TINY_NETWORK}", "lstm --encoder-embed-dim 16", "lstm_align"]
)
def test_other_networks_take_it_too(network):
    task, model, _ = build(network=f"--arch {network}")
    source = batch_of(training_data(task))["net_input"]["src_tokens"]
    exact = read_attention([model.eval()], source, [torch.arange(4, 9)] * len(source))
    use_int8(model)
    rounded = read_attention([model], source, [torch.arange(4, 9)] * len(source))
    torch.testing.assert_close(rounded, exact, atol=0.02, rtol=0)


def test_it_moves_confidences_a_little(monkeypatch):
    monkeypatch.setattr(engine, "has_quick_int8", lambda: True)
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
    monkeypatch.setattr(engine, "has_quick_int8", lambda: False)
    result = cli(*COMMAND, "--precision int8")
    assert result.lines == cli(*COMMAND).lines and "changes nothing" in result.err
