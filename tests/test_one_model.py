"""`Model` in Python does all that the commands do, and can be saved, pickled and hashed."""

import json
import pickle
import shutil
import subprocess
import sys

import pytest
from support.commands import cli
from support.paths import (
    ENGLISH,
    FORMAT_2_MODEL,
    FORMAT_3_MODEL,
    FORMAT_5,
    FRENCH,
    GOLD,
    HMM_MODEL,
    MODEL,
    lines,
)

import fairseq_align
from fairseq_align.aligners import external
from fairseq_align.storage.folder import Folder

TEXT = fairseq_align.read_pairs(ENGLISH, FRENCH)
WITH_NETWORKS = [
    pytest.param(m, marks=pytest.mark.slow) for m in (MODEL, FORMAT_2_MODEL, FORMAT_3_MODEL)
]


@pytest.mark.slow
def test_format_5_keeps_its_links_and_its_translations():
    pairs = fairseq_align.read_pairs(FORMAT_5 / "pairs.txt")
    for name, network_only in (("networks", True), ("align", False)):
        model = fairseq_align.load(FORMAT_5 / "model", network_only=network_only)
        expected = map(json.loads, lines(FORMAT_5 / f"expected-{name}.jsonl"))
        for new, old in zip(
            map(json.loads, (a.to_json() for a in model.align_all(pairs))), expected, strict=True
        ):
            assert new.pop("confidences") == pytest.approx(old.pop("confidences"), abs=2e-3)
            assert new == old
    translations = model.translate([source for source, _ in pairs])
    assert list(map(str, translations)) == lines(FORMAT_5 / "expected-translate.txt")


def results(model):
    return [pair.to_json() for pair in model.align_all(TEXT)]


@pytest.mark.parametrize("folder", [HMM_MODEL, *WITH_NETWORKS])
def test_saving_a_folder_of_an_old_format_keeps_its_results(folder, tmp_path):
    old = fairseq_align.load(folder)
    assert old.save(tmp_path / "new") == (new := fairseq_align.load(tmp_path / "new"))
    assert results(new) == results(old)
    if old.ensemble.networks:
        alone = (fairseq_align.load(f, network_only=True) for f in (folder, tmp_path / "new"))
        assert results(next(alone)) == results(next(alone))
        assert new.translate("the blue house") == old.translate("the blue house")


@pytest.mark.parametrize("folder", [HMM_MODEL, WITH_NETWORKS[-1]])
def test_a_used_model_pickles_as_it_did_when_it_was_new(folder):
    model = fairseq_align.load(folder)
    before, expected = pickle.dumps(model), results(model)
    assert pickle.dumps(model) == before == pickle.dumps(fairseq_align.load(folder))
    copy = pickle.loads(before)
    assert results(copy) == expected and copy == model and hash(copy) == hash(model)


def test_the_hash_is_the_same_in_another_process_and_differs_for_another_model():
    code = f"import fairseq_align; print(hash(fairseq_align.load({str(HMM_MODEL)!r})))"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert int(printed) == hash(fairseq_align.load(HMM_MODEL))
    assert int(printed) != hash(fairseq_align.train(TEXT, networks=False))


def test_a_pickle_is_refused_if_its_folder_has_changed(tmp_path):
    saved = pickle.dumps(fairseq_align.train(TEXT, tmp_path / "a", networks=False))
    fairseq_align.train(list(TEXT)[:9], tmp_path / "b", networks=False)
    shutil.copy(tmp_path / "b/hmm.npz", tmp_path / "a")
    assert pickle.dumps(fairseq_align.load(tmp_path / "a")) != saved
    with pytest.raises(fairseq_align.InputError, match="has changed"):
        pickle.loads(saved)


@pytest.mark.slow
def test_saving_works_from_another_directory_and_refuses_a_choice_of_heads(tmp_path, monkeypatch):
    monkeypatch.chdir(MODEL.parent)
    model, chosen = fairseq_align.load(MODEL.name), fairseq_align.load(MODEL.name, read_layer=0)
    monkeypatch.chdir(tmp_path)
    assert results(model.save("copy")) == results(model)
    with pytest.raises(fairseq_align.UsageError, match="--read-layer 0"):
        chosen.save("other")


