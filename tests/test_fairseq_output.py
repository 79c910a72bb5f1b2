"""Reading links from the output of ``fairseq-generate``."""

import pytest
from support.commands import cli, fairseq, printed, spawn
from support.paths import CHECKPOINT, DATA, GOLD

LOG = "2030-01-01 10:00:00 | INFO | fairseq_cli.generate | loading model(s) from model.pt\n"


def sentence(number, links, source="a b", reference="x y", hypothesis=None):
    hypothesis = hypothesis or reference
    return (
        f"S-{number}\t{source}\nT-{number}\t{reference}\nH-{number}\t-0.5\t{hypothesis}\n"
        f"D-{number}\t-0.5\t{hypothesis}\nP-{number}\t-0.5 -0.5 -0.5\nA-{number}\t{links}\n"
    )


OUTPUT = (
    LOG
    + sentence(2, "0-1 1-0", reference="x <<unk>>", hypothesis="x <unk>")
    + sentence(0, "0-0 1-1")
    + "H-0\t-0.9\tx z\nA-0\t0-1\n"  # the second best hypothesis
    + LOG
    + sentence(1, "")
    + "Generate test with beam=5: BLEU4 = 100.00\n"
)
LINKS = "0-0 1-1\n\n0-1 1-0\n"


def test_sentences_are_sorted_and_other_lines_are_skipped(write):
    output, links = write("output", OUTPUT), write("links", LINKS)
    assert cli("convert", output) == (0, LINKS, "")
    assert cli("symmetrize", output, links).out == LINKS
    assert spawn("fairseq-align", "score -", links, stdin=OUTPUT).lines[0].startswith("AER 0.0")
    assert cli("convert", write("only-links", "A-1\t1-1\nA-0\t0-0\n")).lines == ["0-0", "1-1"]


@pytest.mark.parametrize(
    ("output", "phrases"),
    [
        (sentence(0, "0-0", hypothesis="x z"), ["line 7", "--score-reference"]),
        ("S-0\ta\nH-0\t-0.5\tx\nA-0\t0-0\n", ["line 4", "--score-reference"]),
        (sentence(0, "0-0", source="▁a b"), ["subwords", "--remove-bpe sentencepiece"]),
        (sentence(0, "0-0", reference="x@@ y"), ["subwords"]),
        (sentence(0, "0.9,0.1 0.2,0.8"), ["--print-alignment hard"]),
        ("S-0\ta\nT-0\tx\nH-0\t-0.5\tx\n", ["no A- lines", "--print-alignment"]),
        (sentence(0, "0-0") * 2, ["line 8", "twice"]),
        (sentence(1, "0-0"), ["no A-0 line", "--gaps keep"]),
    ],
)
def test_links_that_cannot_be_scored_are_refused(write, output, phrases):
    assert cli("score", write("output", LOG + output), write("gold", "0-0\n")).refused(*phrases)


def test_a_skipped_sentence_can_be_given_an_empty_line(write):
    assert cli("convert --gaps keep", write("output", sentence(1, "0-0"))).lines == ["", "0-0"]


@pytest.mark.slow
def test_what_fairseq_really_prints(write):
    flags = DATA, "--path", CHECKPOINT, "--print-alignment --score-reference"
    output = fairseq("generate", *flags, "--remove-bpe sentencepiece")
    links = write("links", "".join(f"{lines['A'][0]}\n" for lines in printed(output)))
    assert cli("score", write("words", output), GOLD).lines == cli("score", links, GOLD).lines
    assert cli("score", write("subwords", fairseq("generate", *flags)), GOLD).refused("subwords")
