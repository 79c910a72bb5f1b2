import gzip
import json
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import cli
from support.paths import CORPORA, needs_corpora

from fairseq_align.files.reading import TextFile
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.links.link import flip as flip_links
from fairseq_align.links.reader import LinkFile

CLEAN = "0-0 1p2\n\n2-1\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "1?2  0-0 \n \n2-1",
        "\ufeff0-0 1p2\r\n\r\n2-1\r\n",
        "0-0-S 1-2-P\n\n2-1-S\n",
        "0-0 0p0 1p2 1p2\n\n2-1\n",
        "0\t0-0 1p2\n1\t\n2\t2-1\n",
        "1\t0-0 1p2\n3\t2-1\n\n",
        "0003 3 2\n0001 1 1 S\n0001 2 3 P 0.5\n0001 0 2 P\n\n",
        "1001 1 1 S\n1001 2 3 P\n1002 0 0\n1003 3 2 S\n",
    ],
)
def test_every_spelling_gives_the_same_links(write, content):
    assert cli("convert", write("links", content)) == (0, CLEAN, "")


def test_a_first_sentence_without_links_keeps_its_line(write):
    assert cli("convert", write("links", "2 1 1\n3 2 1\n")).lines == ["", "0-0", "1-0"]


def test_a_gap_in_high_sentence_numbers_is_refused_unless_its_meaning_is_known(write):
    links = write("links", "1001 1 1\n1003 2 1\n")
    assert cli("convert", links).refused("from sentence 1001 to 1003", "--gaps keep")
    assert cli("convert --gaps close", links).lines == ["0-0", "1-0"]
    assert cli("convert --gaps keep", links).lines == ["0-0", "", "1-0"]
    # The number of pairs in the text, or in the other file, shows whether closing is right.
    assert cli("convert", links, "--text", write("two", "a b ||| x\n" * 2)).lines == ["0-0", "1-0"]
    assert cli("convert", links, "--text", write("three", "a b ||| x\n" * 3)).refused("has 3")
    assert cli("score", write("found", "0-0\n1-0\n"), links).lines[0].startswith("AER 0.0")


def test_links_to_null_do_not_hide_that_gold_is_one_based(write):
    gold = write("gold", "1-1 0-2 2-3\n" * 20)
    assert cli("score", write("found", "0-0\n" * 20), gold).refused("--gold-base 1")


def test_output_keeps_its_files_mode_and_appends_to_stdout(write):
    out = write("out", "earlier\n")
    out.chmod(0o600)
    with out.open("a") as redirected:
        cli("convert", write("links", CLEAN), f"--out /dev/fd/{redirected.fileno()}")
    assert out.read_text() == f"earlier\n{CLEAN}"
    cli("convert", out.with_name("links"), "--out", out)
    assert (out.read_text(), out.stat().st_mode & 0o777) == (CLEAN, 0o600)


def test_giza(write):
    pair = "# Sentence pair (1)\nla maison , bleue\nNULL ({ 3 }) the ({ 1 }) ({ ({ }) b ({ 2 4 })\n"
    assert cli("convert", write("A3.final", pair * 2)).lines == ["0-0 2-1 2-3"] * 2


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("xz", lzma)])
def test_compressed_in_and_out(write, tmp_path, suffix, module):
    packed, out = write(f"in.{suffix}", module.compress(CLEAN.encode())), tmp_path / f"o.{suffix}"
    assert cli("convert", packed, "--out", out).status == 0
    assert module.decompress(out.read_bytes()).decode() == CLEAN
    cut = write(f"cut.{suffix}", packed.read_bytes()[:-9])
    assert cli("convert", cut).refused(cut)


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        ("0-0\n0-0 1-x\n", ["line 2", "'1-x'"]),
        ("0-0\n0--1\n", ["line 2", "'0--1'"]),
        ("1 1 1\n1 2\n", ["line 2", "sentence source target"]),
        ("2\t0-0\n1\t0-0\n", ["line 2", "out of order"]),
        ("# Sentence pair (1)\nla\n", ["line 1", "three lines"]),
        ('{"links": [[0, 0]]}\n{"links": 3}\n', ["line 2", "JSON"]),
        ("0-0\n1\0-1\n", ["line 2", "NUL"]),
        ("0-0\r1-1\r", ["line 1", "CR alone"]),
        (b"0-0\n\xff\xfe\n", ["line 2", "--encoding"]),
    ],
)
def test_faults_name_their_line_and_leave_the_output_alone(write, content, phrases):
    path, out = write("links", content), write("out", "earlier\n")
    assert cli("convert", path, "--out", out).refused(path, *phrases)
    assert out.read_text() == "earlier\n"
    assert len(list(out.parent.iterdir())) == 2


def test_one_based_gold_is_refused_unless_its_base_is_given(write):
    found, gold = write("found", "0-0 1-1 2-2\n" * 2), write("gold", "1-1 2-2 3-3\n" * 2)
    assert cli("score", found, gold).refused(gold, "1-based", "--gold-base 1")
    assert json.loads(cli("score", found, gold, "--json --gold-base 1").out)["aer"] == 0
    assert json.loads(cli("score", found, gold, "--json --gold-base 0").out)["aer"] == 33.3333


