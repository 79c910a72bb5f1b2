import json

from support.commands import cli
from support.paths import ENGLISH, FRENCH, GOLD, lines
from toy_corpus import write_corpus


def test_ibm4_learns_the_grammar_and_every_line_keeps_its_place(tmp_path, write):
    write_corpus(tmp_path, train=300, test=0)
    odd = {"en": ["", "a " * 201], "fr": ["un", "un"], "gold": ["", ""]}
    en, fr, gold = (
        write(name, "\n".join([*first, *lines(tmp_path / f"train.{name}")]))
        for name, first in odd.items()
    )
    forward, reverse = tmp_path / "forward", tmp_path / "reverse"
    result = cli("label --aligner ibm4", en, fr, "--forward-out", forward, "--reverse-out", reverse)
    assert result.lines[:2] == ["", ""] and "line 2: no links" in result.err
    assert result.lines == cli("symmetrize", forward, reverse).lines
    for links in (write("joined", result.out), forward, reverse):
        assert json.loads(cli("score --json", links, gold).out)["aer"] < 15
    targets = [link.split("-")[1] for link in lines(forward)[2].split()]
    assert len(targets) == len(set(targets))  # forward links give a target word one source


def test_prepare_takes_ibm4_labels_or_none(tmp_path):
    for labels, has_links in (("ibm4", True), ("none", False)):
        folder = tmp_path / f"data-{labels}"
        assert cli("prepare", ENGLISH, FRENCH, "--labels", labels, "--out", folder).status == 0
        assert (folder / "train.align.en-fr.idx").exists() == has_links
    result = cli("prepare", ENGLISH, FRENCH, "--labels self --out", tmp_path / "data")
    assert result.refused("fairseq-align train", status=2)


def test_a_file_of_labels_may_have_a_methods_name(tmp_path, write, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("none", GOLD.read_bytes())
    cli("prepare", ENGLISH, FRENCH, "--labels ./none --out data")
    assert (tmp_path / "data/train.align.en-fr.idx").exists()


def test_two_results_cannot_share_a_file(tmp_path):
    out = tmp_path / "links"
    assert cli("label", ENGLISH, FRENCH, "--out", out, "--forward-out", out).refused(out, status=2)
