"""``label`` and ``prepare``."""

import json
import os
import subprocess

import pytest
from support.commands import cli, program
from support.networks import batch_of, build
from support.paths import ENGLISH, FRENCH, GOLD, lines
from toy_corpus import write_corpus

from fairseq_align.generation.printed import printed_words
from fairseq_align.links.link import to_words


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_corpus(folder, train=300, test=1)
    return folder


def word_links(data, split, direction="-s en -t fr"):
    """Read prepared pairs back through fairseq, as (source, target, links between words)."""
    task, *_ = build(direction, data=data)
    task.load_dataset(split)
    dataset, dictionary = task.dataset(split), task.src_dict
    for index in range(len(dataset)):
        sides = [dataset[index][side] for side in ("source", "target")]
        words = [printed_words(ids.tolist(), dictionary, "sentencepiece") for ids in sides]
        links = to_words(batch_of(dataset, [index])["alignments"].tolist(), *words)
        text = [dictionary.string(ids, "sentencepiece") for ids in sides]
        yield *text, " ".join(map(str, sorted(links)))


@pytest.mark.parametrize(("method", "too_many"), [("hmm", 4097), ("eflomal", 1024)])
def test_a_labeller_finds_the_grammars_links_and_no_line_shifts(toy, write, method, too_many):
    odd = [("", "la"), ("the " * too_many, "la"), ("The\u3000big cat,", "le chat")]
    pairs = [*odd, *zip(lines(toy / "train.en"), lines(toy / "train.fr"), strict=True)]
    text = write("pairs", "".join(f"{s} ||| {t}\n" for s, t in pairs))
    result = cli("label --aligner", method, text)
    assert result.lines[:2] == ["", ""] and "line 2: no links" in result.err
    assert "1-1" in result.lines[2] and "2-" not in result.lines[2]
    found = write("found", "\n".join(result.lines[3:]))
    assert json.loads(cli("score --json", found, toy / "train.gold").out)["aer"] < 15


@pytest.mark.parametrize("method", ["hmm", "eflomal"])
def test_a_terminated_command_leaves_nothing_behind(toy, tmp_path, method):
    text = toy / "train.en", toy / "train.fr"
    command = [program("fairseq-align"), "label", *text, "--aligner", method]
    settings = {"env": {**os.environ, "TMPDIR": str(tmp_path)}, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, "--out", tmp_path / "links"], **settings) as process:
        assert b"300 pairs" in process.stderr.readline()
        process.terminate()
    assert process.returncode == 143 and not any(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["hmm", "eflomal"])
def test_labels_for_nothing_but_blank_lines(write, method):
    assert cli("label --aligner", method, write("pairs", "\n\n")).lines == ["", ""]
    assert cli("label --aligner", method, write("pairs", "")).lines == []


def test_word_labels_reach_the_subwords_of_both_directions(tmp_path):
    flags = ("--labels", GOLD, "--vocab-size 70 --out", tmp_path / "bin")
    assert cli("prepare", ENGLISH, FRENCH, *flags).status == 0
    for direction, text, gold in (
        ("-s en -t fr", (ENGLISH, FRENCH), lines(GOLD)),
        ("-s fr -t en", (FRENCH, ENGLISH), cli("convert --flip", GOLD).lines),
    ):
        train, valid = (
            list(word_links(tmp_path / "bin", s, direction)) for s in ("train", "valid")
        )
        assert (len(train), len(valid)) == (19, 1)
        assert sorted(train + valid) == sorted(zip(*map(lines, text), gold, strict=True))


def test_odd_pairs_are_left_out_of_training_but_keep_their_test_lines(write, tmp_path):
    text = write("t.en", f"a\u00a0b c\n\n{'a ' * 600}\nc\n"), write("t.fr", "x\nx\nx\ny\u2028 x\n")
    labels = write("labels", "1-0\n\n0-0\n\n")
    flags = ("--labels", labels, "--valid", *text, "--test", *text, "--out", tmp_path / "bin")
    assert "line 3: left out of training" in cli("prepare", *text, *flags).err
    assert list(word_links(tmp_path / "bin", "train")) == [
        ("a\u00a0b c", "x", "1-0"),
        ("c", "y\u2028 x", ""),
    ]
    assert len(list(word_links(tmp_path / "bin", "test"))) == 4


@pytest.mark.parametrize(
    ("labels", "phrases"),
    [
        ("0-0\n" * 19, ["has 19 lines", "has 20"]),
        ("0-0\n" * 6 + "0-0 40-1\n" * 14, ["line 7", "40-1"]),
        ("1-1\n" * 20, ["1-based", "--labels-base"]),
        ("\n" * 20, ["no link for any"]),
    ],
)
def test_bad_labels_are_refused_and_leave_nothing_behind(write, tmp_path, labels, phrases):
    path = write("labels", labels)
    result = cli("prepare", ENGLISH, FRENCH, "--labels", path, "--out", tmp_path / "bin")
    assert result.refused(path, *phrases)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("command", ["prepare", "train", "label"])
def test_unequal_line_counts_are_refused_before_any_work(write, tmp_path, command):
    short = write("short.fr", "x\n" * 7)
    result = cli(command, ENGLISH, short, "--out", tmp_path / "out")
    assert result.refused("has 20 lines", "has 7") and result.err.count("\n") == 1
    assert list(tmp_path.iterdir()) == [short]


@pytest.mark.parametrize("command", ["prepare", "train"])
def test_a_folder_in_use_is_never_overwritten(write, tmp_path, command):
    notes = write("notes", "mine")
    assert cli(command, ENGLISH, FRENCH, "--out", tmp_path).refused("already exists")
    assert notes.read_text() == "mine"


def test_labels_without_any_link_are_refused(write, tmp_path):
    labels = write("labels", "\n" * len(lines(ENGLISH)))
    flags = "--labels", labels, "--out", tmp_path / "bin"
    assert cli("prepare", ENGLISH, FRENCH, *flags).refused("no link")