def test_a_model_that_was_never_saved_pickles_and_saves(tmp_path):
    model = fairseq_align.train(TEXT, networks=False)
    copy = pickle.loads(pickle.dumps(model))
    assert results(copy) == results(model) == results(copy.save(tmp_path / "model"))
    assert copy == model and copy.languages == ("en", "fr")


def test_label_is_training_without_saving(tmp_path):
    fairseq_align.train(TEXT, tmp_path / "model", networks=False)
    labelled = list(map(str, fairseq_align.label(TEXT)))
    assert labelled == lines(tmp_path / "model.links") == cli("label", ENGLISH, FRENCH).lines


def test_check_project_and_prepare_give_what_the_commands_give(write, tmp_path):
    model = fairseq_align.load(HMM_MODEL)
    printed = [json.loads(line)["score"] for line in cli("check", HMM_MODEL, ENGLISH, FRENCH).lines]
    assert [check.score for check in model.check(TEXT)] == pytest.approx(printed, abs=1e-4)

    files = write("s", "the <b>blue</b> house\n"), write("t", "la maison bleue\n")
    fairseq_align.project_file(fairseq_align.read_pairs(*files), model, tmp_path / "tagged")
    assert lines(tmp_path / "tagged") == ["la maison <b>bleue</b>"]

    fairseq_align.prepare(TEXT, tmp_path / "a", labels=GOLD, vocab_size=90)
    flags = "--labels", GOLD, "--vocab-size 90 --out", tmp_path / "b"
    assert cli("prepare", ENGLISH, FRENCH, *flags).status == 0
    for file in (tmp_path / "a").glob("*.bin"):
        assert file.read_bytes() == (tmp_path / "b" / file.name).read_bytes()


def test_a_command_reads_each_manifest_once(monkeypatch, tmp_path):
    opened, original = [], Folder.open
    monkeypatch.setattr(Folder, "open", lambda path: opened.append(path) or original(path))
    assert cli("align", HMM_MODEL, ENGLISH, FRENCH).lines and opened == [HMM_MODEL]
    flags = "--gold", ENGLISH, FRENCH, GOLD, "--from", HMM_MODEL, "--out", tmp_path / "model"
    assert cli("train --no-networks", ENGLISH, FRENCH, *flags).status == 0
    assert opened == [HMM_MODEL] * 2


@pytest.mark.slow
def test_an_encoder_is_a_model_in_every_command(encoder, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(encoder, "labse")  # a local folder of that name wins
    pair = write("pair", "sun sea ||| mar sol\n")
    expected = cli("label --aligner encoder", pair, "--encoder", encoder).lines
    assert cli("align labse", pair).lines == cli("align", f"hf:{encoder}", pair).lines == expected
    assert cli("check labse", pair).lines and cli("lexicon", pair, "labse").lines
    assert cli("project", write("s", "<b>sun</b> sea\n"), write("t", "mar sol\n"), "labse").lines
    assert cli("view", pair, "--model labse --out page.html").status == 0
    assert cli("translate labse", pair).refused("needs networks", status=2)
    assert cli("train --no-networks --from labse --out both", pair).status == 0
    assert fairseq_align.load("both").ensemble.components.keys() == {"hmm", "encoder"}
    model = fairseq_align.load("labse")
    for same in (
        pickle.loads(pickle.dumps(model)),
        model.save("saved"),
        fairseq_align.load("saved"),
    ):
        assert [str(same.align("sun sea", "mar sol"))] == expected


def test_a_name_without_the_prefix_is_not_sent_to_the_hub(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert cli("align some/name", ENGLISH, FRENCH).refused("not a model folder", "hf:NAME")


def test_a_new_aligner_is_one_file(write, tmp_path, monkeypatch):
    write(
        "first.py",
        "from fairseq_align.links.link import Link\n"
        "def first_links(corpus):\n"
        "    return ((frozenset({Link(0, 0)}),) * 2 for _ in corpus)\n",
    )
    monkeypatch.setattr(external, "__path__", [*external.__path__, str(tmp_path)])
    assert set(cli("label --aligner first", ENGLISH, FRENCH).lines) == {"0-0"}
    assert cli("prepare --labels first", ENGLISH, FRENCH, "--out", tmp_path / "data").status == 0
