"""Reading the corrections that ``view``'s page saves, without a browser."""

import json

import pytest
from support.commands import cli

import fairseq_align
from fairseq_align.text.results import Alignment

TEXT = "a b ||| x y\nc, d ||| z\ne ||| w\na b ||| x y\n"
FOUND = "0-0 1-1\n0-0\n0-0\n0-0\n"
HEADER = {"format": "fairseq-align corrections", "version": 2, "lines": 4}
PAIRS = [
    {"line": 2, "source": ["c,", "d"], "target": ["z"], "sure": [], "done": True},
    {"line": 3, "source": ["e"], "target": ["w"], "sure": [[0, 0]], "done": False},
    {"line": 4, "source": ["a", "b"], "target": ["x", "y"], "occurrence": 2, "done": True}
    | {"sure": [[0, 0]], "possible": [[1, 0]]},
]


def json_lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


@pytest.fixture
def saved(write):
    return write("saved.txt", json_lines(HEADER, *PAIRS))


def test_only_done_pairs_are_gold_and_one_without_links_counts(write, saved):
    assert cli("convert", saved).lines == ["", "", "", "0-0 1p0"]
    found = write("found", FOUND)
    record = json.loads(cli("score --json", found, saved).out)
    assert (record["sentences"], record["precision"], record["recall"]) == (2, 50, 100)
    assert cli("score --all-pairs", found, saved).lines == [str(fairseq_align.score(found, saved))]


def test_pairs_are_found_by_their_words_where_the_text_is_known(write, saved):
    moved = write("moved", f"new ||| line\n{TEXT}")
    assert cli("convert", saved, "--text", moved) == (0, "\n\n\n\n0-0 1p0\n", "")
    swapped = write("swapped", "x y ||| a b\nx y ||| a b\nz ||| c, d\nw ||| e\n")
    assert cli("convert", saved, "--text", swapped).lines == ["", "0-0 0p1", "", ""]
    edited = cli("convert", saved, "--text", write("edited", TEXT.replace("d", "D")))
    assert edited.lines[3] == "0-0 1p0" and "'c, d'" in edited.err

    offsets = [(0, 1), (2, 3)]
    pair = Alignment("a b", "x y", ["a", "b"], ["x", "y"], offsets, offsets, [(0, 0)], [1.0])
    assert fairseq_align.score([pair, pair], saved).sentences == 1


def test_corrections_are_utf_8_even_if_the_text_is_not(write):
    pair = PAIRS[1] | {"source": ["é"], "done": True}
    saved = write("saved", json_lines(HEADER) + json.dumps(pair, ensure_ascii=False))
    text = write("text", "é ||| w\n".encode("latin-1"))
    assert cli("convert --encoding latin-1", saved, "--text", text).lines == ["0-0"]


def test_another_text_or_another_split_is_refused(write, saved):
    result = cli("convert", saved, "--tokenize --text", write("text", TEXT))
    assert result.refused("line 2", "3 and 1 words here", "--tokenize")
    assert cli("convert", saved, "--text", write("other", "p ||| q\n")).refused("none of the")
    assert cli("score", write("shorter", FOUND[8:]), saved).refused("has 3 lines", "has 4")
    assert cli("score", write("tokens", FOUND.replace("\n0-0", "\n2-0")), saved).refused("pair 2")
    listed = {"links": [[0, 0]], "source_words": ["c", ",", "d"], "target_words": ["z"]}
    assert cli("score", write("jsonl", json_lines(*[listed] * 4)), saved).refused("pair 2")


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        (json_lines(HEADER | {"version": 3}), ["line 1", "format 3", "Upgrade"]),
        (json_lines(HEADER | {"lines": 10**12}), ["line 1", '"lines"']),
        (json_lines(HEADER, PAIRS[0])[:-9], ["line 2", "not valid JSON"]),
        (json_lines(HEADER, PAIRS[0] | {"sure": [[0, 1]]}), ["line 2", "outside its pair"]),
        (json_lines(HEADER, PAIRS[0] | {"sure": ["0-0"]}), ["line 2", '"sure"']),
        (json_lines(HEADER, PAIRS[0] | {"done": "no"}), ["line 2", '"done"']),
        (json_lines(HEADER, PAIRS[0] | {"line": 9}), ["line 2", '"line"']),
        (json_lines(HEADER, []), ["line 2", '"source"']),
        (json_lines(HEADER, PAIRS[0], PAIRS[0]), ["line 3", "same pair"]),
        (json_lines(HEADER, PAIRS[0], HEADER), ["line 3", "second file"]),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(write, content, phrases):
    assert cli("convert", write("saved", content)).refused(*phrases)


def test_training_keeps_a_done_pair_without_links_unlinked(write, saved, tmp_path):
    text = write("text", TEXT)
    flags = "--no-networks --train-gold", text, saved, "--out", tmp_path / "model"
    assert cli("train", text, *flags).status == 0
    written = (tmp_path / "model.links").read_text().split("\n")
    assert written[1] == "" and written[3] == "0-0 1p0"
