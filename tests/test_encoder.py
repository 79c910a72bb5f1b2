"""Encoders, with a tiny one whose words have the same vectors as their translations."""

import json
import sys

import pytest
import torch
from support.commands import cli
from support.paths import ENGLISH, FRENCH, MODEL, VOTING_MODEL

import fairseq_align

transformers = pytest.importorskip("transformers")

TWINS = [("sun", "sol"), ("moon", "luna"), ("star", "estrella"), ("sea", "mar"), ("##s", "##es")]
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    tokens = [*SPECIAL, *(word for twins in TWINS for word in twins)]
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 8}
    config = transformers.BertConfig(
        vocab_size=len(tokens), num_hidden_layers=3, max_position_embeddings=16, **sizes
    )
    model = transformers.BertModel(config)
    vectors = model.embeddings.word_embeddings.weight.data
    vectors[len(SPECIAL) :] = torch.randn(len(TWINS), 32).repeat_interleave(2, 0)
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(tokens))
    return folder


def test_an_encoder_labels_without_a_corpus_and_no_index_moves(encoder, write):
    pairs = [
        "sun moon seas ||| mares sol luna",
        " ||| sol",
        "\u200b sun moon star ||| luna estrella sol",  # the tokeniser drops the first word
        f"{'sea ' * 30}sun moon ||| luna sol mar",  # longer than the encoder's positions
        "moon ||| luna",
    ]
    text = write("pairs", "\n".join(pairs))
    found = cli("label --method encoder", text, "--encoder", encoder).lines
    assert found[:3] == ["0-1 1-2 2-0", "", "1-2 2-0 3-1"] and found[3].endswith("30-1 31-0")
    assert found[4] == "0-0"


@pytest.mark.parametrize("model", [MODEL, VOTING_MODEL])
def test_an_encoder_has_a_say_on_words_that_the_model_never_saw(encoder, write, model):
    pair = "sun moon star sea", "mar estrella luna sol"
    flags = "align --threshold 0 --format jsonl", model, write("pair", " ||| ".join(pair))
    without, helped = (json.loads(cli(*flags, *more).out) for more in ((), ("--encoder", encoder)))

    def belief(found):
        rated = zip(found["links"], found["confidences"], strict=True)
        return sum(confidence for (i, j), confidence in rated if i + j == 3)

    assert belief(helped) > belief(without) + 0.5
    in_python = fairseq_align.load(model, encoder=encoder).align(*pair, threshold=0)
    assert in_python.confidences == helped["confidences"]
    assert cli(*flags, "--method union --encoder", encoder).refused("joined by vote", status=2)


def test_an_encoder_has_a_say_in_the_labels_to_train_on(encoder, tmp_path):
    def labels(name, *flags):
        assert cli("prepare", ENGLISH, FRENCH, "--out", tmp_path / name, *flags).status == 0
        assert (tmp_path / name / "hmm.npz").exists()
        return (tmp_path / name / "train.align.en-fr.bin").read_bytes()

    helped = labels("helped", "--encoder", encoder)
    assert labels("plain") != helped


def test_what_is_no_encoder_gets_one_message(encoder, tmp_path, monkeypatch):
    command = "label --method encoder", ENGLISH, FRENCH, "--encoder"
    assert cli(*command, tmp_path).refused(tmp_path, "as an encoder")
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert cli(*command, encoder).refused("pip install transformers")


def test_code_in_an_encoders_folder_is_never_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert cli("align", MODEL, ENGLISH, FRENCH, "--encoder", tmp_path).refused("as an encoder")
    assert not (tmp_path / "ran").exists()
