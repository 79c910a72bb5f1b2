"""The student: what it learns from an encoder, when it is used, and what its file holds."""

import json
import random
import shutil
from itertools import permutations, product

import numpy as np
import pytest
from support.commands import cli
from support.encoders import TWINS
from support.paths import ENGLISH, FORMAT_2_MODEL, FORMAT_6, FRENCH, lines, manifest

import fairseq_align
from fairseq_align.aligners.defaults import DEFAULT_WEIGHTS
from fairseq_align.aligners.hmm.spelling import WORD_FEATURES, spell
from fairseq_align.aligners.interface import LinkProbabilities
from fairseq_align.aligners.student import fitting
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.cli import model_options
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.training import division, kept_labels, learning, teaching

pytestmark = pytest.mark.slow

NO_TIME = "--minutes 0.001"
SECRETS = "4821", "zq@xy.org"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Each pair has the same words in any order, so only the encoder knows their partners."""
    folder, rows = tmp_path_factory.mktemp("twins"), []
    for ours, theirs in product(permutations(TWINS[:4]), repeat=2):
        links = " ".join(f"{i}-{theirs.index(twins)}" for i, twins in enumerate(ours))
        rows.append((" ".join(s for s, _ in ours), " ".join(t for _, t in theirs), links))
    random.Random(0).shuffle(rows)
    rows[-7:] = [("", "sol", ""), *[(*[" ".join(SECRETS)] * 2, "0-0 1-1")] * 6]
    for name, column in zip("stl", zip(*rows, strict=True), strict=True):
        (folder / name).write_text("\n".join(column) + "\n")
    return folder / "s", folder / "t", folder / "l"


@pytest.fixture(scope="module", autouse=True)
def _a_teacher_that_knows_the_twins():
    """The tiny encoder has no classifier, and the HMM's guesses would spoil its softmax."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(DEFAULT_WEIGHTS.weights, "hmm", 0.01)
        yield


@pytest.fixture(scope="module")
def trained(corpus, encoder):
    """A model whose encoder had no time, and the log of its training."""
    folder = corpus[0].with_name("model")
    done = cli("train --no-networks", *corpus[:2], NO_TIME, "--encoder", encoder, "--out", folder)
    return folder, done.err


def wrong_share(found, corpus):
    right = lines(corpus[2])
    return np.mean([ours != theirs for ours, theirs in zip(found, right, strict=True)])


def test_the_student_links_what_the_encoder_has_no_time_for(trained, corpus):
    folder, log = trained
    assert "The encoder linked 200 pairs, and its student 375" in log
    assert wrong_share(lines(folder.with_suffix(".links")), corpus) < 0.05
    assert wrong_share(cli("label", *corpus[:2]).lines, corpus) > 0.5


def test_the_student_needs_no_encoder_and_reads_either_order(trained, corpus, tmp_path):
    model = fairseq_align.load(trained[0], encoder=False).save(tmp_path / "alone")
    assert "encoder" not in manifest(tmp_path / "alone")["components"]
    assert wrong_share(cli("align", tmp_path / "alone", *corpus[:2]).lines, corpus) < 0.05
    pairs = list(zip(lines(corpus[0]), lines(corpus[1]), strict=True))[:40]
    together, swapped = model.align_all(pairs), model.align_all(pair[::-1] for pair in pairs)
    for pair, among, flipped in zip(pairs, together, swapped, strict=True):
        assert model.align(*pair) == among
        assert sorted(link[::-1] for link in flipped.links) == among.links
    assert model.align("qq " * 150, "zz " * 170).source_words == ["qq"] * 150
    assert len(cli("check --format jsonl", tmp_path / "alone", *corpus[:2]).lines) == 576


def test_align_keeps_the_encoder_and_names_the_faster_flag(trained, corpus, write, monkeypatch):
    text = [write(path.name, "\n".join(lines(path)[:5])) for path in corpus[:2]]
    command = "align --format jsonl", trained[0], *text
    assert "--no-encoder" not in (small := cli(*command)).err
    monkeypatch.setattr(model_options, "_LARGE_TEXT", 10)
    assert "--no-encoder" in (large := cli(*command)).err and large.out == small.out
    assert "--no-encoder" not in (fast := cli(*command, "--no-encoder")).err
    assert fast.out != small.out
    page = "--model", trained[0], "--out", text[0].with_name("page.html")
    assert "--no-encoder" not in cli("view", *text, *page).err  # it has no such flag


