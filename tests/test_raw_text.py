"""Text as people write it: attached punctuation, scripts without spaces, and tags."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import cli
from support.paths import ENGLISH, FORMAT_3_MODEL, FRENCH, HMM_MODEL, lines, manifest

import fairseq_align
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.scripts import needs_segmenting
from fairseq_align.text.tokens import (
    links_between_tokens,
    links_between_words,
    token_pair,
    tokens_of,
)
from fairseq_align.text.words import split_words

CHINESE = "I like the house. ||| 我喜欢房子。\nYou like cats! ||| 你喜欢猫！\nOpen ||| 打开\n"


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("In Paris, he left.", "In|Paris|,|he|left|."),
        ('She said "no" (twice)!', 'She|said|"|no|"|(|twice|)|!'),
        ("Mr. Li, of the U.S.", "Mr.|Li|,|of|the|U.S."),
        ("Paris—the capital...", "Paris|—|the|capital|..."),
        ("Open file(s): %(n)s, {0}, 3.5", "Open|file(s)|:|%(n)s|,|{0}|,|3.5"),
        ("See https://a.org/b?c=1, or .NET.", "See|https://a.org/b?c=1|,|or|.NET|."),
        ("The students' 'big' day.", "The|students|'|'|big|'|day|."),
        ("The students' day.", "The|students'|day|."),
        ("Est-ce bleu\u202f?", "Est-ce|bleu|?"),
        ("the\xa0blue\xa0house", "the|blue|house"),
        # These are tokenized already.
        ("hon. members , at 2 p.m. (fr) .", "hon.|members|,|at|2|p.m.|(fr)|."),
        ("l' homme &quot; hon. member", "l'|homme|&quot;|hon.|member"),
    ],
)
def test_tokens(text, tokens):
    assert "|".join(tokens_of(split_words(text)).words) == tokens
    assert tokens_of(split_words(text, tokenize=False)).words == split_words(text).words


@given(st.lists(st.text(" \xa0aZ3.,;!(['\"’)]—&我。", max_size=25), min_size=2, max_size=2))
def test_tokens_lie_in_order_inside_their_words_and_links_come_back(texts):
    words = tuple(map(split_words, texts))
    tokens = token_pair(words)
    for side, own in zip(tokens, words, strict=True):
        assert all(a < b for a, b in side.spans) and side.spans == sorted(side.spans)
        assert "".join("".join(side.words).split()) == "".join("".join(own.words).split())
    rated = {Link(i, j): 0.5 for i in range(len(words[0])) for j in range(len(words[1]))}
    links = PairLinks(frozenset(rated), confidences=rated)
    assert links_between_words(links_between_tokens(links, tokens), tokens) == links


def test_two_commas_do_not_link_their_words():
    tokens = token_pair((split_words("blue house, yes"), split_words("maison bleue, oui")))
    rated = dict.fromkeys([Link(0, 1), Link(1, 0), Link(2, 2), Link(3, 3)], 0.9)
    assert str(links_between_words(PairLinks(frozenset(rated), confidences=rated), tokens)) == (
        "0-1 1-0 2-2"
    )


@pytest.mark.parametrize(
    ("side", "expected"),
    [
        (["保存"] * 5 + ["关闭所有窗口"], True),
        (["我 喜欢 蓝色 的 房子", "删除所有的闹钟"], True),
        (["打开 %s 文件失败", "OK"], True),
        (["ฉันชอบบ้านสีฟ้า และแมว"], True),
        (["the\xa0blue\xa0house", "a cat"], True),
        (["我 喜欢 蓝色 的 房子 。", "京都市"], False),
        (["He was born in the old city of 京都市 in the year 1900."], False),
        (["New\xa0York is big", "10\xa0000\xa0km"], False),
        (["plain English"] * 50 + ["关闭所有窗口"], False),
    ],
)
def test_which_sides_need_segmenting(side, expected):
    assert needs_segmenting(side) == expected


@pytest.mark.parametrize("command", [("label",), ("align", HMM_MODEL)])
@pytest.mark.parametrize("text", [CHINESE, "the\xa0blue\xa0house ||| la maison bleue\n"])
def test_bare_indices_need_a_choice_if_spaces_do_not_separate_words(command, text, write):
    pairs = write("pairs", text)
    refusal = cli(*command, pairs)
    assert refusal.refused("--tokenize", "--no-tokenize", status=2) and not refusal.out

    def most_words(flags):
        record = json.loads(cli(*command, pairs, flags, "--format jsonl").lines[0])
        return min(len(record["source_words"]), len(record["target_words"]))

    assert (most_words(""), most_words("--no-tokenize")) in ((4, 1), (3, 1))
    assert cli(*command, pairs, "--tokenize").lines and cli(*command, pairs, "--no-tokenize").lines


def test_a_model_records_its_unspaced_side_and_its_links_list_their_words(write, tmp_path):
    pairs, model = write("pairs", CHINESE * 10), tmp_path / "model"
    assert cli("train --no-networks", pairs, "--out", model).status == 0
    assert manifest(model)["unspaced"] == [False, True] and not manifest(model)["tokenize"]
    first = json.loads(lines(tmp_path / "model.links")[0])
    assert first["source_words"][-1] == "house." and first["target_words"][2] == "房子"
    assert fairseq_align.load(model).align("cats", "喜欢猫").target_words == ["喜欢", "猫"]
    from_file = cli("lexicon", pairs, tmp_path / "model.links").lines
    assert any(row.startswith("Open\t打开") for row in from_file)


def test_indices_count_spaced_words_though_the_model_reads_tokens():
    plain = list(zip(lines(ENGLISH), lines(FRENCH), strict=True))
    raw = [(f'"{source}."', f"{target}.") for source, target in plain]
    model = fairseq_align.train(raw * 3, networks=False)
    found = model.align(*raw[0])
    assert found.source_words == raw[0][0].split() and found.links
    tokens = model.align(*raw[0], split_punctuation=True)
    assert tokens.source_words == ['"', *plain[0][0].split(), ".", '"']
    assert (len(tokens.source_words) - 2, len(tokens.target_words) - 1) in tokens.links


@pytest.mark.parametrize(
    "links",
    ["0-0 1-1 2-2 3-3 4-4", HMM_MODEL, pytest.param(FORMAT_3_MODEL, marks=pytest.mark.slow)],
)
def test_a_label_does_not_take_the_punctuation_of_its_word(links, write):
    source = write("s.conll", "the O\ncat B-X\nsees O\na O\nhouse B-Y\n")
    links = write("links", links) if isinstance(links, str) else links
    found = cli("project", source, write("t", "le chat, voit une maison.\n"), links).lines
    assert [row for row in found if row and not row.endswith("\tO")] == ["chat\tB-X", "maison\tB-Y"]
    assert ",\tO" in found and ".\tO" in found


def test_project_labels_splits_raw_text_and_keeps_given_tokens():
    model, labels = fairseq_align.load(HMM_MODEL), ["O", "B-X"]
    raw = fairseq_align.project_labels(model.align("the cat", "le chat."), labels)
    assert (raw.words, raw.labels) == (["le", "chat", "."], ["O", "B-X", "O"])
    tokens = model.align(["the", "cat"], ["le", "chat."])
    assert fairseq_align.project_labels(tokens, labels).words == ["le", "chat."]


@pytest.mark.parametrize("command", ["align", "label", "check", "lexicon", "train", "view"])
@pytest.mark.parametrize("tagged", ['<span class="x">blue</span>', "<b>blue</b>", "blue<br/>"])
def test_lines_with_tags_need_a_choice(command, tagged, write, tmp_path):
    text = write("s", f"the {tagged} house\n"), write("t", "la maison bleue\n")
    arguments = {
        "align": (HMM_MODEL, *text),
        "check": (HMM_MODEL, *text),
        "label": text,
        "lexicon": (*text, HMM_MODEL),
        "train": (*text, "--no-networks --out", tmp_path / "model"),
        "view": (*text, "--model", HMM_MODEL, "--out", tmp_path / "page.html"),
    }[command]
    assert cli(command, *arguments).refused(text[0], "line 1", "--markup", status=2)
    assert cli(command, *arguments, "--markup").status == 0


def test_tags_count_as_text_on_request_and_a_few_in_a_corpus_pass(write):
    model = fairseq_align.load(HMM_MODEL)
    with pytest.raises(fairseq_align.UsageError, match="markup=True"):
        model.align("<b>a</b> cat", "un chat")
    assert model.align("<b>a</b> cat", "un chat", markup=False).source_words[0] == "<b>a</b>"
    assert model.align("a <unk> < b >", "un </s>").source_words[1] == "<unk>"
    assert len(cli("label", write("p", "a ||| b\n" * 50 + "<b>a</b> ||| b\n")).lines) == 51


@pytest.mark.parametrize("command", [("label",), ("align", HMM_MODEL)])
def test_the_suffix_of_out_chooses_the_format(command, tmp_path):
    def first_line(name, flags=""):
        assert cli(*command, ENGLISH, FRENCH, flags, "--out", tmp_path / name).status == 0
        return lines(tmp_path / name)[0]

    assert json.loads(first_line("a.jsonl"))["source"] == lines(ENGLISH)[0]
    assert first_line("a.tsv").split("\t")[2] == first_line("b.jsonl", "--format pharaoh")
    assert first_line("a.tsv.links") == first_line("a.links")
    assert cli(*command, ENGLISH, FRENCH, "--out", tmp_path / "a.csv").refused("--format", status=2)


def test_one_word_pairs_are_sure_only_if_the_words_translate_each_other():
    model = fairseq_align.load(HMM_MODEL)
    assert model.align("house", "maison").confidences[0] > 0.8
    for wrong in ("chat", "chat."):
        assert max(model.align("house", wrong, threshold=0).confidences, default=0) < 0.3


def test_training_keeps_lists_of_tokens_and_the_model_keeps_their_words():
    pairs = [(["Kyoto", "library,"], ["京都大学附属図書館"]), (["pause"], ["句切れ"])] * 2
    assert next(fairseq_align.label(iter(pairs))).target_words == pairs[0][1]
    model = fairseq_align.train(pairs, networks=False)
    assert model.align("pause", "句切れ").target_words == ["句切れ"]
    assert model.align("cats", "我喜欢猫").target_words == ["我", "喜欢", "猫"]


def test_a_model_remembers_no_tokenize():
    pairs = [(f"{s}.", f"{t}.") for s, t in zip(lines(ENGLISH), lines(FRENCH), strict=True)]
    model = fairseq_align.train(pairs, networks=False, tokenize=False)
    assert list(model.align_all(pairs)) == list(model.align_all(pairs, tokenize=False))


def test_every_shard_is_judged_by_the_start_of_the_whole_text(write):
    text = write("pairs", "<b>the</b> cat ||| le chat\n" + "the cat ||| le chat\n" * 99)
    assert len(cli("align", HMM_MODEL, text, "--shard 1/10").lines) == 10


def test_a_stray_space_before_a_comma_does_not_make_a_paragraph_tokenized():
    raw = "We went to Paris, and then to Rome. " * 5
    assert "Paris" in tokens_of(split_words(f"Yes , indeed. {raw}")).words
    tokenized = split_words("Mr. Smith of the U.S. said hi, " + "and so on " * 20 + ", yes")
    assert tokens_of(tokenized) is tokenized
