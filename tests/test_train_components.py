"""What ``train`` keeps beside the networks: gold links, fine-tuning, and the networks' weight."""

import json

import numpy as np
import pytest
from support.commands import cli
from support.paths import ENGLISH, FORMAT_2_MODEL, FRENCH, GOLD, HMM_MODEL, MODEL, lines, manifest
from toy_corpus import write_corpus

from fairseq_align.aligners.classifier.fitting import fit
from fairseq_align.aligners.classifier.model import LinkClassifier
from fairseq_align.aligners.defaults import DEFAULT_WEIGHTS
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.gold import GoldPair
from fairseq_align.text.parallel import open_corpus
from fairseq_align.text.words import split_words
from fairseq_align.training.presets import PRESETS

pytestmark = pytest.mark.slow

BRIEF = "-- --encoder-embed-dim 16 --max-update 1"


def aer(write, links, gold):
    files = write("found", "\n".join(links) + "\n"), write("gold", "\n".join(gold) + "\n")
    return json.loads(cli("score --json --gold-base 0", *files).out)["aer"]


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_corpus(folder, train=400, test=50)
    return folder


def articles_on_the_next_word(toy, split):
    """An annotation style that no text shows: an article shares its neighbour's partner."""
    for source, line in zip(lines(toy / f"{split}.en"), lines(toy / f"{split}.gold"), strict=True):
        words, links = source.split(), [tuple(map(int, link.split("-"))) for link in line.split()]
        articles = {i for i, word in enumerate(words) if word in ("a", "the")}
        moved = [(i - 1, j) for i, j in links if i - 1 in articles]
        yield " ".join(f"{i}-{j}" for i, j in links + moved if i not in articles or (i, j) in moved)


def test_gold_for_a_few_pairs_teaches_its_style_for_all(toy, write, tmp_path):
    text, model = (toy / "train.en", toy / "train.fr"), tmp_path / "model"
    styled = list(articles_on_the_next_word(toy, "train"))
    some = write("some.gold", "\n".join(styled[:100] + [""] * 300) + "\n")
    result = cli(
        "train", *text, "--train-gold", *text, some, "--train-gold-base 0 --out", model, BRIEF
    )
    assert result.status == 0 and "100 pairs of gold" in result.err

    assert "have learned little" in result.err and manifest(model)["weights"]["networks"] == 0
    assert lines(tmp_path / "model.links")[:100] == cli("convert --base 0", some).lines[:100]
    found = cli("align", model, toy / "test.en", toy / "test.fr").lines
    assert aer(write, found, articles_on_the_next_word(toy, "test")) < 8
    assert aer(write, cli("label", *text).lines, styled) > 15


def test_gold_pairs_count_three_times_whether_or_not_the_corpus_has_them(write, tmp_path):
    source, target = write("s", "a b\nc d\ne f\n"), write("t", "A B\nC D\nE F\n")
    gold = (
        write("gs", "a  b\nx y\nc d\n"),
        write("gt", "A B\nX Y\nC D\n"),
        write("g", "0-0\n0-1\n\n"),
    )
    flags = "--valid", source, target, "--train-gold", *gold, "--out", tmp_path / "data"
    assert cli("prepare", source, target, *flags).status == 0
    assert json.loads((tmp_path / "data/prepared.json").read_text())["pairs"] == 2 + 2 * 3


def test_gold_outside_its_pair_names_the_flag_that_flips_it(write, tmp_path):
    gold = write("s", "a\n"), write("t", "A B\n"), write("g", "0-0 1-0\n")
    result = cli("prepare", ENGLISH, FRENCH, "--train-gold", *gold, "--out", tmp_path / "data")
    assert result.refused(f"{gold[2]}, line 1", "--flip-train-gold")


