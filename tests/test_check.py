"""``check``."""

import csv
import io
import json
from unittest.mock import Mock

import numpy as np
import pytest
from support.commands import cli
from support.paths import ENGLISH, FORMAT_2_MODEL, FRENCH, HMM_MODEL, MODEL, lines

import fairseq_align
from fairseq_align.apps import batches
from fairseq_align.apps.match_features import COVERAGES, ScoredSide, features
from fairseq_align.apps.match_model import match_model
from fairseq_align.runtime import streaming

PAIRS = list(zip(lines(ENGLISH), lines(FRENCH), strict=True))


@pytest.fixture
def check(write):
    def check(pairs, *flags, model=HMM_MODEL):
        text = write("pairs", "".join(f"{source} ||| {target}\n" for source, target in pairs))
        return list(map(json.loads, cli("check", model, text, *flags).lines))

    return check


@pytest.mark.parametrize("model", [HMM_MODEL, FORMAT_2_MODEL, MODEL])
def test_half_a_translation_scores_below_the_whole(check, model):
    halves = [(s, " ".join(t.split()[: len(t.split()) // 2])) for s, t in PAIRS]
    whole, cut = check(PAIRS, model=model), check(halves, model=model)
    assert [record["line"] for record in whole] == list(range(1, len(PAIRS) + 1))
    assert all(0 <= b["score"] < a["score"] <= 1 for a, b in zip(whole, cut, strict=True))
    assert not any(record["flags"] for record in whole)


def test_omissions_and_additions_have_their_spans(check):
    source, target = "the cat sees a house", "le chat voit une maison"
    omitted, added, empty = (
        check([pair])[0] for pair in ((source, "le chat"), ("the cat", target), (source, ""))
    )
    assert omitted["flags"] == empty["flags"] == ["omission"] and added["flags"] == ["addition"]
    assert [source[a:b] for a, b in omitted["source_unaligned"]] == ["sees a house"]
    assert [target[a:b] for a, b in added["target_unaligned"]] == ["voit une maison"]
    assert empty["score"] == 0


def test_a_difference_that_is_too_small_for_a_flag_lowers_the_score():
    def side(scores):
        return ScoredSide("words " * 20, np.full(20, 5, np.float32), np.array(scores, np.float32))

    whole, nearly = side([1] * 20), side([1] * 9 + [0] + [1] * 10)
    assert features([(whole, nearly)])[0, COVERAGES] == pytest.approx([1, 0.95])
    (best, _), (lower, _) = match_model(True).judge([(whole, whole), (whole, nearly)])
    assert 0.5 < lower < best - 0.02


def test_a_wrong_one_word_pair_scores_low(check):
    right, wrong = check([("cat", "chat"), ("cat", "maison")])
    assert right["score"] > 0.6 and not right["flags"]
    assert wrong["score"] < 0.5 and wrong["flags"] == ["mismatch"]


def test_a_bad_pair_of_the_training_text_does_not_confirm_itself():
    pairs = [*PAIRS * 3, ("the cat sees a house", "marins lavent ponts sales hier")]
    *good, bad = fairseq_align.train(pairs, networks=False).check(pairs)
    assert bad.flags == ["mismatch"] and not any(check.flags for check in good)


def test_unknown_words_are_a_fault_unless_the_language_check_is_off(check):
    pair = "the cat sees a house", "кошка видит старый дом"
    assert check([pair])[0]["score"] < 0.5
    (found,) = check([pair], "--no-language-check")
    assert (found["score"], found["flags"]) == (0.5, [])


def test_a_score_does_not_depend_on_the_other_lines(check):
    pairs = [("the cat sees a house", "le chat"), ("the cat 猫", "le chat 猫が好き"), PAIRS[0]]
    flag = "--no-language-check"
    alone = [check([pair], flag)[0]["score"] for pair in pairs]
    among_others = check(pairs + [("the cat", "猫が家を見ています")] * 9, flag)
    assert [record["score"] for record in among_others[:3]] == alone


def test_a_japanese_ending_is_no_unaligned_span(check):
    (found,) = check([("Tom", "Tom しました")], "--no-language-check")
    assert found["target_unaligned"] == [] and found["flags"] == []


def test_the_result_in_python():
    model = fairseq_align.load(HMM_MODEL)
    (found,) = model.check([("the cat <b>sees a house</b>", "le chat <b></b>")], markup=True)
    assert isinstance(found, fairseq_align.Check) and found.flags == ["omission"]
    assert found.omitted == ["sees a house"] and "“sees a house”" in found.reason
    assert found.source_unaligned == [(11, 23)] and (1, 1) in found.alignment.links


@pytest.mark.parametrize(
    ("ours", "theirs", "differ"),
    [
        ("10", "100", True),
        ("1.5", "15", True),
        ("2020", "", True),
        ("10", "10,000", True),
        ("1.5", "5.1", True),
        ("-5", "5", True),
        ("5 and 5", "5 et 7", True),
        ("5", "17", True),
        ("0.500", "500", True),
        ("5 mg", "5000 mg", True),
        ("2", "2,000,000", True),
        ("2 billion", "30亿", True),
        ("1990s", "années 80", True),
        ("2 billion", "20亿", False),
        ("-1", "を-1", False),
        ("1,500,000", "1,5 Mio.", False),
        ("1990s", "années 90", False),
        ("2019-20", "2019-2020", False),
        ("20 and 2020", "2020 et 20", False),
        ("2 pm", "14:00", False),
        ("30,000 .5 -5", "3万 0,5 –5", False),
        ("2.50 1,00,000", "2,5 100000", False),
        ("3 pm", "15 h", False),
        ("9:30", "9.30", False),
        ("1,000.5", "1 000,5", False),
        ("12/31/2020", "31.12.2020", False),
        ("3", "trois", False),
        ("٢٠٢٠", "2020", False),
        ("%s", "%1$s 5", False),
    ],
)
def test_changed_numbers(check, ours, theirs, differ):
    (found,) = check([(f"the cat sees {ours}", f"le chat voit {theirs}")])
    assert ("number" in found["flags"]) == differ and (found["score"] < 0.5 or not differ)


def test_untranslated_text(check):
    copied, named = check([(PAIRS[0][0],) * 2, ("the cat Ann Bo Cy Di", "le chat Ann Bo Cy Di")])
    assert "untranslated" in copied["flags"] and copied["score"] < 0.3
    assert "untranslated" not in named["flags"]


def test_only_an_entity_that_is_no_character_is_a_placeholder(check):
    marks = "&apos; &#124;", "&parameter;"
    escaped, named = check([(f"the cat {mark} sees", "le chat voit") for mark in marks])
    assert not {"placeholder", "number"} & {*escaped["flags"]}
    assert "placeholder" in named["flags"]


@pytest.mark.parametrize(
    ("ours", "theirs", "flag"),
    [
        ("%s %d", "%d %s", "placeholder"),
        ("%1$s %2$s", "%1$s %1$s", "placeholder"),
        ("%s %d", "%2$d %1$s", None),
        ("10%", "%10", None),
        ("{n, plural, one {cat}}", "{n, plural, one {chat}}", None),
        ("<b>a</b>", "une", "markup"),
        ('<x id="1"/>', '<x id="2"/>', "markup"),
        ('<x id="1"/><a href="en">a</a>', '<a href="fr">une</a><x id="1"/>', None),
    ],
)
def test_placeholders_and_tags_are_compared(check, ours, theirs, flag):
    (found,) = check([(f"the cat sees {ours}", f"le chat voit {theirs}")], "--markup")
    assert {"placeholder", "markup", "number"} & {*found["flags"]} == {flag} - {None}


def test_a_like_neighbour_hides_no_lost_placeholder(check):
    _, lost = check([("the cat sees", "le chat voit"), ("the cat sees %s", "le chat voit")])
    assert lost["flags"] == ["placeholder"]


def test_a_similar_neighbour_is_no_shift(check):
    whole = "the cat sees a house", "le chat voit une maison"
    found = check([whole, (whole[0], "le chat"), ("the cat", "le chat")])
    assert [record["flags"] for record in found] == [[], ["omission"], []]


@pytest.mark.parametrize(
    ("source", "target", "key"),
    [
        (
            "{n, plural, one {the cat} other {the cat sees a house}}",
            "{n, plural, one {le chat} other {%s}}",
            "other",
        ),
        ("%count% the cat sees a house|%count% the cat", "%%count%% %s|%%count%% le chat", "0"),
    ],
)
def test_each_branch_of_a_plural_is_checked(check, source, target, key):
    good, bad = check([(source, target % text) for text in ("le chat voit une maison", "le chat")])
    assert good["flags"] == [] and bad["flags"] == ["omission"]
    assert bad["reason"].startswith(f'Branch "{key}"')
    assert [source[a:b] for a, b in bad["source_unaligned"]] == ["sees a house"]


CATALOGUE = """msgid ""
msgstr "Language: fr\\nPlural-Forms: nplurals=2; plural=(n%10!=1);\\n"

#, fuzzy
msgid "the cat"
msgstr "le chat"

#, python-format
msgid "the cat sees %(name)r"
msgstr "le chat voit"

#, python-format
msgid "a house"
msgid_plural "%(n)d house"
msgstr[0] "maison"
msgstr[1] "%(n)d maison"
"""


def test_a_catalogue_is_checked_by_its_formats_plural_rule_and_states(write):
    printed = cli("check", HMM_MODEL, write("fr.po", CATALOGUE)).lines
    fuzzy, lost, for_1_and_21, for_others = map(json.loads, printed)
    assert (fuzzy["flags"], fuzzy["state"]) == (["unreviewed"], "fuzzy") and fuzzy["score"] > 0.5
    assert lost["flags"] == ["placeholder"] and "%(name)r" in lost["reason"]
    assert for_1_and_21["flags"] == ["placeholder"] and for_others["flags"] == []


def test_csv_shows_tags_as_marks_with_the_state_and_the_reason(write):
    code = '<ph id="7">&lt;img src="cat.png"/&gt;</ph>'
    job = write(
        "job.xlf",
        '<xliff version="1.2"><file source-language="en" target-language="fr"><body>'
        f'<trans-unit id="a"><source><g id="3">the cat</g> sees &amp; {code}</source>'
        f'<target state="final">{code} le chat voit &amp;</target>'
        "</trans-unit></body></file></xliff>",
    )
    (row,) = csv.DictReader(io.StringIO(cli("check --format csv", HMM_MODEL, job).out))
    assert (row["source"], row["target"]) == ("<1>the cat</1> sees & <2/>", "<2/> le chat voit &")
    assert (row["state"], row["flags"]) == ("final", "markup")
    assert row["reason"] == 'The target lacks the source\'s <g id="3">.'


def test_unspaced_copies_and_pairs_past_the_limit(check, write):
    copied, long = check([("男人在跑，他有一只狗。",) * 2, ("cat " * 5000, "chat")])
    assert "untranslated" in copied["flags"] and long["flags"] == ["too_long"]
    assert "line 1 scores 0" in cli("check", HMM_MODEL, write("long", "cat " * 5000 + "||| a")).err


def test_a_lost_placeholder_and_broken_markup(check):
    lost, broken = check(
        [("the cat sees %s", "le chat voit"), ("the <b>cat", "le chat")], "--markup"
    )
    assert lost["flags"] == ["placeholder"] and (broken["flags"], broken["score"]) == (
        ["markup"],
        0,
    )


def test_shifted_pairs_are_found_across_batches(check, monkeypatch):
    monkeypatch.setattr(streaming, "BATCH_LINES", 3)
    sources, targets = zip(*PAIRS, strict=True)
    found = check(zip(sources, targets[:10] + targets[11:], strict=False))
    shifted = [record["line"] for record in found if "shifted" in record["flags"]]
    assert min(shifted) > 10 and len(shifted) >= 7


def test_worker_processes_give_the_same_results(check, monkeypatch):
    sources, targets = zip(*PAIRS, strict=True)
    pairs = list(zip(sources, targets[:10] + targets[11:], strict=False))
    expected = check(pairs, "--markup")
    for module in (streaming, batches):
        monkeypatch.setattr(module, "BATCH_LINES", 3)
    monkeypatch.setattr(batches, "cores", lambda: 2)
    monkeypatch.setattr(batches, "in_forks", forks := Mock(wraps=batches.in_forks))
    assert check(pairs, "--markup") == expected and forks.called


def test_the_names_of_the_translators_are_no_fault(check):
    _, credits = check([PAIRS[0], ("translator-credits", "Marie Dupont, 2004")])
    assert (credits["score"], credits["flags"]) == (1, [])


def test_the_suffix_of_the_output_chooses_the_format(tmp_path):
    command = "check", HMM_MODEL, ENGLISH, FRENCH, "--out"
    assert cli(*command, tmp_path / "x.tsv").status == 0
    assert lines(tmp_path / "x.tsv")[0].startswith("line\tid\tscore\t")
    assert cli(*command, tmp_path / "x.xlsx").refused("x.xlsx", ".csv", status=2)
    assert not (tmp_path / "x.xlsx").exists()


def test_csv_has_the_worst_first_and_no_formula(write):
    table = write("m.csv", "id,en,fr\ngood,the cat;=,le chat\nbad,=the cat sees a house,une\n")
    rows = list(csv.DictReader(io.StringIO(cli("check --format csv", HMM_MODEL, table).out)))
    assert [(row["line"], row["id"]) for row in rows] == [("2", "bad"), ("1", "good")]
    assert rows[0]["source"].startswith("'=") and rows[0]["omitted"].endswith("house")
    assert rows[1]["source"] == "the cat;'="


def test_the_page_gets_the_scores(write, tmp_path):
    scores, page = tmp_path / "scores.jsonl", tmp_path / "page.html"
    assert cli("check", HMM_MODEL, ENGLISH, FRENCH, "--out", scores).status == 0
    command = "view", ENGLISH, FRENCH, "--model", HMM_MODEL, "--out", page
    assert cli(*command).status == 0
    own = page.read_text()
    assert cli(*command, "--scores", scores).status == 0
    assert own.count('"score":') == page.read_text().count('"score":') == len(PAIRS)
    assert cli(*command, "--scores", write("short", lines(scores)[0])).refused("has 1 scores")
    assert cli(*command, "--scores", ENGLISH).refused("line 1", "`check")