def test_with_time_to_spare_the_encoder_links_every_pair(corpus, encoder, monkeypatch, tmp_path):
    monkeypatch.setattr(teaching, "_MOST_WORDS", 1700)
    command = "label", *corpus[:2], "--encoder", encoder
    done = cli(*command, "--minutes 600 --forward-out", tmp_path / "forward")
    assert done.err.count("The encoder linked 575 pairs, and its student 0") == 1
    assert wrong_share(done.lines, corpus) < 0.02 > wrong_share(lines(tmp_path / "forward"), corpus)


def test_an_encoder_alone_keeps_the_time_limit(corpus, encoder, tmp_path):
    flags = NO_TIME, "--encoder", encoder, "--out", tmp_path / "m"
    done = cli("train --no-networks --labels encoder", *corpus[:2], *flags)
    assert "The encoder linked 200 pairs, and its student 375" in done.err
    assert wrong_share(lines(tmp_path / "m.links"), corpus) < 0.05
    assert {file.name for file in (tmp_path / "m").iterdir()} == {"manifest.json", "classifier.npz"}


def test_the_labels_of_an_encoder_alone_keep_it_too(corpus, encoder, tmp_path):
    flags = NO_TIME, "--encoder", encoder, "--out", tmp_path / "data"
    assert "and its student 375" in cli("prepare --labels encoder", *corpus[:2], *flags).err


def test_long_pairs_are_divided_in_smaller_batches(encoder, monkeypatch):
    command = "label", ENGLISH, FRENCH, "--encoder", encoder, "--minutes 600"
    whole, sizes, align = cli(*command).lines, [], division.Division.align

    def counting(self, ensemble, first, pairs, *others):
        sizes.append(len(pairs))
        return align(self, ensemble, first, pairs, *others)

    monkeypatch.setattr(division.Division, "align", counting)
    monkeypatch.setattr(learning, "_MOST_CELLS", 1)
    assert cli(*command).lines == whole and sizes == [1] * 20


def test_the_encoders_share_of_a_batch_fits_the_time_that_is_left(monkeypatch):
    monkeypatch.setattr(division.time, "monotonic", lambda: 100)
    pairs = [("ab", "cde")] * 100
    first = division.Division(None, size=1000, deadline=110, seconds=1, words=100)
    assert len(first._choose(0, pairs, list(range(100)))) == 20  # a tenth of 10 s, at 0.05 s each
    late = division.Division(None, size=1000, deadline=110, seconds=1, words=100, _began=90)
    assert late._choose(500, pairs, list(range(100))) == []  # the student needs all of it


def test_the_networks_learn_from_the_student_and_resume_with_its_links(corpus, encoder, tmp_path):
    flags = NO_TIME, "--encoder", encoder, "--out", tmp_path / "m"
    command = "train", *corpus[:2], *flags, "-- --encoder-embed-dim 16 --max-update 1"
    assert "and its student 375" in cli(*command).err
    assert wrong_share(links := lines(tmp_path / "m.links"), corpus) < 0.05
    (tmp_path / "m.links").unlink()
    assert cli(*command).status == 0 and lines(tmp_path / "m.links") == links
    found = cli("align --no-encoder", tmp_path / "m", *corpus[:2]).lines
    assert wrong_share(found, corpus) < 0.05


def test_a_model_that_does_not_keep_the_encoder_writes_its_own_links(encoder, tmp_path):
    fairseq_align.load(FORMAT_2_MODEL, network_only=True).save(tmp_path / "parent")
    flags = NO_TIME, "--encoder", encoder, "--from", tmp_path / "parent", "--out", tmp_path / "m"
    assert cli("train", ENGLISH, FRENCH, *flags, "-- --max-update 1").status == 0
    assert lines(tmp_path / "m.links") == cli("align", tmp_path / "m", ENGLISH, FRENCH).lines


def test_kept_labels_take_the_threshold_and_the_style_of_the_model(tmp_path):
    rated = {Link(0, 0): 0.9, Link(1, 0): 0.8, Link(2, 2): 0.3}
    labels = [PairLinks(confidences=rated, attachments=frozenset([Link(1, 0)]))]
    assert list(kept_labels.kept(labels, tmp_path / "kept")) == labels
    for style, expected in (("attach", "0-0 1-0 2-2"), ("skip", "0-0")):
        options = Symmetrization(threshold=0.2, function_words=style)
        assert list(map(str, kept_labels.read_kept(tmp_path / "kept", options))) == [expected]


