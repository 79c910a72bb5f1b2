"""Encoders, with a tiny one whose words have the same vectors as their translations."""

import json
import shutil
import sys
from unittest.mock import ANY

import pytest
from support.commands import cli
from support.encoders import transformers
from support.paths import ENGLISH, FORMAT_2_MODEL, FRENCH, HMM_MODEL, MODEL, manifest

import fairseq_align

pytestmark = pytest.mark.slow


def test_an_encoder_labels_without_a_corpus_and_no_index_moves(encoder, write):
    pairs = [
        "sun moon seas ||| mares sol luna",
        " ||| sol",
        "\u200b sun moon star ||| luna estrella sol",  # the tokeniser drops the first word
        f"{'sea ' * 30}sun moon ||| luna sol mar",  # longer than the encoder's positions
        "moon ||| luna",
    ]
    text = write("pairs", "\n".join(pairs))
    found = cli("label --aligner encoder", text, "--encoder", encoder).lines
    assert found[:3] == ["0-1 1-2 2-0", "", "1-2 2-0 3-1"] and found[3].endswith("30-1 31-0")
    assert found[4] == "0-0"


@pytest.mark.parametrize("model", [MODEL, FORMAT_2_MODEL, HMM_MODEL])
def test_an_encoder_helps_with_words_that_the_model_never_saw(encoder, write, model):
    pair = "sun moon star sea", "mar estrella luna sol"
    flags = "align --threshold 0 --format jsonl", model, write("pair", " ||| ".join(pair))
    without, helped = (json.loads(cli(*flags, *more).out) for more in ((), ("--encoder", encoder)))

    def belief(found):
        rated = zip(found["links"], found["confidences"], strict=True)
        return sum(confidence for (i, j), confidence in rated if i + j == 3)

    assert belief(helped) > belief(without) + 0.5
    in_python = fairseq_align.load(model, encoder=encoder).align(*pair, threshold=0)
    assert in_python.confidences == helped["confidences"]
    assert cli(*flags, "--symmetrize union --encoder", encoder).refused(
        "symmetrized by ensemble", status=2
    )


def test_an_encoder_changes_the_labels_to_train_on(encoder, tmp_path):
    def labels(name, *flags):
        assert cli("prepare", ENGLISH, FRENCH, "--out", tmp_path / name, *flags).status == 0
        return (tmp_path / name / "train.align.en-fr.bin").read_bytes()

    helped = labels("helped", "--encoder", encoder)
    assert labels("plain") != helped


@pytest.mark.parametrize(
    ("flags", "components"),
    [
        ("--no-networks", ["hmm", "encoder"]),
        ("--no-networks --labels encoder", ["encoder"]),
        ("-- --encoder-embed-dim 16 --max-update 1", ["hmm", "networks", "encoder"]),
    ],
)
def test_a_model_keeps_its_encoder(encoder, write, tmp_path, flags, components):
    own, model = shutil.copytree(encoder, tmp_path / "own"), tmp_path / "model"
    assert cli("train", ENGLISH, FRENCH, "--encoder", own, "--out", model, flags).status == 0
    assert list(manifest(model)["components"]) == components
    assert manifest(model)["components"]["encoder"] == {
        "name": str(own),
        "revision": None,
        "layer": 2,
        "weights": None,
        "fingerprint": ANY,
    }

    command = "align --format jsonl --threshold 0", model, write("pair", "sun sea ||| mar sol")
    found, without = cli(*command).lines, cli(*command, "--no-encoder")
    if "hmm" in components:
        assert found != without.lines
    else:
        assert without.refused("has only its encoder", status=2)
    shutil.rmtree(own)
    assert cli(*command, "--encoder", encoder).lines == found
    assert cli(*command).refused(own, "--no-encoder")


def test_going_on_from_a_model_keeps_its_encoder_unless_told_not_to(encoder, tmp_path):
    command, first = ("train --no-networks", ENGLISH, FRENCH), tmp_path / "first"
    assert cli(*command, "--encoder", encoder, "--out", first).status == 0
    for name, flags in (("kept", ""), ("dropped", "--no-encoder")):
        assert cli(*command, "--from", first, flags, "--out", tmp_path / name).status == 0
        assert ("encoder" in manifest(tmp_path / name)["components"]) == (name == "kept")


def test_the_layer_is_the_manifests(encoder, write, tmp_path):
    command = "train --no-networks --labels encoder", ENGLISH, FRENCH, "--encoder", encoder
    assert cli(*command, "--out", tmp_path / "model").status == 0
    file, pair = tmp_path / "model/manifest.json", write("pair", "sun sea star ||| mar sol luna")

    def aligned(layer):
        record = manifest(tmp_path / "model")
        record["components"]["encoder"]["layer"] = layer
        file.write_text(json.dumps(record))
        return cli("align --format jsonl --threshold 0", tmp_path / "model", pair)

    assert aligned(1).lines != aligned(3).lines
    assert aligned(4).refused("no layer 4") and aligned(0).refused("encoder.layer")


def test_a_hub_encoder_is_pinned_to_its_revision(encoder, tmp_path, offline_hub):
    cached, commit = offline_hub / "models--someone--tiny", "ab" * 20
    shutil.copytree(encoder, cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(commit)
    flags = "--encoder someone/tiny --out", tmp_path / "model"
    done = cli("train --no-networks", ENGLISH, FRENCH, *flags)
    assert done.status == 0, done.err
    assert manifest(tmp_path / "model")["components"]["encoder"]["revision"] == commit
    (cached / "refs/main").write_text("cd" * 20)  # as when its makers publish another
    assert cli("align", tmp_path / "model", ENGLISH, FRENCH).lines


def test_what_is_no_encoder_gets_one_message(encoder, tmp_path, monkeypatch):
    command = "label --aligner encoder", ENGLISH, FRENCH, "--encoder"
    assert cli(*command, tmp_path).refused(tmp_path, "as an encoder")
    transformers.T5Config().save_pretrained(tmp_path / "t5")
    assert cli(*command, tmp_path / "t5").refused("a translation model")
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert cli(*command, encoder).refused("pip install transformers")


def test_code_in_an_encoders_folder_is_never_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert cli("align", MODEL, ENGLISH, FRENCH, "--encoder", tmp_path).refused("as an encoder")
    assert not (tmp_path / "ran").exists()
