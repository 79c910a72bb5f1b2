"""``export``, and translating with what it makes."""

import shutil
import sys

import pytest
import torch
from support.commands import cli
from support.paths import (
    CHECKPOINT,
    DATA,
    ENGLISH,
    FORMAT_2_MODEL,
    FRENCH,
    MODEL,
    drop_checksums,
    lines,
)

import fairseq_align
from fairseq_align.text.subwords import FILE_NAME, Subwords
from fairseq_align.text.words import split_words

pytestmark = pytest.mark.slow

ctranslate2 = pytest.importorskip("ctranslate2")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    assert cli("export", FORMAT_2_MODEL, "--out", folder / "made").status == 0
    return (folder / "made").rename(folder / "moved")


@pytest.mark.parametrize("arguments", [(ENGLISH, "--beam 1"), (FRENCH, "--reverse")])
def test_it_gives_the_models_translations_and_links(exported, arguments, monkeypatch):
    expected = cli("translate", FORMAT_2_MODEL, *arguments).lines
    monkeypatch.setattr("fairseq_align.generation.search.SequenceGenerator", None)
    assert cli("translate", exported, *arguments).lines == expected


def test_lines_keep_their_places_and_terms_apply(exported):
    texts = ["", "the cat sees a house", "cat " * 2000, "the dog"]
    made = fairseq_align.load(exported).translate(texts, terms={"cat": "matou"})
    assert [bool(t.text) for t in made] == [False, True, False, True] and "matou" in made[1].text


def test_ctranslate2_opens_the_folder_itself(exported):
    subwords, source = Subwords.load(exported / FILE_NAME), lines(ENGLISH)[0]
    tokens = subwords.split(split_words(source)).tokens
    (result,) = ctranslate2.Translator(str(exported)).translate_batch([tokens], beam_size=5)
    assert subwords.join(result.hypotheses[0]) == fairseq_align.load(MODEL).translate(source).text


def test_a_checkpoint_becomes_a_folder_and_int8_a_smaller_one(exported, tmp_path):
    flags = "--data", DATA, "--precision int8 --out", tmp_path / "small"
    assert cli("export", MODEL / "forward.pt", *flags).status == 0
    assert (tmp_path / "small/model.bin").stat().st_size < (exported / "model.bin").stat().st_size
    text = ENGLISH, FRENCH, "--direction forward"
    assert cli("align", tmp_path / "small", *text).lines == cli("align", MODEL, *text).lines
    assert cli("translate", tmp_path / "small", ENGLISH).status == 0


def test_what_cannot_be_exported_leaves_nothing_behind(exported, tmp_path):
    pair = f"{CHECKPOINT}:{CHECKPOINT}", "--data", DATA
    assert cli("export", *pair, "--out", tmp_path / "out").refused("no ensembles", status=2)
    assert cli("export", MODEL, "--out", exported).refused("already exists")
    assert not any(tmp_path.iterdir())


def test_an_unreadable_export_or_a_missing_library_stops_only_translating(
    exported, tmp_path, monkeypatch
):
    folder = shutil.copytree(exported, tmp_path / "model")
    (folder / "model.bin").write_bytes((exported / "model.bin").read_bytes()[:999])
    assert cli("translate", folder, ENGLISH).refused("model.bin", "checksum")
    drop_checksums(folder)  # intact, but as if from another CTranslate2
    assert cli("translate", folder, ENGLISH).refused(folder, "Export")
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    assert cli("translate", exported, ENGLISH).refused("pip install ctranslate2")
    assert cli("align", folder, ENGLISH, FRENCH).status == 0


def test_a_checkpoint_that_never_named_its_languages_gives_a_folder_that_opens(tmp_path):
    state = torch.load(MODEL / "forward.pt")
    state["cfg"]["task"].update(source_lang=None, target_lang=None)
    torch.save(state, tmp_path / "bare.pt")
    assert (
        cli("export", tmp_path / "bare.pt", "--data", DATA, "--out", tmp_path / "made").status == 0
    )
    assert len(cli("translate", tmp_path / "made", ENGLISH).lines) == len(lines(ENGLISH))
    (tmp_path / "usual").mkdir()
    assert (tmp_path / "made").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_translation_that_never_ends_stops_at_the_last_position(exported, monkeypatch):
    class Endless(ctranslate2.Translator):
        def translate_batch(self, *args, **options):
            least = options["max_decoding_length"]
            return super().translate_batch(*args, min_decoding_length=least, **options)

    monkeypatch.setattr(ctranslate2, "Translator", Endless)
    assert fairseq_align.load(exported).translate("the " * 400, beam=1).text