def test_the_student_learns_the_kinds_of_link(corpus, encoder, monkeypatch):
    def with_kinds(teacher, estimate, evidence):
        matrix = probabilities(teacher, estimate, evidence).matrix
        is_translation = np.array([[word != "sea"] for word in evidence.pair[0].words])
        return LinkProbabilities(matrix, np.ones_like(matrix) * is_translation)

    probabilities = teaching._probabilities
    monkeypatch.setattr(teaching, "_probabilities", with_kinds)
    monkeypatch.setattr(fitting, "_EPOCHS", 10)
    pairs = fairseq_align.read_pairs(*corpus[:2])
    model = fairseq_align.train(pairs, networks=False, encoder=encoder, minutes=0.001)
    student = fairseq_align.Model(model.name, model.manifest, model.ensemble.without("encoder"))
    pair = "sun moon sea star", "estrella mar luna sol"
    assert student.align(*pair).attachments == [(2, 1)]
    assert str(student.align(*pair, function_words="skip")) == "0-3 1-2 3-0"


def test_a_child_keeps_the_student_unless_gold_changes_the_style(trained, corpus, write, tmp_path):
    few = [write(path.name, "\n".join(lines(path)[:9])) for path in corpus]
    command = "train --no-networks --no-encoder", *few[:2], "--from", trained[0]
    assert cli(*command, "--out", tmp_path / "child").status == 0
    assert wrong_share(cli("align", tmp_path / "child", *corpus[:2]).lines, corpus) < 0.05
    flags = "--train-gold", *few, "--train-gold-base 0 --out", tmp_path / "styled"
    assert cli(*command, *flags).status == 0 and manifest(tmp_path / "styled")["student"] is None


def test_a_child_without_the_encoder_keeps_the_threshold(trained, write, tmp_path):
    parent = shutil.copytree(trained[0], tmp_path / "parent")
    (parent / "manifest.json").write_text(json.dumps(manifest(parent) | {"threshold": 0.3}))
    command = "train --no-networks --no-encoder", write("pairs", "sun ||| sol"), "--from", parent
    assert cli(*command, "--out", tmp_path / "child").status == 0
    assert manifest(tmp_path / "child")["threshold"] == 0.3


def test_a_child_keeps_a_student_that_learned_from_much_more_text(trained, write, tmp_path):
    text = write("pairs", "sun ||| sol\n" * 200)
    done = cli("train --no-networks", text, "--from", trained[0], "--out", tmp_path / "child")
    assert "Keeping the student" in done.err
    with np.load(tmp_path / "child/student.npz") as new, np.load(trained[0] / "student.npz") as old:
        assert np.array_equal(new["out"], old["out"])


def test_a_tiny_corpus_gets_no_student(encoder, tmp_path):
    flags = NO_TIME, "--encoder", encoder, "--out", tmp_path / "model"
    assert "The encoder linked 20 pairs" in cli("train --no-networks", ENGLISH, FRENCH, *flags).err
    assert manifest(tmp_path / "model")["student"] is None


def test_the_student_stores_no_private_word(trained):
    with np.load(trained[0] / "student.npz") as arrays:
        for name in ("words", "frequent"):
            is_stored = np.isin(spell(["moon", *SECRETS])[:, : len(WORD_FEATURES)], arrays[name])
            assert is_stored.any(1).tolist() == [True, False, False]


@pytest.mark.parametrize("command", ["label", "prepare --out unused"])
def test_minutes_without_a_student_are_refused(command):
    assert cli(command, ENGLISH, FRENCH, "--minutes 1").refused("--encoder", status=2)


def test_a_folder_of_format_6_gives_its_links():
    found = cli("align", FORMAT_6 / "model", ENGLISH, FRENCH, "--format jsonl").lines
    expected = lines(FORMAT_6 / "expected-align.jsonl")
    for new, old in zip(map(json.loads, found), map(json.loads, expected), strict=True):
        assert new.pop("confidences") == pytest.approx(old.pop("confidences"), abs=2e-3)
        assert new == old


@pytest.mark.parametrize("part", [slice(1, None), 0])
@pytest.mark.parametrize("name", ["block 2", "vectors", "embeddings"])
def test_a_damaged_student_is_refused(name, part, tmp_path):
    folder = shutil.copytree(FORMAT_6 / "model", tmp_path / "model")
    with np.load(folder / "student.npz") as file:
        arrays = dict(file)
    np.savez(folder / "student.npz", **arrays | {name: arrays[name][part]})
    assert cli("align", folder, ENGLISH, FRENCH).refused("student.npz is damaged")
