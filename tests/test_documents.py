"""Aligning the sentences of two documents."""

import json
import textwrap
from itertools import chain
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import cli, spawn
from support.documents import made_up_model, made_up_pairs
from support.paths import FORMAT_3_MODEL

import fairseq_align
from fairseq_align import InputError, SentenceGroup, UsageError
from fairseq_align.aligners.sentences.paths import Band, best_path, likely_band
from fairseq_align.text.documents import is_running_text, split_sentences

SOURCES, TARGETS = map(list, zip(*made_up_pairs(12), strict=True))
# The target joins two sentences, leaves one out, splits one and adds one.
DOCUMENTS = (
    [*SOURCES[:6], " ".join(SOURCES[6:8]), *SOURCES[9:]],
    [TARGETS[0], " ".join(TARGETS[1:3]), *TARGETS[4:]],
)
INDICES = ["[0]:[0]", "[1, 2]:[1]", "[3]:[]", "[4]:[2]", "[5]:[3]", "[6]:[4, 5]", "[]:[6]"]
INDICES += ["[7]:[7]", "[8]:[8]", "[9]:[9]"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    made_up_model().save(folder := tmp_path_factory.mktemp("documents") / "model")
    return folder


@pytest.fixture
def documents(write):
    return [write(f"text.{code}", "\n".join(DOCUMENTS[n])) for n, code in enumerate(("de", "fr"))]


def test_merges_splits_and_omissions_are_found_in_either_order(model, documents):
    assert cli("align-sentences --format indices", model, *documents).lines == INDICES
    flipped = cli("align-sentences --format indices", model, *documents[::-1]).lines
    assert flipped == [":".join(line.split(":")[::-1]) for line in INDICES]


def test_a_group_has_its_text_and_a_score():
    groups = made_up_model().align_sentences(*DOCUMENTS)
    assert (groups[1].source, groups[1].target) == (" ".join(SOURCES[1:3]), DOCUMENTS[1][1])
    assert groups[2] == SentenceGroup(SOURCES[3], "", [3], [], 0)
    assert all(0.6 < group.score <= 1 for group in groups if group.source and group.target)


def test_indices_count_blank_lines_of_a_file_as_people_save_it(model, write):
    source = write("a", "\ufeff" + "\r\n".join([SOURCES[0], "", "\u3000", SOURCES[1], ""]))
    found = cli(
        "align-sentences --format indices", model, source, write("b", "\n".join(TARGETS[:2]))
    )
    assert found.lines == ["[0]:[0]", "[3]:[1]"]


@pytest.mark.parametrize(
    "layout",
    [
        " ".join,
        lambda lines: "\n".join(" ".join(lines[n : n + 3]) for n in range(0, 12, 3)),
        lambda lines: textwrap.fill(" ".join(lines), 40),
        lambda lines: "\n\n".join(textwrap.fill(" ".join(p), 72) for p in (lines[:5], lines[5:])),
        "\n".join,
    ],
)
def test_running_text_is_split_by_default(layout):
    for target in (layout(TARGETS), TARGETS):
        groups = made_up_model().align_sentences(layout(SOURCES), target)
        assert [(group.source, group.target) for group in groups] == made_up_pairs(12)


def test_a_heading_is_a_sentence_and_chinese_is_joined_without_spaces():
    lines = ["标题", "", "今天下雨了。他没有", "带伞，所以全身都湿", "了。她在家里看书。"]
    found = [sentence.text for sentence in split_sentences(lines)]
    assert found == ["标题", "今天下雨了。", "他没有带伞，所以全身都湿了。", "她在家里看书。"]


def test_sentences_without_full_stops_are_not_taken_for_wrapped_lines():
    lines = [text if n % 8 == 0 else text[:-1] for n, (text, _) in enumerate(made_up_pairs(200))]
    assert not is_running_text(lines, "captions")


def sentences_in(text):
    lines = text.split("\n")
    assert is_running_text(lines, "text")
    return [sentence.text for sentence in split_sentences(lines)]


@pytest.mark.parametrize("speeches", [7, 70])
def test_short_lines_do_not_hide_that_a_novel_is_wrapped(speeches):
    dialogue = [f'"Is it number {n}?"' for n in range(speeches)]
    first, last = (textwrap.fill(" ".join(SOURCES[n : n + 3]), 70) for n in (0, 3))
    found = sentences_in("\n\n".join([first, *dialogue, last]))
    assert found == [*SOURCES[:3], *dialogue, *SOURCES[3:6]]


def test_headings_of_similar_length_stay_apart():
    topics = ["printer", "scanner.", "network", "display", "battery", "speaker", "camera"]
    headings = [f"How to set up the {topic}" for topic in topics]
    assert not is_running_text(headings, "headings")
    assert [sentence.text for sentence in split_sentences(headings)] == headings
    with pytest.raises(UsageError, match=r"may be wrapped.*--no-split"):
        is_running_text([heading.lower() for heading in headings], "headings")


THAI = ["วันนี้ฝนตกหนักมากตั้งแต่เช้า", "เขาไม่ได้เอาร่มไปด้วยจึงเปียกไปทั้งตัว", "เธออ่านหนังสืออยู่ที่บ้าน"]


def test_wrapped_thai_is_joined():
    sentences = Random(0).choices(THAI, k=60)
    assert sentences_in(textwrap.fill(" ".join(sentences), 75)) == sentences
    text = " ".join(THAI * 8)
    cut_anywhere = [text[n : n + 59] for n in range(0, len(text), 59)]
    assert "".join(sentences_in("\n".join(cut_anywhere))) == "".join(THAI * 8)
    assert set(sentences_in("\n".join(cut_anywhere))) >= set(THAI)
    assert not is_running_text([*THAI, "".join(THAI)] * 5, "sentences")
    with pytest.raises(UsageError, match="may be wrapped"):
        is_running_text(cut_anywhere[:5], "short")


@pytest.mark.parametrize(
    ("end", "start", "elsewhere", "expected"),
    [
        ("morn-", "ing", "Morning", "morning"),
        ("well-", "known", "well-known", "well-known"),
        ("Ein-", "und Ausgang", "", "Ein- und Ausgang"),
        ("pre-", "and post-war", "", "pre- and post-war"),
        ("morn\xad", "ing", "", "morning"),
        ("blue-", "green", "", "blue-green"),
        ("morn-", "ing", "evening is here and then the even-\ning", "morning"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line(end, start, elsewhere, expected):
    body = textwrap.fill(" ".join(SOURCES), 36)
    text = f"This line is filled up to the {end}\n{start} here.\n\n{elsewhere}\n\n{body}"
    assert sentences_in(text)[0] == f"This line is filled up to the {expected} here."


def test_the_user_decides_if_the_lines_may_be_either(model, write):
    texts = ([*(" ".join(s[n : n + 2]) for n in (0, 2, 4)), s[6], s[7]] for s in (SOURCES, TARGETS))
    files = [write(name, "\n".join(text)) for name, text in zip("ab", texts, strict=True)]
    command = "align-sentences --format indices", model, *files
    assert cli(*command).refused(files[0], "--split", "--no-split", status=2)
    assert cli(*command, "--split").lines == [f"[{n}]:[{n}]" for n in range(8)]
    assert cli(*command, "--no-split").lines == [f"[{n}]:[{n}]" for n in range(5)]


@pytest.mark.parametrize("side", [0, 1])
def test_a_long_missing_passage_moves_nothing_else(side):
    documents = list(map(list, zip(*made_up_pairs(500), strict=True)))
    del documents[side][50:300]
    groups = made_up_model().align_sentences(*documents)
    pairs = [(group.source, group.target) for group in groups if group.source and group.target]
    assert pairs == made_up_pairs(500)[:50] + made_up_pairs(500)[300:] and len(groups) == 500


def test_the_band_grows_in_proportion_to_the_documents():
    def cells(size):
        vectors = np.random.default_rng(0).normal(size=(size, 32)).astype(np.float32)
        return len(likely_band(vectors, vectors[size // 2 :]).cells()[0])

    assert cells(4000) < 11 * cells(400)


@given(st.integers(1, 90), st.integers(1, 90), st.integers(0, 9))
def test_a_path_joins_the_corners_by_allowed_steps(rows, columns, seed):
    random = np.random.default_rng(seed)
    band = likely_band(*(random.normal(size=(n, 4)).astype(np.float32) for n in (rows, columns)))
    path = best_path(band, random.normal(size=(len(band.cells()[0]), 2, 2)), 1.0, 0.1)
    assert path[0].tolist() == [0, 0] and path[-1].tolist() == [rows, columns]
    assert {*map(tuple, np.diff(path, axis=0))} <= {(0, 1), (1, 0), (1, 1), (1, 2), (2, 1), (2, 2)}


def test_one_gap_is_preferred_to_two():
    band = Band(np.zeros(2, np.int64), np.full(2, 4))
    scores = np.array([0, 0, 0, 0, 0, 5, 5.5, 4], np.float32)[:, None, None]
    assert best_path(band, scores, 1.0, 0.0).tolist() == [[0, 0], [1, 1], [1, 2], [1, 3]]
    assert best_path(band, scores, 0.1, 0.0).tolist() == [[0, 0], [0, 1], [1, 2], [1, 3]]


@pytest.mark.parametrize("name", ["pairs.tsv", "pairs.csv", "pairs.tmx", "pairs.jsonl.gz", "pairs"])
def test_other_commands_read_the_result(model, documents, tmp_path, name):
    out = tmp_path / name
    assert "Found 8 pairs" in cli("align-sentences", model, *documents, "--out", out).err
    expected = made_up_model().align_sentences(*DOCUMENTS)
    assert list(fairseq_align.read_pairs(out)) == [(g.source, g.target) for g in expected]
    links = cli("align", model, out).lines
    assert [bool(line) for line in links] == [bool(g.source and g.target) for g in expected]
    checks = [json.loads(line)["flags"] for line in cli("check", model, out).lines]
    assert len(checks) == 10 and "omission" in checks[2]
    assert cli("train --no-networks", out, "--out", tmp_path / "new").status == 0


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.tmx", "a.jsonl", "a"])
def test_text_is_read_back_as_it_was(tmp_path, name):
    texts = ['"Quoted."', '- a "b', "=1+1", "a ||| b", "x < y & z", "'tis; -2", "a\u2028b", "{"]
    groups = [SentenceGroup(text, text, [n], [n], 1.0) for n, text in enumerate(texts)]
    fairseq_align.write_sentence_groups(groups, tmp_path / name, languages=("de", "pt_BR"))
    assert list(fairseq_align.read_pairs(tmp_path / name)) == [(text, text) for text in texts]


@pytest.mark.slow
def test_the_default_output_can_be_piped(model, documents):
    table = cli("align-sentences", model, *documents).out
    assert len(spawn("fairseq-align", "align", model, stdin=table).lines) == len(INDICES)


def test_bad_input_is_refused(model, documents, write):
    def refused(*parts, saying, status):
        return cli("align-sentences", model, *parts).refused(*saying, status=status)

    endless = write("endless", "A sentence.\n" + "word " * 1001)
    unrelated = write("unrelated", "\n".join(target for _, target in made_up_pairs(12, seed=2)))
    assert refused(documents[0], write("empty", "\n \n"), saying=["empty has no text"], status=1)
    assert refused(endless, documents[1], saying=[endless, "line 2", "1,000 words"], status=1)
    assert refused(documents[0], unrelated, saying=["not translations"], status=1)
    assert refused(endless, unrelated, "--format tmx", saying=["--languages"], status=2)
    assert refused(*documents, "--out a.xlsx", saying=["a.xlsx", "--format"], status=2)
    assert refused(*documents, "--out a.tmx --format tsv", saying=["a.tmx"], status=2)
    assert refused(*documents, "--out", documents[1], saying=["would replace"], status=2)
    with pytest.raises(UsageError, match="pathlib"):
        made_up_model().align_sentences(*map(str, documents))
    with pytest.raises(InputError, match="line 2: expected JSON"):
        list(fairseq_align.read_pairs(write("a.jsonl", '{"source": "a", "target": "b"}\n{}\n')))


def test_the_refusal_of_unequal_line_counts_names_the_command(model, write):
    files = write("a", "\n".join(SOURCES)), write("b", "\n".join(TARGETS[1:]))
    assert cli("align", model, *files).refused("12 lines", "fairseq-align align-sentences")


@pytest.mark.slow
def test_an_encoder_aligns_sentences_and_networks_alone_do_not(encoder):
    source = ["sun sun sun", "moon moon moon", "star star star", "sea sea sea"]
    target = ["sol sol sol", "estrella estrella estrella mar mar mar"]
    groups = fairseq_align.from_encoder(encoder).align_sentences(source, target)
    assert list(chain(*(group.source_indices for group in groups))) == [0, 1, 2, 3]
    assert groups[0].source_indices[0] == 0 and groups[-1].source_indices[-2:] == [2, 3]
    with pytest.raises(UsageError, match="only networks"):
        fairseq_align.load(FORMAT_3_MODEL, network_only=True).align_sentences(source, target)
