"""``view``: what goes into its page, and its figures."""

from xml.etree import ElementTree

import pytest
from support.commands import cli
from support.paths import ENGLISH, FORMAT_2_MODEL, FRENCH, MODEL, ROOT

import fairseq_align

pytestmark = pytest.mark.slow


def test_a_models_links_are_those_of_align_and_its_scores_those_of_check(tmp_path):
    text, links = (ENGLISH, FRENCH), tmp_path / "model"
    assert cli("align", FORMAT_2_MODEL, *text, "--format jsonl --out", links).status == 0
    scores = tmp_path / "scores.jsonl"
    assert cli("check", FORMAT_2_MODEL, *text, "--out", scores).status == 0
    for name, given in (("own.html", ()), ("given.html", [links, "--scores", scores])):
        flags = "--model", FORMAT_2_MODEL, "--attention-pairs 1 --out", tmp_path / name
        assert cli("view", *text, *given, *flags).status == 0
    assert (tmp_path / "own.html").read_text() == (tmp_path / "given.html").read_text()


def test_figures(shown, tmp_path):
    assert cli("view", *shown, "--no-markup --line 2 --out", tmp_path / "pair.svg").status == 0
    written = set(ElementTree.parse(tmp_path / "pair.svg").getroot().itertext())
    assert {"$x$", "un", "missed"} <= written
    assert (
        cli("view", *shown[:2], "--no-markup --model", MODEL, "--out", tmp_path / "pair.png").status
        == 0
    )
    assert (tmp_path / "pair.png").read_bytes().startswith(b"\x89PNG")
    assert cli("view", *shown, "--no-markup --line 9 --out", tmp_path / "x.png").refused(
        "no line 9", status=2
    )
    assert cli("view", *shown, "--no-markup --line 5 --out", tmp_path / "x.png").refused(
        "line 5 has 0"
    )
    assert cli("view", *shown, "--out", tmp_path / "x.doc").refused(".html", status=2)


def test_a_figure_is_refused_if_it_would_have_boxes_for_letters(write, tmp_path):
    given = write("src", "a\n"), write("tgt", "\U00013000\n"), write("links", "0-0\n")
    assert cli("view", *given, "--out", tmp_path / "pair.png").refused("no font", ".svg")
    assert not (tmp_path / "pair.png").exists()
    assert cli("view", *given, "--out", tmp_path / "pair.svg").status == 0


def test_corrections_go_into_a_figure_and_into_a_page_from_python(tmp_path):
    text = [ROOT / f"tests/fixtures/corrections-1/text.{suffix}" for suffix in ("en", "fr")]
    saved = ROOT / "tests/fixtures/corrections-2/corrections.jsonl"
    assert cli("view", *text, saved, "--out", tmp_path / "pair.svg").status == 0
    aligned = fairseq_align.load(MODEL).align("the blue house", "la maison bleue")
    fairseq_align.write_view([aligned], tmp_path / "page.html", corrections=saved)
    assert '"correction":{"line":1,"done":true' in (tmp_path / "page.html").read_text()
    with pytest.raises(fairseq_align.InputError, match="not a corrections file"):
        fairseq_align.write_view([aligned], tmp_path / "page.html", corrections=text[0])


def test_a_model_refuses_files_that_are_named_for_other_languages(write, tmp_path):
    text = write("text.en", "hello\n"), write("text.de", "hallo\n")
    assert cli("view", *text, "--model", MODEL, "--out", tmp_path / "page.html").refused("en-de")


def test_a_models_page_leaves_out_tags_with_markup(write, tmp_path):
    text = write("src", "the <b>cat</b>\n"), write("tgt", "le <b>chat</b>\n")
    assert cli("view", *text, "--markup --model", MODEL, "--out", tmp_path / "p.html").status == 0
    assert '"target":["le","chat"]' in (tmp_path / "p.html").read_text()


def test_python_writes_a_view(tmp_path):
    model = fairseq_align.load(MODEL)
    cat, dog = [model.align("the cat", "le chat")], [model.align("a dog", "un chien")]
    fairseq_align.write_view(cat, tmp_path / "page.html")
    assert '"target":["le","chat"]' in (tmp_path / "page.html").read_text()
    with pytest.raises(fairseq_align.InputError, match="same words"):
        fairseq_align.write_view({"cat": cat, "dog": dog}, tmp_path / "page.html")