def test_an_explicit_base_overrules_the_format(write):
    assert cli("convert --base 0", write("naacl", "1 0 2\n")).lines == ["0-2"]
    assert cli("convert --base 1 --flip", write("pharaoh", "0-1 1-3\n")) == (0, "2-0\n", "")
    assert cli("convert --base 1", write("zero", "1-1\n0-0 1-2\n")).refused("line 2", "--base 0")


def test_one_based_links_of_a_system_are_refused_unless_their_base_is_given(write):
    found, gold = write("found", "1-1 2-2 3-3\n" * 2), write("gold", "0-0 1-1 2-2\n" * 2)
    for command in (["score", found, gold], ["symmetrize", found, found]):
        result = cli(*command)
        assert result.refused(found, "1-based", "--links-base 1") and not result.out
    assert cli("score --links-base 1", found, gold).lines[0].startswith("AER 0.0")
    assert cli("symmetrize --links-base 1", found, found).out == gold.read_text()


def test_a_link_outside_its_sentence_is_refused_with_its_line(write):
    text = ["--text", write("en", "a\na b c\n"), write("fr", "x\nx y\n")]
    swapped, wrong = write("swapped", "1 1 1\n2 1 1\n2 2 3\n"), write("wrong", "0-0\n0-0 5-1\n")
    assert cli("convert", swapped, *text).refused(swapped, "line 3", "swapped", "--flip")
    assert cli("convert", swapped, *text, "--flip").lines == ["0-0", "0-0 2-1"]
    assert cli("convert", wrong, *text).refused(wrong, "line 2", "5-1", "3 source and 2 target")


def test_text_is_counted_in_tokens_on_request(write):
    links, text = write("links", "0-0 1-1\n"), ["--text", write("pair", "Yes! ||| Oui!\n")]
    assert cli("convert", links, *text).refused("1-1", "--tokenize")
    assert cli("convert", links, "--tokenize", *text).lines == ["0-0 1-1"]
    assert cli("score", links, links, "--tokenize", *text).lines[0].startswith("AER 0.0")
    assert cli("convert", links, "--tokenize").refused("--text", status=2)


links = st.frozensets(
    st.builds(Link, st.integers(0, 30), st.integers(0, 30)), min_size=1, max_size=6
)
corpora = st.lists(
    st.builds(lambda s, p: PairLinks(s, p - s), links, links), min_size=1, max_size=4
)


def flipped(pair):
    return PairLinks(flip_links(pair.sure), flip_links(pair.possible))


def marked(pair):
    return [(i, j, "S" if (i, j) in pair.sure else "P") for i, j in pair.all]


WRITERS = {
    "pharaoh": lambda n, pair: str(pair),
    "question marks": lambda n, pair: str(pair).replace("p", "?"),
    "numbered": lambda n, pair: f"{n}\t{pair}",
    "suffixes": lambda n, pair: " ".join(f"{i}-{j}-{mark}" for i, j, mark in marked(pair)),
    "naacl": lambda n, pair: "\n".join(f"{n} {i + 1} {j + 1} {m}" for i, j, m in marked(pair)),
}


@pytest.mark.parametrize("name", WRITERS)
@given(corpus=corpora, flip=st.booleans())
def test_formats_round_trip(tmp_path_factory, name, corpus, flip):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    path.write_text("\n".join(WRITERS[name](n, pair) for n, pair in enumerate(corpus, 1)))
    read = LinkFile(TextFile(str(path)), None if name == "naacl" else 0, flip)
    assert [flipped(pair) if flip else pair for pair in read] == corpus


@needs_corpora
@pytest.mark.parametrize(
    ("name", "flags", "counts"),
    [
        ("wpt03.wa", "", (447, 4038, 13400)),
        ("wpt03-trial.wa", "--gaps close", (37, 338, 1446)),
        ("ensv-dev.naacl", "", (972, 20426, 0)),
        ("one-based.gold", "--base 1", (447, 4038, 13400)),
        ("question-marks.fr-en", "--flip", (37, 338, 1446)),
        ("suffix.links", "", (170, 3904, 1443)),
        ("id-prefix.links", "", (52, 1173, 1416)),
        ("giza.A3.final", "", (44, 1059, 0)),
    ],
)
def test_published_files(name, flags, counts):
    result = cli("convert", CORPORA / "formats" / name, flags)
    assert (len(result.lines), result.out.count("-"), result.out.count("p")) == counts


@needs_corpora
def test_the_shared_tasks_links_fit_its_tagged_latin_1_text():
    links, *text = (CORPORA / f"formats/wpt03.{suffix}" for suffix in ("wa", "e", "f"))
    assert cli("convert", links, "--text", *text).refused("not utf-8 text", "--encoding")
    converted = cli("convert", links, "--text", *text, "--encoding latin-1")
    assert converted.lines == cli("convert", CORPORA / "hansards-enfr/test.gold").lines
