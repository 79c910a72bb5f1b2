import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import cli, spawn
from support.paths import CORPORA, needs_corpora

import fairseq_align
from fairseq_align.links.link import Link
from fairseq_align.links.symmetrize import METHODS


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("intersection", "0-0"),
        ("union", "0-0 1-1 1-2 4-0 5-5"),
        ("grow-diag", "0-0 1-1 1-2"),
        ("grow-diag-final", "0-0 1-1 1-2 4-0 5-5"),
        ("grow-diag-final-and", "0-0 1-1 1-2 5-5"),
        ("grow-diagonal", "0-0 1-1"),
        ("grow-diagonal-final", "0-0 1-1 5-5"),
    ],
)
def test_methods_by_hand(write, method, expected):
    # 1-1 has two free words and 1-2 then has one; 5-5 and 4-0 likewise, but have no neighbour.
    forward, reverse = write("f", "0-0 1-1 1-2\n\n"), write("r", "0-0 4-0 5-5\n\n")
    assert cli("symmetrize", forward, reverse, "--method", method).lines == [expected, ""]


links = st.frozensets(st.builds(Link, st.integers(0, 6), st.integers(0, 6)))


@given(links, links, st.sampled_from(list(METHODS)))
def test_every_method_lies_between_the_intersection_and_the_union(forward, reverse, method):
    assert forward & reverse <= METHODS[method](forward, reverse) <= forward | reverse


def test_score_by_hand(write):
    found, gold = write("found", "0-0 1-1 2-2\n0p1\n"), write("gold", "0-0 1p1 2-3\n0-1 1-0 2-2\n")
    # 4 links, 5 sure in the gold; 2 of those are found, and 3 links are sure or possible.
    record = json.loads(cli("score --json", found, gold).out)
    del record["signature"]
    assert record == pytest.approx(
        {
            "aer": 400 / 9,
            "precision": 75,
            "recall": 40,
            "f1": 1200 / 23,
            "sentences": 2,
            "links": 4,
            "sure": 5,
            "sure_found": 2,
            "possible": 1,
            "possible_found": 1,
        },
        abs=1e-3,
    )
    assert cli("score", found, gold).out.startswith("AER 44.4  precision 75.0  recall 40.0")


def test_no_links_score_100(write):
    assert cli("score", write("found", "\n"), write("gold", "0-0\n")).out.startswith("AER 100.0")


@pytest.mark.parametrize("command", ["score", "symmetrize"])
def test_only_blank_lines_may_run_past_the_partner(write, command):
    two, padded = write("two", "0-0\n0-1\n"), write("padded", "0-0\n0-1\n\n \n")
    assert cli(command, two, padded) == cli(command, padded, two) == cli(command, two, two)
    result = cli(command, two, write("four", "0-0\n0-1\n\n0-0\n"))
    assert result.refused("has 2 lines", "has 4") and not result.out


@pytest.mark.parametrize(
    ("command", "flag"), [("score", "--flip-gold"), ("symmetrize", "--flip-reverse")]
)
def test_a_file_in_the_other_order_is_flipped_or_else_refused(write, command, flag):
    first, second = write("first", "0-0 1-2 2-3 3-4\n"), write("second", "0-0 2-1 3-2 4-3\n")
    result = cli(command, first, second)
    assert result.refused(flag, flag.replace("--", "--no-")) and not result.out
    assert cli(command, first, second, flag) == cli(command, first, first)
    assert cli(command, first, second, flag.replace("--", "--no-")).status == 0

    first, second = (write(f"long-{file.name}", file.read_text() * 99) for file in (first, second))
    assert cli(command, first, second).lines == cli(command, first, first).lines
    piped = spawn("fairseq-align", command, first, "-", stdin=second.read_text())
    assert piped.lines == cli(command, first, first).lines


def test_python_takes_the_base_and_the_order_of_gold(write):
    found, one_based = ["0-0 1-2 2-3 3-4"] * 2, ["1-1 2-3 3-4 4-5"] * 2
    for gold in (one_based, write("gold", "\n".join(one_based))):
        with pytest.raises(fairseq_align.InputError, match="1-based.*gold_base=1"):
            fairseq_align.score(found, gold)
        assert fairseq_align.score(found, gold, gold_base=1).aer == 0
        assert fairseq_align.score(gold, found, links_base=1).aer == 0
    swapped = ["0-0 2-1 3-2 4-3"] * 2
    with pytest.raises(fairseq_align.InputError, match="flip_gold=True"):
        fairseq_align.score(found, swapped)
    assert fairseq_align.score(found, swapped, flip_gold=True).aer == 0
    assert fairseq_align.score(found, swapped, flip_gold=False).aer == 75


@needs_corpora
@pytest.mark.parametrize(
    ("system", "published"),
    [("giza", [7.6, 9.9, 5.9, 6.2]), ("fastalign", [11.2, 19.5, 10.5, 12.1])],
)
def test_published_error_rates(tmp_path, system, published):
    directions = [CORPORA / f"reference-links/{system}.{d}.links" for d in ("forward", "reverse")]
    methods = ["intersection", "union", "grow-diagonal", "grow-diagonal-final"]
    for method, aer in zip(methods, published, strict=True):
        joined = tmp_path / method
        cli("symmetrize", *directions, "--method", method, "--out", joined)
        result = cli("score --json", joined, CORPORA / "hansards-enfr/test.gold")
        assert json.loads(result.out)["aer"] == pytest.approx(aer, abs=0.1)


@pytest.mark.parametrize(
    ("command", "files", "name"),
    [("symmetrize", 2, "out.jsonl"), ("convert", 1, "out.tsv.gz"), ("score", 2, "out.csv")],
)
def test_an_output_that_is_named_as_another_format_is_refused(write, command, files, name):
    links = write("links", "0-0\n")
    result = cli(command, *[links] * files, "--out", links.with_name(name))
    assert result.status == 2 and "named as a format" in result.err
    assert not links.with_name(name).exists()


def test_a_score_in_a_json_file_is_json(write):
    links, out = write("links", "0-0\n"), write("score.json", "")
    assert cli("score", links, links, "--out", out).status == 0
    assert json.loads(out.read_text())["aer"] == 0
