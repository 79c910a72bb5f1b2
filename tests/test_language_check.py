"""Text whose sides are swapped, or that is in other languages than the model's."""

import random
import string

import pytest
from support.commands import cli
from support.paths import ENGLISH, FORMAT_3_MODEL, FRENCH, GOLD, HMM_MODEL, MODEL, lines

import fairseq_align
from fairseq_align.text.words import split_words


def flipped(rows):
    links = ([link.split("-") for link in row.split()] for row in rows)
    return [" ".join(f"{i}-{j}" for i, j in sorted((int(j), int(i)) for i, j in r)) for r in links]


@pytest.mark.parametrize(
    "model",
    [HMM_MODEL, *(pytest.param(m, marks=pytest.mark.slow) for m in (MODEL, FORMAT_3_MODEL))],
)
def test_swapped_sides_get_the_right_links_whatever_their_names(model, write):
    unnamed = write("a.txt", FRENCH.read_text()), write("b.txt", ENGLISH.read_text())
    expected = flipped(cli("align", model, ENGLISH, FRENCH).lines)
    assert cli("align", model, FRENCH, ENGLISH).lines == expected
    assert cli("align", model, *unnamed).lines == expected
    assert cli("align", model, *unnamed, "--no-language-check").lines != expected
    reverse = flipped(cli("align", model, ENGLISH, FRENCH, "--direction reverse").lines)
    assert cli("align", model, *unnamed, "--direction forward").lines == reverse


def test_one_swapped_pair_in_python_and_in_check():
    model, pair = fairseq_align.load(HMM_MODEL), (lines(ENGLISH)[0], lines(FRENCH)[0])
    assert [str(model.align(*pair[::-1]))] == flipped([str(model.align(*pair))])
    (right,), (swapped,) = model.check([pair]), model.check([pair[::-1]])
    assert swapped.score == pytest.approx(right.score, abs=0.05) and right.score > 0.5


def test_the_words_count_for_more_than_the_names_of_the_files(write):
    misnamed = write("text.fr", ENGLISH.read_text()), write("text.de", FRENCH.read_text())
    assert (
        cli("align", HMM_MODEL, *misnamed).lines == cli("align", HMM_MODEL, ENGLISH, FRENCH).lines
    )


def test_files_named_as_other_languages_are_refused(write):
    files = write("text.en", "the cat\n"), write("text.de", "die Katze\n")
    table = write("text.csv", "English,German\nthe cat,die Katze\n")
    for text in (files, [table]):
        assert cli("align", HMM_MODEL, *text).refused(text[0], "en-de", "labse")
        assert cli("align", HMM_MODEL, *text, "--no-language-check").status == 0


def test_a_related_language_is_refused_by_the_names_of_its_files(write):
    files = (
        write("t.en", "the cat sees the house\n" * 3),
        write("t.es", "el gato ve la casa de un amigo\n" * 3),
    )
    assert cli("align", HMM_MODEL, *files).refused("en-es")


def test_training_refuses_text_and_gold_in_the_other_order(tmp_path):
    pairs = list(zip(lines(ENGLISH), lines(FRENCH), strict=True))
    with pytest.raises(fairseq_align.UsageError, match="target language first"):
        fairseq_align.train([p[::-1] for p in pairs], networks=False, start_from=HMM_MODEL)
    for flag in ("gold", "train-gold"):
        flags = f"--flip-{flag} --{flag}", FRENCH, ENGLISH, GOLD, "--out", tmp_path / "model"
        assert cli("train --no-networks", ENGLISH, FRENCH, *flags).refused("same order", status=2)


@pytest.mark.slow
def test_the_attention_of_swapped_text_is_that_of_the_same_words():
    model, pair = (
        fairseq_align.load(FORMAT_3_MODEL),
        tuple(split_words(lines(f)[0]) for f in (ENGLISH, FRENCH)),
    )
    (right,), (swapped,) = model.attention([pair]), model.attention([pair[::-1]])
    assert swapped["reverse"].swapaxes(2, 3) == pytest.approx(right["forward"])
    assert model.translate("le chat").text  # too short to be refused as French


def test_words_of_another_language_are_refused():
    draw = random.Random(0)

    def sentences(count):
        words = ["".join(draw.choices(string.ascii_lowercase, k=7)) for _ in range(1500)]
        return [" ".join(draw.choices(words, k=6)) for _ in range(count)]

    source, target, other = sentences(500), sentences(500), sentences(10)
    model = fairseq_align.train(zip(source, target, strict=True), networks=False)
    assert len(list(model.align_all(zip(source[:10], target, strict=False)))) == 10
    terms = [(a, b) for a, b in zip(" ".join(other).split(), target, strict=False)]
    assert len(list(model.align_all(terms))) == len(terms)  # a glossary may have only new words
    with pytest.raises(
        fairseq_align.InputError, match="the target seems to be in another language"
    ):
        list(model.align_all(zip(source, other, strict=False)))


@pytest.mark.slow
def test_translate_refuses_text_in_the_language_to_translate_into():
    assert cli("translate", FORMAT_3_MODEL, FRENCH).refused("Pass --reverse", status=2)
    assert cli("translate", FORMAT_3_MODEL, ENGLISH, "--reverse").refused("Drop", status=2)