@pytest.mark.parametrize(
    ("parent", "labels", "has_hmm"),
    [
        (FORMAT_2_MODEL, "hmm", True),
        (FORMAT_2_MODEL, "none", True),
        (FORMAT_2_MODEL, GOLD, False),
        (MODEL, "hmm", False),
    ],
)
def test_fine_tuning_on_little_text_forgets_no_links(write, tmp_path, parent, labels, has_hmm):
    few = [write(path.name, "\n".join(lines(path)[:4])) for path in (ENGLISH, FRENCH)]
    labels = labels if isinstance(labels, str) else write("labels", "\n".join(lines(labels)[:4]))
    flags = "--from", parent, "--labels", labels, "--out", tmp_path / "tuned", "-- --max-update 1"
    assert cli("train", *few, *flags).status == 0
    assert ("hmm" in manifest(tmp_path / "tuned")["components"]) == has_hmm
    assert aer(write, cli("align", tmp_path / "tuned", ENGLISH, FRENCH).lines, lines(GOLD)) < 8


@pytest.mark.usefixtures("untrained_models_translate")
def test_networks_are_added_later_and_the_same_text_is_not_counted_twice(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    assert cli("train --no-networks", ENGLISH, FRENCH, "--out", first).status == 0
    flags = "--from", first, "--preset tiny --vocab-size 90 --out", second, BRIEF
    result = cli("train", ENGLISH, FRENCH, *flags)
    assert result.status == 0, result.err
    assert manifest(second)["components"].keys() == {"hmm", "networks"}
    before, after = (np.load(model / "hmm.npz")["counts"] for model in (first, second))
    assert np.array_equal(before, after)
    assert all("|||" in line for line in cli("translate --beam 1", second, ENGLISH).lines)


def test_networks_with_other_labels_keep_the_model_that_they_are_added_to(tmp_path):
    flags = "--from", HMM_MODEL, "--labels", GOLD, "--out", tmp_path / "model", BRIEF
    assert cli("train", ENGLISH, FRENCH, *flags).status == 0
    new, old = (np.load(model / "hmm.npz") for model in (tmp_path / "model", HMM_MODEL))
    assert all(np.array_equal(new[name], old[name]) for name in old)


@pytest.mark.parametrize(
    ("preset", "minutes", "dropout"),
    [("small", 60, "0"), ("small", 600, "0.1"), ("small", None, "0.1"), ("big", 60, "0.3")],
)
def test_a_run_of_few_epochs_has_no_dropout(preset, minutes, dropout):
    flags = PRESETS[preset].flags(2_500_000, False, cpu_minutes=minutes)
    assert dict(zip(flags, flags[1:], strict=False))["--dropout"] == dropout


def test_gold_without_a_sure_link_is_refused(write, tmp_path):
    gold = ENGLISH, FRENCH, write("gold", GOLD.read_text().replace("-", "p"))
    result = cli("prepare", ENGLISH, FRENCH, "--train-gold", *gold, "--out", tmp_path / "data")
    assert result.refused(gold[2], "no sure link")


def test_a_little_more_gold_keeps_what_a_classifier_has_learned():
    taught = LinkClassifier.load(FORMAT_2_MODEL / "judge.npz")
    gold = GoldPair(split_words("zz"), split_words("yy"), PairLinks(frozenset({Link(0, 0)})))
    more = fit(taught, [np.ones((2, 1, 1), np.float32)], [gold])
    known, unsure = (["the", "cat"], ["le", "chat"]), np.full((2, 2, 2), 0.4)
    before, after = (each.confidences(unsure, known, 0) for each in (taught, more))
    assert after == pytest.approx(before, abs=0.02)
    assert before != pytest.approx(
        LinkClassifier.of(DEFAULT_WEIGHTS.classifier).confidences(unsure, known, 0), abs=0.02
    )


def test_a_sample_is_not_fooled_by_alternate_blank_lines():
    with open_corpus([("", ""), ("a", "b")] * 20) as corpus:
        assert corpus.sample(10) == [("a", "b")] * 5
