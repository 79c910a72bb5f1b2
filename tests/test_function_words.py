"""The two kinds of link: translations, and the attachments of function words."""

import json
import math
from dataclasses import replace

import pytest
import torch
from support.commands import cli
from support.encoders import transformers
from support.paths import FORMAT_4, HMM_MODEL, MODEL, manifest

import fairseq_align
from fairseq_align.aligners.encoder import pretrained
from fairseq_align.aligners.encoder.classifier import KIND_BLOCKS, ConvClassifier
from fairseq_align.aligners.encoder.weights import Weights
from fairseq_align.errors import UsageError
from fairseq_align.formats.toolkits import _over
from fairseq_align.links.link import Link, PairLinks

pytestmark = pytest.mark.slow

PAIR = "sun moon star sea", "luna sol estrella mar"
ATTACHED, SKIPPED = "0-1 1-0 2-2 3-3", "0-1 1-0 3-3"
SKIP = "--function-words skip"


@pytest.fixture
def knows_kinds(encoder, monkeypatch):
    """The tiny encoder, for which the links of a word of over five letters are attachments."""
    config = transformers.AutoConfig.from_pretrained(encoder)
    size = config.vocab_size, config.hidden_size, config.num_hidden_layers
    monkeypatch.setitem(pretrained._KNOWN, size, pretrained.Known(2, has_classifier=True))
    shapes = ConvClassifier(config.hidden_size, KIND_BLOCKS).state_dict()
    kinds = {name: torch.zeros(tensor.shape) for name, tensor in shapes.items()}
    kinds["source.weight"][0, 1], kinds["source.bias"][0] = 2, -math.log(5)
    kinds["out.weight"][0, 0], kinds["out.bias"][0] = -100, 10
    borrowed = Weights.borrowed
    monkeypatch.setattr(Weights, "borrowed", lambda own: replace(borrowed(own), kinds=kinds))
    return encoder


@pytest.fixture
def text(write):
    return write("source", f"{PAIR[0]}\n" * 8), write("target", f"{PAIR[1]}\n" * 8)


def test_attachments_are_kept_marked_or_skipped(knows_kinds, text):
    command = f"align hf:{knows_kinds}", *text
    assert cli(*command).lines[0] == cli(*command, "--function-words attach").lines[0] == ATTACHED
    assert cli(*command, "--possible").lines[0] == "0-1 1-0 2p2 3-3"
    for flags in ("", "--threshold 0.001", "--symmetrize union", "--direction reverse"):
        assert "2-2" in cli(*command, flags).lines[0]
        assert "2-2" not in cli(*command, flags, SKIP).lines[0]
    assert json.loads(cli(*command, "--format jsonl").lines[0])["attachments"] == [[2, 2]]
    skipped = json.loads(cli(*command, "--format jsonl", SKIP).lines[0])
    assert skipped["links"] == [[0, 1], [1, 0], [3, 3]] and "attachments" not in skipped


@pytest.mark.parametrize("sentences", [1, 40], ids=["one sentence", "a long pair"])
def test_kinds_reach_the_words_of_raw_text(knows_kinds, sentences):
    model = fairseq_align.from_encoder(knows_kinds)
    pair = [
        " ".join([side] * sentences) for side in ("sun moon sea star.", "luna sol mar estrella.")
    ]
    attached, skipped = model.align(*pair), model.align(*pair, function_words="skip")
    of_stars = [link for link in attached.links if link.target % 4 == 3]
    assert attached.attachments == of_stars and len(of_stars) >= sentences / 2
    assert skipped.links == [link for link in attached.links if link not in of_stars]


