"""What ``score`` adds to its first line."""

import json

import pytest
from support.commands import cli

RIGHT, WRONG = "0-0\n", "0-1\n"


def record(*parts):
    return json.loads(cli("score --json", *parts).out)


def test_sure_and_possible_links_are_counted_apart(write):
    found, gold = write("found", "0-0 1-1 2-2\n"), write("gold", "0-0 3-3 1p1 1p2 2p1 0p1\n")
    assert len(cli("score", found, gold).lines) == 1
    assert cli("score --details", found, gold).lines[1:3] == [
        "sure links found: 1 of 2 (50.0%)",
        "possible links found: 1 of 4 (25.0%)",
    ]


def test_the_signature_follows_the_gold_links_and_not_their_spelling(write):
    found = write("found", "0-0\n")

    def signature(gold, *flags):
        return record(found, write("gold", gold), *flags)["signature"]

    assert signature("0-0 1p1\n") == signature("2?2 1-1\r\n", "--gold-base 1")
    assert signature("0-0 1p1\n") != signature("0-0 1-1\n")
    assert "|resamples:50|seed:7|version:" in signature(
        RIGHT, "--bootstrap --resamples 50 --seed 7"
    )


def test_the_interval_is_that_of_a_binomial(write):
    # 400 one-link sentences, a fifth of them wrong: 20 ± 1.96 × 2.
    found, gold = write("found", RIGHT * 320 + WRONG * 80), write("gold", RIGHT * 400)
    result = record(found, gold, "--bootstrap")
    assert result["aer_interval"] == pytest.approx([16.1, 23.9], abs=0.35)
    assert record(found, gold, "--bootstrap") == result


def test_the_paired_test_is_a_sign_test_on_one_link_sentences(write):
    # They differ on 6 sentences, all one way, however many errors they share: p = 2 / 2**6.
    better = write("better", RIGHT * 56 + WRONG * 44)
    worse, gold = write("worse", RIGHT * 50 + WRONG * 50), write("gold", RIGHT * 100)
    result = record(better, gold, "--compare", worse)["comparison"]
    assert (result["difference"], result["aer"]) == (-6, 50)
    assert result["p"] == pytest.approx(1 / 32, abs=0.006)
    assert result["difference_interval"] == pytest.approx([-11, -2], abs=1)
    assert record(better, gold, "--compare", better)["comparison"]["p"] == 1
    assert "-6.0, 95% interval" in cli("score", better, gold, "--compare", worse).out
    assert cli("score", better, gold, "--compare", write("short", RIGHT)).refused("has 1 lines")


def test_only_one_system_need_reach_the_blank_last_lines(write):
    short, long, gold = write("short", RIGHT), write("long", RIGHT * 2), write("gold", f"{RIGHT}\n")
    assert record(short, gold, "--compare", long)["comparison"]["difference"] == -33.3333
    assert record(long, gold, "--compare", short)["comparison"]["difference"] == 33.3333


def test_results_by_source_length(write):
    text = write("text", "".join(f"{'a ' * n}||| x y\n" for n in (10, 11, 20, 61)))
    found, gold = write("found", RIGHT * 2 + WRONG * 2), write("gold", RIGHT * 4)
    groups = record(found, gold, "--by-length --text", text)["by_length"]
    assert [(g["source_words"], g["sentences"], g["aer"]) for g in groups] == [
        ("0-10", 1, 0),
        ("11-20", 2, 50),
        ("61+", 1, 100),
    ]
    assert cli("score --by-length", found, gold).refused("--text", status=2)


def test_pairs_without_gold_links_count_as_wrong_unless_they_are_left_out(write):
    found, other = write("found", "0-0 1-1\n0-0\n0-0\n"), write("other", "0-0\n0-0\n0-0\n")
    gold = write("gold", "0-0 1-1\n\n\n")
    counted = cli("score --json", found, gold)
    assert json.loads(counted.out)["precision"] == 50 and "no links for 2 of the" in counted.err
    left_out = cli("score --json --reviewed-only --bootstrap", found, gold, "--compare", other)
    record = json.loads(left_out.out)
    assert (record["sentences"], record["aer_interval"], left_out.err) == (1, [0, 0], "")
    assert record["comparison"]["difference_interval"] == pytest.approx([-100 / 3] * 2, abs=0.01)
