"""``lexicon``."""

import csv

from support.commands import cli
from support.paths import ENGLISH, FRENCH, HMM_MODEL, MODEL

import fairseq_align
from fairseq_align.apps.glossary import read_glossary
from fairseq_align.files.reading import TextFile

PAIRS = """The house. ||| La maison.
the potato ||| la pomme de terre
the cat , ||| le chat ,
the ||| la
"""
LINKS = "0-0 1-1\n0-0 1-1 1-2 1-3\n0-0 1-1 2-2\n0-0\n"


def test_counts_and_probabilities_by_hand(write):
    rows = [
        r.split("\t") for r in cli("lexicon", write("pairs", PAIRS), write("links", LINKS)).lines
    ]
    assert rows[0][:3] == ["source", "target", "count"]
    assert [row[:6] for row in rows[1:]] == [
        ["the", "la", "3", "0.75", "1.0", "1"],
        ["the", "le", "1", "0.25", "1.0", "3"],
        ["cat", "chat", "1", "1.0", "1.0", "3"],
        ["house", "maison", "1", "1.0", "1.0", "1"],
        ["potato", "pomme de terre", "1", "1.0", "1.0", "2"],
        ["the cat", "le chat", "1", "1.0", "1.0", "3"],
        ["The house", "La maison", "1", "1.0", "1.0", "1"],
    ]
    assert rows[1][6] == "The house. ||| La maison."


def test_marks_that_belong_to_a_word_stay_and_tags_go(write):
    words = ["C#", ".NET", "50%", "U.S.", "end"]
    line = '<a id="1">C#</a> .NET (50%) U.S., end.'
    files = write("pairs", f"{line} ||| {line}"), write("links", "0-0 1-1 2-2 3-3 4-4")
    rows = cli("lexicon --markup --max-words 1", *files).lines[1:]
    assert {row.split("\t")[0] for row in rows} == set(words)


def test_filters(write):
    def targets(flags):
        rows = cli("lexicon", write("pairs", PAIRS), write("links", LINKS), flags).lines
        return [row.split("\t")[1] for row in rows[1:]]

    assert targets("--min-count 2") == ["la"]
    assert targets("--max-words 1 --min-probability 0.5") == ["la", "chat", "maison"]


def test_it_opens_safely_in_a_spreadsheet_and_works_as_a_glossary(write, tmp_path, caplog):
    pairs = write("pairs", '=SUM(A1) a"b ||| +1 c,d\n' + PAIRS)
    for name, delimiter in (("words.csv", ","), ("words.tsv", "\t")):
        out = tmp_path / name
        cli("lexicon", pairs, write("links", "0-0 1-1\n" + LINKS), "--out", out)
        with out.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
        assert "'+1" in cells and not any(cell[0] in "=+-@" for cell in cells)
        terms = dict(read_glossary(TextFile(str(out)), ("en", "fr")).terms)
        assert (terms["the"], terms['a"b'], terms["=SUM(A1"]) == ("la", "c,d", "+1")
    assert (tmp_path / "words.csv").read_bytes().startswith(b"\xef\xbb\xbf") and not caplog.text


def test_a_model_gives_the_links_in_python_and_on_the_command_line():
    with ENGLISH.open() as sources, FRENCH.open() as targets:
        aligned = fairseq_align.load(MODEL).align_all(zip(sources, targets, strict=True))
        entries = fairseq_align.lexicon(aligned)
    assert next(entry.target for entry in entries if entry.source == "cat") == "chat"
    assert len(cli("lexicon", ENGLISH, FRENCH, MODEL).lines) == len(entries) + 1


def test_the_output_grows_in_proportion_to_a_long_pair(write):
    def table(size):
        words = " ".join(f"word{n}" for n in range(size))
        links = " ".join(f"{n}-{n}" for n in range(size))
        return cli("lexicon", write("pairs", f"{words} ||| {words}"), write("links", links)).lines

    small, large = table(200), table(800)
    assert sum(map(len, large)) < 5 * sum(map(len, small))
    for source, *_, example in (row.split("\t") for row in large[1:]):
        assert all(source in side for side in example.split(" ||| "))


def test_nothing_is_learned_from_a_fuzzy_entry(write):
    catalogue = write(
        "fr.po",
        'msgid ""\nmsgstr "Language: fr\\n"\n\n#, fuzzy\nmsgid "the cat"\nmsgstr "le chat"\n\n'
        'msgid "a house"\nmsgstr "une maison"\n',
    )
    printed = cli("lexicon", catalogue, HMM_MODEL).out
    assert "house\tmaison" in printed and "chat" not in printed