def test_attachments_follow_their_links(knows_kinds):
    links = frozenset({Link(0, 1), Link(2, 0)})
    found = PairLinks(links, confidences={Link(0, 1): 0.6, Link(2, 0): 0.9}, attachments=links)
    assert found.above(0.7).flipped().attachments == {Link(0, 2)}
    pair = fairseq_align.from_encoder(knows_kinds).align("star sun", "estrella sol")
    pieces = ["estr", "ella", "sol"], [(0, 4), (4, 8), (9, 12)]
    over_pieces = _over(pair, (pair.source_words, pair.source_offsets), pieces)
    assert over_pieces.to_pharaoh(possible=True) == "0p0 0p1 1-2"


def test_label_skips_them_in_each_direction(knows_kinds, text, tmp_path):
    flags = "--encoder", knows_kinds, "--forward-out", tmp_path / "forward"
    assert cli("label --aligner encoder", *text, *flags, SKIP).lines[0] == SKIPPED
    assert (tmp_path / "forward").read_text().startswith(SKIPPED + "\n")
    (found,) = fairseq_align.label([PAIR], encoder=knows_kinds, function_words="skip")
    assert found.links and all(link.target != 2 for link in found.links)


@pytest.mark.parametrize(("style", "links"), [("attach", ATTACHED), ("skip", SKIPPED)])
def test_gold_chooses_the_style_and_the_model_keeps_it(knows_kinds, text, write, style, links):
    gold = write("gold", f"{links}\n" * 8)
    model, parent = gold.parent / "model", gold.parent / "parent"
    command = "train --no-networks --labels encoder", *text
    done = cli(*command, "--encoder", knows_kinds, "--gold", *text, gold, "--out", parent)
    assert f"--function-words {style}" in done.err
    assert cli(*command, "--from", parent, "--out", model).status == 0
    assert manifest(model)["function_words"] == style
    assert cli("align", model, *text).lines == [links] * 8
    assert model.with_suffix(".links").read_text() == gold.read_text()
    assert cli("align", model, *text, "--function-words attach").lines[0] == ATTACHED
    assert str(next(fairseq_align.load(model).check([PAIR])).alignment) == ATTACHED


def test_learning_from_gold_keeps_the_classifier_of_kinds(knows_kinds, text, write):
    gold = [PAIR], write("gold", ATTACHED)
    options = {"networks": False, "labels": "encoder", "encoder": knows_kinds}
    model = fairseq_align.train([PAIR], train_gold=gold, **options)
    assert str(model.align(*PAIR, function_words="skip")) == SKIPPED


def test_a_model_that_cannot_tell_the_kinds_refuses_to_skip(encoder, text, monkeypatch):
    assert cli("align", HMM_MODEL, *text, SKIP).refused("Add --encoder", status=2)
    assert cli("label", *text, SKIP).refused("--aligner hmm --encoder", status=2)
    assert cli(f"align hf:{encoder}", *text, SKIP).refused("Use labse", status=2)
    assert cli("label", *text, SKIP, "--encoder", encoder).refused("LaBSE", status=2)
    with pytest.raises(UsageError, match="'attach' or 'skip'"):
        fairseq_align.load(HMM_MODEL).align(*PAIR, function_words="drop")
    monkeypatch.chdir(FORMAT_4)
    assert cli("align model pairs.txt", SKIP).refused("train a new model", status=2)


def test_links_from_attention_cannot_skip(knows_kinds, tmp_path):
    model = fairseq_align.load(MODEL, encoder=knows_kinds).save(tmp_path / "model")
    with pytest.raises(UsageError, match="--symmetrize ensemble"):
        model.align(*PAIR, symmetrize="union", function_words="skip")


def test_labse_skips_only_words_without_a_counterpart(cached_labse):
    model, english = fairseq_align.load("labse"), "The roof of the house is red ."
    czech, french = "Střecha domu je červená .", "Le toit de la maison est rouge ."
    assert model.align(english, czech).attachments == [(0, 0), (2, 1), (3, 1)]
    assert str(model.align(english, czech, function_words="skip")) == "1-0 4-1 5-2 6-3 7-4"
    assert len(model.align(english, french, function_words="skip").links) == 8
