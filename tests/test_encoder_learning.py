"""The encoder's classifier and adapters, and what they learn from a corpus and from gold."""

import json
import pickle
import random
import shutil
import sys

import numpy as np
import pytest
import torch
from support.commands import cli
from support.encoders import TWINS, transformers
from support.paths import FORMAT_4, HMM_MODEL, lines, manifest

import fairseq_align
from fairseq_align.aligners.encoder import aligner, pretrained
from fairseq_align.aligners.encoder.states import _modern
from fairseq_align.text import sounds
from fairseq_align.text.words import split_words

pytestmark = pytest.mark.slow

PAIR = "sun moon star sea", "luna sol estrella mar"


@pytest.fixture
def known(encoder, monkeypatch):
    """The tiny encoder, read by the classifier that we ship."""
    config = transformers.AutoConfig.from_pretrained(encoder)
    size = config.vocab_size, config.hidden_size, config.num_hidden_layers
    monkeypatch.setitem(pretrained._KNOWN, size, pretrained.Known(2, has_classifier=True))
    return encoder


@pytest.fixture
def corpus(write):
    """Text and its links, which also join each word to the next one's partner."""
    draw, rows = random.Random(0), []
    for _ in range(60):
        words = draw.sample(TWINS[:4], 3)
        rows.append((*map(" ".join, zip(*words, strict=True)), "0-0 0-1 1-1 1-2 2-2"))
    return [
        write(name, "\n".join(column))
        for name, column in zip("stl", zip(*rows, strict=True), strict=True)
    ]


def test_a_single_pair_needs_no_corpus(known):
    model = fairseq_align.from_encoder(known, tokenize=True)
    found = model.align("sun, moon", "sol, luna")
    assert str(found) == "0-0 1-1 2-2" and found.target_offsets == [(0, 3), (3, 4), (5, 9)]
    assert found.confidences[1] <= 0.85
    assert (
        str(model.align(*PAIR)) == str(model.align(*PAIR, symmetrize="union")) == "0-1 1-0 2-2 3-3"
    )


def test_a_model_whose_layers_are_in_int8_can_be_pickled(known):
    model = fairseq_align.from_encoder(known)
    assert pickle.loads(pickle.dumps(model)).align(*PAIR) == model.align(*PAIR)


def test_confidences_depend_on_neither_the_batch_nor_the_order_of_sides(known):
    model = fairseq_align.from_encoder(known)
    alone = model.align(*PAIR)
    among, flipped, _ = model.align_all([PAIR, PAIR[::-1], ("sun " * 9, "sol mar")])
    assert among.confidences == pytest.approx(alone.confidences, abs=2e-3)
    assert sorted(flipped.confidences) == pytest.approx(sorted(alone.confidences), abs=2e-3)


@pytest.mark.parametrize("flags", ["", "--labels encoder"])
def test_gold_teaches_the_encoder_its_style(known, corpus, tmp_path, flags):
    command = "train --no-networks", *corpus[:2], flags, "--encoder", known
    assert cli(*command, "--train-gold", *corpus, "--out", tmp_path / "model").status == 0
    assert cli(*command, "--out", tmp_path / "plain").status == 0
    words = "sun sea stars", "sol mar estrellaes"
    taught, plain = (
        dict(zip(found.links, found.confidences, strict=True))
        for name in ("model", "plain")
        for found in [fairseq_align.load(tmp_path / name).align(*words, threshold=0)]
    )
    assert taught[0, 1] > 0.02 > plain.get((0, 1), 0) and taught[0, 0] > 0.5


def test_cross_attention_starts_neutral_and_ignores_padding(known):
    encoder = fairseq_align.from_encoder(known).ensemble.encoder
    pairs = [tuple(map(split_words, pair)) for pair in (("sun sea", "mar sol"), PAIR)]
    weights = encoder.weights.with_attention(32)

    def first(weights, pairs):
        return np.log(next(encoder.with_weights(weights).join(pairs, None)).matrix)

    before = first(encoder.weights, pairs)
    assert first(weights, pairs) == pytest.approx(before, abs=1e-3)
    weights.classifier["attention.mixed.weight"].fill_(0.05)
    assert first(weights, pairs) == pytest.approx(first(weights, pairs[:1]), abs=1e-3)
    assert first(weights, pairs) != pytest.approx(before, abs=0.1)


@pytest.mark.parametrize("kind", ["known", "encoder"])
def test_gold_tunes_adapters_and_the_folder_keeps_only_those(kind, request, corpus, tmp_path):
    model, folder = tmp_path / "model", request.getfixturevalue(kind)
    command = "train --no-networks", *corpus[:2], "--encoder", folder
    assert "Tuning the encoder" in cli(*command, "--train-gold", *corpus, "--out", model).err
    with np.load(model / "encoder.npz") as arrays:
        assert all("lora_" in name or name.startswith("classifier.") for name in arrays)
        assert all(arrays[name].any() for name in arrays if "lora_B" in name)
        assert kind == "encoder" or arrays["classifier.attention.mixed.weight"].any()
    moved = shutil.move(model, tmp_path / "moved")
    assert any(cli("align", moved, *corpus[:2]).lines)
    (moved / "encoder.npz").write_bytes(b"cut")
    assert cli("align", moved, *corpus[:2]).refused("encoder.npz is damaged")


