"""What ``score`` adds to its first line."""

import json

import pytest
from support.commands import cli

import fairseq_align
from fairseq_align.files.reading import TextFile
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.gold import pairs_to_score, read_gold
from fairseq_align.text.parallel import ParallelText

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
    assert (
        record(short, gold, "--all-pairs --compare", long)["comparison"]["difference"] == -33.3333
    )
    assert record(long, gold, "--all-pairs --compare", short)["comparison"]["difference"] == 33.3333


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


def test_mostly_empty_gold_gives_the_score_of_its_reviewed_pairs(write):
    found, other = write("found", "0-0 1-1\n0-0\n0-0\n"), write("other", "0-0\n0-0\n0-0\n")
    gold = write("gold", "0-0 1-1\n\n\n")
    result = record(found, gold, "--bootstrap --compare", other)
    assert (result["sentences"], result["aer"], result["aer_interval"]) == (1, 0, [0, 0])
    assert result["comparison"]["difference_interval"] == pytest.approx([-100 / 3] * 2, abs=0.01)
    assert record(found, gold, "--all-pairs")["precision"] == 50
    assert fairseq_align.score(found, gold).sentences == 1


def test_gold_with_a_few_empty_lines_is_refused_until_their_meaning_is_given(write):
    found, gold = write("found", RIGHT * 4), write("gold", f"{RIGHT}\n{RIGHT * 2}")
    assert cli("score", found, gold).refused("line 2", "--reviewed-only", "--all-pairs")
    assert record(found, gold, "--reviewed-only")["precision"] == 100
    assert record(found, gold, "--all-pairs")["precision"] == 75
    with pytest.raises(fairseq_align.InputError, match="reviewed_only=False"):
        fairseq_align.score(found, gold)
    scores = [fairseq_align.score(found, gold, reviewed_only=only) for only in (True, False)]
    assert [score.precision for score in scores] == [100, 75]


def test_a_pair_that_is_linked_only_to_null_has_been_reviewed(write):
    gold = write("gold", "1 1 1\n2 1 0\n3 1 1\n4 1 1\n")
    assert record(write("found", RIGHT * 4), gold)["precision"] == 75


@pytest.mark.parametrize(("empty", "scored"), [(0, 100), (2, 100), (3, 97), (90, 10)])
def test_training_and_probing_leave_out_empty_lines_unless_they_are_few(write, empty, scored):
    text = ParallelText(TextFile(str(write("text", "a ||| x\n" * 100))))
    links = LinkFile(TextFile(str(write("gold", "\n" * empty + RIGHT * (100 - empty)))))
    gold = read_gold(text, links, False)
    assert sum(pair.is_reviewed for pair in gold) == 100 - empty
    assert len(pairs_to_score(gold)) == scored
