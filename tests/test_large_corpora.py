"""A corpus past the limits, which are small here: the HMM's sample, and reading with no copy."""

import os
from tempfile import TemporaryFile

import pytest
from support.commands import cli
from support.paths import lines
from toy_corpus import write_corpus

import fairseq_align
from fairseq_align.runtime import streaming
from fairseq_align.text import parallel
from fairseq_align.training import sampling

LIMIT = 12_000  # bytes, or about a quarter of the corpus
NEW_DOMAIN = [("hound naps", "roupille cabot"), ("hound", "cabot"), ("naps", "roupille")] * 60


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_corpus(folder, train=600, test=20)
    return folder


@pytest.fixture
def text(toy):
    return toy / "train.en", toy / "train.fr"


@pytest.fixture
def pairs(text):
    return list(fairseq_align.read_pairs(*text))


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_BYTES", LIMIT)
    monkeypatch.setattr(parallel, "_LONGEST_COPY", LIMIT)


def words_counted(model):
    return model.ensemble.hmm.frequencies.sum()


def test_a_large_corpus_is_learned_from_a_sample_and_aligned_whole(
    small_limits, toy, text, pairs, tmp_path
):
    result = cli("train --no-networks", *text, "--out", tmp_path / "model")
    assert "Taking a sample" in result.err
    links = lines(tmp_path / "model.links")
    assert links == cli("align", tmp_path / "model", *text).lines == cli("label", *text).lines
    assert fairseq_align.score(links, toy / "train.gold", links_base=0, gold_base=0).aer < 8
    longer = fairseq_align.train(pairs * 5, networks=False)
    usual = words_counted(fairseq_align.load(tmp_path / "model"))
    assert words_counted(longer) == pytest.approx(usual, rel=0.25)


def test_the_sample_reaches_the_end_of_a_sorted_corpus(small_limits, pairs):
    model = fairseq_align.train([*pairs, *NEW_DOMAIN], networks=False)
    assert str(model.align("hound naps", "roupille cabot")) == "0-1 1-0"


def test_a_large_vocabulary_makes_the_sample_smaller(pairs, monkeypatch, tmp_path):
    monkeypatch.setattr(sampling, "_MOST_ROWS", 800)
    noisy = [(f"{s} x{n}y", f"{t} z{n}w") for n, (s, t) in enumerate(pairs)]
    model = fairseq_align.train(noisy, networks=False)
    assert 400 < len(model.ensemble.hmm.hashes) <= 800
    assert str(model.align("the blue house", "la maison bleue")) == "0-0 1-2 2-1"
    others = [(f"{s} q{n}y", f"{t} k{n}w") for n, (s, t) in enumerate(pairs)]
    child = fairseq_align.train(others, networks=False, start_from=model.save(tmp_path / "m").name)
    assert 0 < len(child.ensemble.hmm.hashes) - len(model.ensemble.hmm.hashes) < 300


def test_a_large_corpus_goes_with_gold_and_with_a_parent(small_limits, text, write, tmp_path):
    first, second, third = (tmp_path / name for name in "abc")
    fairseq_align.train(NEW_DOMAIN, first, networks=False)
    gold = write("gold", "0-1 1-0\n" * 5 + "\n" * 595)
    flags = "--train-gold-base 0 --train-gold", *text, gold, "--from", first
    assert cli("train --no-networks", *text, *flags, "--out", second).status == 0
    links = lines(tmp_path / "b.links")
    assert links[:5] == ["0-1 1-0"] * 5 and len(links) == 600
    assert cli("train --no-networks", *text, "--from", second, "--out", third).status == 0
    parent, child, again = map(fairseq_align.load, (first, second, third))
    assert words_counted(parent) < words_counted(child) == words_counted(again)
    assert lines(tmp_path / "c.links")[5:] == cli("align", third, *text).lines[5:]


def test_large_files_are_read_again_and_not_copied(small_limits, text, pairs, monkeypatch):
    copies = []

    def watched(**options):
        copies.append(TemporaryFile(**options))  # noqa: SIM115
        return copies[-1]

    monkeypatch.setattr(parallel, "TemporaryFile", watched)
    from_files, from_memory = (
        fairseq_align.label(each) for each in (fairseq_align.read_pairs(*text), iter(pairs))
    )
    assert next(from_files) == next(from_memory)
    assert os.fstat(copies[0].fileno()).st_size == 0 < os.fstat(copies[1].fileno()).st_size
    assert list(from_files) == list(from_memory)


@pytest.mark.parametrize("later", ["ab", "abx", "abcd"])
def test_a_large_text_that_changes_while_it_is_in_use_is_refused(later, monkeypatch):
    monkeypatch.setattr(parallel, "_LONGEST_COPY", 1)
    pairs = [(letter, letter) for letter in "abc"]
    with parallel.open_corpus(pairs, name="big.en", reread=lambda: pairs) as corpus:
        assert list(corpus.texts()) == pairs
        pairs[:] = [(letter, letter) for letter in later]
        with pytest.raises(fairseq_align.InputError, match="big.en or its translation changed"):
            list(corpus)


def test_more_cores_do_not_hold_more_batches_in_memory(monkeypatch):
    monkeypatch.setattr(streaming, "cores", lambda: 64)
    batches = iter(range(100))
    assert next(streaming.in_threads(abs, batches, most=8)) == 0 and next(batches) == 10
