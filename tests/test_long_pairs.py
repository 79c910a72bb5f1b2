"""A long pair has the links that its sentences have apart."""

import numpy as np
import pytest
from support.commands import cli
from support.documents import made_up_model, made_up_pairs
from support.paths import FORMAT_1, FORMAT_3_MODEL

import fairseq_align
from fairseq_align.aligners.sentences.cuts import find_cuts
from fairseq_align.aligners.sentences.long_pairs import is_long
from fairseq_align.text.sentence_breaks import breaks_in_any_text
from fairseq_align.text.words import split_words

PAIRS = made_up_pairs(50)


def joined(pairs):
    return tuple(" ".join(side) for side in zip(*pairs, strict=True))


def links_apart(model, pairs, **options):
    """Return the confidence of each link, with the indices of the joined pair."""
    links, row, column = {}, 0, 0
    for pair in model.align_all(pairs, **options):
        for (i, j), confidence in zip(pair.links, pair.confidences, strict=True):
            links[row + i, column + j] = confidence
        row, column = row + len(pair.source_words), column + len(pair.target_words)
    return links


def rated(pair):
    return dict(zip(pair.links, pair.confidences, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "It rains. |Mr. Smith is wet! |Is he?",
        "it rains . |mr. smith ( he is wet . ) |is he ? , she asks",
        "it rains. |j. smith is wet. |“is he?”",
        "下雨了。|他湿了！|是吗？",
        "雨 だ 。 |彼 は 濡れ た 。",
        "วันนี้ฝนตกหนักมากในกรุงเทพ |เขาเปียก มาก",
    ],
)
def test_sentence_ends_are_found_in_any_form_of_text(text):
    ends = np.cumsum(list(map(len, text.split("|"))))[:-1].tolist()
    assert breaks_in_any_text(text.replace("|", "")) == ends


def test_short_pairs_and_single_sentences_are_not_long():
    def is_long_text(source, target):
        return is_long((split_words(source), split_words(target)))

    assert not is_long_text("a b c . " * 16, "a b c . " * 16)
    assert is_long_text("a b c . " * 17, "a b c . " * 17)
    assert not is_long_text("a b c . " * 30, "a b c , " * 30)
    assert is_long_text("a b c , " * 31, "a b c , " * 31)
    assert is_long_text("a " * 65, "a " * 65) and not is_long_text("a " * 500, "")


@pytest.mark.parametrize("form", [str, lambda text: text.lower().replace(".", " .")])
@pytest.mark.parametrize("options", [{}, {"split_punctuation": True}, {"symmetrize": "union"}])
def test_joined_pairs_keep_their_links_and_confidences(form, options):
    model, pairs = made_up_model(), [tuple(map(form, pair)) for pair in PAIRS]
    before, long, empty, after = model.align_all(
        [pairs[0], joined(pairs), ("", "a"), pairs[1]], **options
    )
    assert rated(long) == links_apart(model, pairs, **options)
    assert [before, after] == list(model.align_all(pairs[:2], **options)) and not empty.links


def test_text_without_punctuation_keeps_its_links():
    source, target = (side.lower().replace(".", "") for side in joined(PAIRS))
    found = made_up_model().align(source, target)
    assert found.links == [(n, n) for n in range(len(source.split()))]


def test_a_moved_sentence_is_linked_and_an_omitted_one_is_not():
    order = [*range(1, 10), *range(15, 50), 0]
    found = made_up_model().align(joined(PAIRS)[0], " ".join(PAIRS[n][1] for n in order))
    starts = np.cumsum([0, *(len(source.split()) for source, _ in PAIRS)])
    sources = [i for n in order for i in range(starts[n], starts[n + 1])]
    assert set(found.links) == {(i, j) for j, i in enumerate(sources)}


def test_one_sentence_that_is_repeated_keeps_to_the_diagonal():
    found = made_up_model().align(*joined(PAIRS[:1] * 50))
    assert found.links == [(n, n) for n in range(len(found.source_words))]


@pytest.mark.parametrize("words", [1, 3])
def test_a_short_side_finds_its_place_in_a_long_one(words):
    source = joined(PAIRS)[0].lower().replace(".", "")
    target = " ".join(PAIRS[20][1].lower().split()[:words])
    found = made_up_model().align(source, target)
    linked = {found.source_words[i] for i, _ in found.links}
    assert linked == set(PAIRS[20][0].lower().split()[:words])


def test_a_cut_does_not_separate_words_from_their_translations():
    order = [*range(19, -1, -1), *range(29, 19, -1)]  # two phrases, each in the opposite order
    odds = np.eye(30, dtype=np.float32)[order] * 100
    assert find_cuts((odds, odds.T), (["a"] * 30, ["a"] * 30)) == [(20, 20)]


def test_label_aligns_a_long_pair_of_its_corpus_in_parts(write):
    pairs = [*made_up_pairs(300, seed=0), joined(PAIRS), PAIRS[0]]
    *_, long, last = cli("label", write("pairs", "\n".join(map(" ||| ".join, pairs)))).lines
    for line, (source, _) in ((long, pairs[-2]), (last, pairs[-1])):
        assert line.split() == [f"{n}-{n}" for n in range(len(source.split()))]


@pytest.mark.slow
def test_the_networks_and_a_reversed_model_read_the_parts():
    sides = [(FORMAT_1 / f"text.{name}").read_text().splitlines() for name in ("fr", "en")]
    pairs = [(f"{a} .", f"{b} .") for a, b in zip(*sides, strict=True) if a and b][:20]
    model = fairseq_align.load(FORMAT_3_MODEL)
    assert is_long(tuple(map(split_words, joined(pairs))))
    assert rated(model.align(*joined(pairs))) == pytest.approx(links_apart(model, pairs), abs=2e-3)


@pytest.mark.slow
def test_an_encoder_reads_the_parts(encoder):
    twins = {"sun": "sol", "moon": "luna", "star": "estrella", "sea": "mar"}
    random = np.random.default_rng(0)
    sentences = [random.permutation(list(twins))[: 2 + n % 3] for n in range(50)]
    pairs = [(" ".join(s) + " .", " ".join(map(twins.get, s)) + " .") for s in sentences]
    model = fairseq_align.from_encoder(encoder)
    assert set(model.align(*joined(pairs)).links) == set(links_apart(model, pairs))


def test_a_sentence_that_breaks_into_many_clauses_keeps_its_links():
    model, pairs = made_up_model(), PAIRS[:12]
    longest = max(range(len(pairs)), key=lambda n: len(pairs[n][1].split()))
    broken = [(s, t.replace(" ", " \n\n") if n == longest else t) for n, (s, t) in enumerate(pairs)]
    assert set(model.align(*joined(broken)).links) == set(links_apart(model, pairs))
