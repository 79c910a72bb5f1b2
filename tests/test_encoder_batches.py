"""An encoder's results are those of transformers, whatever the batch and the threads."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from support.encoders import transformers

from fairseq_align.aligners.encoder import batching
from fairseq_align.aligners.encoder.layers import hidden_states, use_int8
from fairseq_align.runtime.matmul import has_quick_int8

pytestmark = pytest.mark.slow

SENTENCES = [[5, 6, 7, 8, 9, 4, 3], [3, 4, 5], [9, 8, 7], [2], [7, 7, 6]]


def tiny(kind):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=10, num_hidden_layers=2, initializer_range=0.3, **sizes
    )
    return transformers.AutoModel.from_config(config).eval().requires_grad_(False)


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta", "electra"])
def test_a_batch_gives_the_states_of_each_sentence_alone(kind):
    model = tiny(kind)
    alone = [model(torch.tensor([ids]), output_hidden_states=True) for ids in SENTENCES]
    expected = torch.cat([torch.cat(output.hidden_states) for output in alone], 1)
    found = torch.stack(hidden_states(model, SENTENCES))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@pytest.mark.skipif(not has_quick_int8(), reason="needs an x86 CPU with AVX2")
def test_in_int8_the_batch_changes_no_bit():
    use_int8(model := tiny("bert"))
    alone = torch.cat([hidden_states(model, [ids])[-1] for ids in SENTENCES])
    assert hidden_states(model, SENTENCES)[-1].equal(alone)


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.skipif(not torch.backends.openmp.is_available(), reason="needs OpenMP")
def test_workers_keep_the_order_and_leave_torch_as_it_was(two_threads, monkeypatch):
    def work(batch):
        return [(item, torch.get_num_threads(), torch.is_grad_enabled()) for item in batch]

    monkeypatch.setattr(batching, "_WORDS_TO_SORT", 40)
    lengths = [1, 9, 3, 7, 5] * 8
    found = batching.in_batches(work, iter(range(40)), lengths, 8, torch.device("cpu"))
    assert list(found) == [(n, 1, False) for n in range(40)]
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.get_num_threads).result() == torch.get_num_threads() == 2
