"""Reading Thai words with the subwords that they have in running text."""

from dataclasses import replace

import pytest
from support.encoders import SPECIAL, transformers

from fairseq_align.aligners.encoder.states import WordStates
from fairseq_align.aligners.encoder.weights import SHIPPED, Weights

PIECES = ["q", "มี", "##ม", "##ี", "ป", "##ัญ", "##หา", "##ปัญหา"]


@pytest.mark.parametrize(
    ("words", "joins_thai", "sizes"),
    [
        (["มี", "ปัญหา", "มี"], True, [1, 1, 1]),
        (["ปัญหา", "q", "ปัญหา"], True, [3, 1, 3]),
        (["มี", "ปัญหา"], False, [1, 3]),
    ],
)
def test_a_word_after_a_thai_word_takes_the_fewer_subwords(words, joins_thai, sizes):
    vocabulary = {token: n for n, token in enumerate(SPECIAL + PIECES)}
    tokenizer = transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False)
    shape = {"hidden_size": 4, "num_attention_heads": 1, "intermediate_size": 4}
    config = transformers.BertConfig(vocab_size=len(vocabulary), num_hidden_layers=1, **shape)
    states = WordStates(tokenizer, transformers.BertModel(config), False, 100, joins_thai)
    assert states([words])[0].owners.bincount().tolist() == sizes


def test_stored_weights_keep_their_way_of_reading_thai(tmp_path):
    before = Weights.load(SHIPPED)
    replace(before, joins_thai=True).rounded().save(tmp_path / "new.npz")
    after = Weights.load(tmp_path / "new.npz")
    assert after.joins_thai and not before.joins_thai
    assert after.adapters.keys() == before.adapters.keys()
