"""What ``train`` keeps for the vote: gold links, fine-tuning, and the networks' trust."""

import json
import shutil

import numpy as np
import pytest
from support.commands import cli
from support.paths import ENGLISH, FRENCH, GOLD, MODEL, VOTING_MODEL, lines
from toy_corpus import write_corpus

from fairseq_align.links.link import Link, PairLinks
from fairseq_align.pipeline.presets import PRESETS
from fairseq_align.text.parallel import open_corpus
from fairseq_align.voting.fitting import fit
from fairseq_align.voting.judge import Judge

BRIEF = "-- --encoder-embed-dim 16 --max-update 1"


def manifest(model):
    return json.loads((model / "manifest.json").read_text())


def aer(write, links, gold):
    files = write("found", "\n".join(links) + "\n"), write("gold", "\n".join(gold) + "\n")
    return json.loads(cli("score --json --gold-base 0", *files).out)["aer"]


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_corpus(folder, train=400, test=50)
    return folder


def articles_on_the_next_word(toy, split):
    """A habit that no text shows: an article shares its neighbour's partner."""
    for source, line in zip(lines(toy / f"{split}.en"), lines(toy / f"{split}.gold"), strict=True):
        words, links = source.split(), [tuple(map(int, link.split("-"))) for link in line.split()]
        articles = {i for i, word in enumerate(words) if word in ("a", "the")}
        moved = [(i - 1, j) for i, j in links if i - 1 in articles]
        yield " ".join(f"{i}-{j}" for i, j in links + moved if i not in articles or (i, j) in moved)


def test_gold_for_a_few_pairs_teaches_its_habits_for_all(toy, write, tmp_path):
    text, model = (toy / "train.en", toy / "train.fr"), tmp_path / "model"
    habit = list(articles_on_the_next_word(toy, "train"))
    some = write("some.gold", "\n".join(habit[:100] + [""] * 300) + "\n")
    result = cli(
        "train", *text, "--train-gold", *text, some, "--train-gold-base 0 --out", model, BRIEF
    )
    assert result.status == 0 and "100 pairs of gold" in result.err

    assert "have learned little" in result.err and manifest(model)["trust"] == 0
    found = cli("align", model, toy / "test.en", toy / "test.fr").lines
    assert aer(write, found, articles_on_the_next_word(toy, "test")) < 8
    assert aer(write, cli("label", *text).lines, habit) > 15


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
    ("parent", "labels", "votes"),
    [
        (VOTING_MODEL, "hmm", True),
        (VOTING_MODEL, "none", True),
        (VOTING_MODEL, GOLD, False),
        (MODEL, "hmm", False),
    ],
)
def test_fine_tuning_on_little_text_forgets_no_links(write, tmp_path, parent, labels, votes):
    few = [write(path.name, "\n".join(lines(path)[:4])) for path in (ENGLISH, FRENCH)]
    labels = labels if isinstance(labels, str) else write("labels", "\n".join(lines(labels)[:4]))
    flags = "--from", parent, "--labels", labels, "--out", tmp_path / "tuned", "-- --max-update 1"
    assert cli("train", *few, *flags).status == 0
    assert manifest(tmp_path / "tuned")["hmm"] == votes
    assert aer(write, cli("align", tmp_path / "tuned", ENGLISH, FRENCH).lines, lines(GOLD)) < 8


def test_a_run_that_began_with_eflomal_as_the_default_resumes(tmp_path):
    command = "train", ENGLISH, FRENCH, "--out", tmp_path / "model"
    assert cli(*command, "--labels eflomal", BRIEF).status == 0
    shutil.rmtree(tmp_path / "model")
    assert cli(*command, BRIEF).status == 0
    assert manifest(tmp_path / "model")["join"] == "grow-diagonal"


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


def test_a_little_more_gold_keeps_what_a_judge_has_learned():
    taught = Judge.load(VOTING_MODEL / "judge.npz")
    pair, reading = (["zz"], ["yy"]), np.ones((2, 1, 1), np.float32)
    more = fit(taught, [reading], [pair], [PairLinks(frozenset({Link(0, 0)}))])
    known, unsure = (["the", "cat"], ["le", "chat"]), np.full((2, 2, 2), 0.4)
    before, after = (judge.confidences(unsure, known, 0) for judge in (taught, more))
    assert after == pytest.approx(before, abs=0.02)
    assert before != pytest.approx(Judge.usual().confidences(unsure, known, 0), abs=0.02)


def test_a_sample_is_not_fooled_by_alternate_blank_lines():
    with open_corpus([("", ""), ("a", "b")] * 20) as corpus:
        assert corpus.sample(10) == [("a", "b")] * 5