def test_a_copy_of_the_encoder_keeps_what_it_learned(known, corpus, tmp_path):
    flags = "--encoder", known, "--train-gold", *corpus, "--out", tmp_path / "model"
    assert cli("train --no-networks", *corpus[:2], *flags).status == 0
    copy, command = (
        shutil.copytree(known, tmp_path / "copy"),
        ("align", tmp_path / "model", *corpus[:2]),
    )
    assert (
        cli(*command, "--format jsonl --encoder", copy).out == cli(*command, "--format jsonl").out
    )
    record = manifest(tmp_path / "model") | {"threshold": 0.01}
    (tmp_path / "model/manifest.json").write_text(json.dumps(record))
    assert fairseq_align.load(tmp_path / "model", encoder=copy).symmetrization().threshold == 0.01
    config = transformers.AutoConfig.from_pretrained(copy)
    transformers.AutoModel.from_config(config).save_pretrained(copy)  # of the same shape
    assert "not the model's encoder" in cli(*command, "--encoder", copy).err
    assert fairseq_align.load(tmp_path / "model", encoder=copy).symmetrization().threshold == 0.5


def test_gold_without_peft_is_refused(known, corpus, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)
    flags = "--encoder", known, "--train-gold", *corpus, "--out", tmp_path / "model"
    done = cli("train --no-networks", *corpus[:2], *flags)
    assert done.refused("pip install peft") and not (tmp_path / "model").exists()


def test_a_folder_of_format_3_keeps_its_readout(encoder, request, tmp_path, write):
    folder = shutil.copytree(HMM_MODEL, tmp_path / "old")
    record = manifest(folder)
    record["components"]["encoder"] = {"name": str(encoder), "revision": None, "layer": 2}
    (folder / "manifest.json").write_text(json.dumps(record))
    before = fairseq_align.load(folder).align(*PAIR, threshold=0)
    request.getfixturevalue("known")
    assert fairseq_align.load(folder).align(*PAIR, threshold=0) == before
    assert fairseq_align.load(HMM_MODEL, encoder=encoder).align(*PAIR, threshold=0) != before


@pytest.mark.parametrize("folder", [FORMAT_4, FORMAT_4.with_name("format-6-encoder")])
def test_a_stored_encoder_gives_its_links(monkeypatch, folder):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(aligner, "has_quick_int8", lambda: False)
    found = map(json.loads, cli("align model pairs.txt --format jsonl").lines)
    for new, old in zip(found, map(json.loads, lines("expected-align.jsonl")), strict=True):
        assert new["links"] == old["links"]
        assert new["confidences"] == pytest.approx(old["confidences"], abs=2e-3)


@pytest.mark.parametrize("fault", ["tokenizer", "vocabulary", "layer", "width"])
def test_a_folder_that_is_not_whole_is_refused(encoder, tmp_path, fault):
    folder = shutil.copytree(encoder, tmp_path / "own")
    config = json.loads((folder / "config.json").read_text())
    if fault == "tokenizer":
        (folder / "vocab.txt").unlink()
    elif fault == "vocabulary":
        (folder / "vocab.txt").write_text("\n".join([*lines(folder / "vocab.txt"), *"abcdefgh"]))
    else:
        config |= {"num_hidden_layers": 9} if fault == "layer" else {"intermediate_size": 9}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(fairseq_align.InputError, match="tokenizer|weights do not fit"):
        fairseq_align.from_encoder(folder)


def test_offline_it_says_what_to_do(offline_hub, write):
    done = cli("label --aligner encoder", write("pair", "a ||| b"))
    assert done.refused("LaBSE is not on this machine", "hf download")


def test_old_spellings_lose_only_their_rare_marks():
    assert list(map(_modern, ["ἐξῆλθεν", "ὁ", "בְּרֵאשִׁית", "كَتَبَ", "việt"])) == [
        *("εξήλθεν", "ο", "בראשית", "كتب", "việt")
    ]


def test_labse(cached_labse):
    model = fairseq_align.from_encoder()
    state = torch.random.get_rng_state()
    found = model.align("She has not read the blue book .", "Elle n' a pas lu le livre bleu .")
    assert str(found) == "0-0 1-2 2-1 2-3 3-4 4-5 5-7 6-6 7-8"
    assert not model.align("window", "Käse").links and model.align("window", "Fenster").links
    assert torch.random.get_rng_state().equal(state)


def test_labse_links_a_romanized_name_by_its_sound(cached_labse, monkeypatch):
    pair = "Kakunyo was the father of Zonkaku .", "存覚 の 父 は 覚如 で ある 。"
    model, names = fairseq_align.from_encoder(), {(0, 4), (5, 0)}
    assert names <= set(model.align(*pair, tokenize=False).links)
    monkeypatch.setattr(sounds, "_readings", lambda syllable: ())
    assert not names <= set(model.align(*pair, tokenize=False).links)
