"""``project`` for the labels of CoNLL and CoNLL-U."""

import json

import conllu
import pytest

CONLL = """-DOCSTART- -X- O

# text = World War I
New NNP B-LOC
York NNP I-LOC
sees VB O
Ann NNP I-PER


Bo NNP S-PER
Al NNP I-PER"""
TRANSLATION = "Ann voit York la Nouvelle\nBo", "0-4 1-2 2-1 3-0\n0-0"


def test_bio_labels_stay_whole_and_lost_ones_are_reported(project):
    result = project(CONLL, *TRANSLATION)
    assert result.lines == [
        *("Ann\tB-PER", "voit\tO", "York\tB-LOC", "la\tI-LOC", "Nouvelle\tI-LOC", ""),
        *("Bo\tB-PER", ""),
    ]
    assert "sentence 2: PER 'Al' found no place" in result.err


def test_broken_conll_is_refused_with_its_line(project):
    assert project("a O\nb O\nc PER", "x", "0-0").refused("src, line 3", "B-TYPE")
    assert project("a O\n\nb O", "x", "0-0").refused("has 2 lines", "has 1")


def test_an_index_column_is_no_word(project):
    assert (
        "PER 'Ann Bo'" in project("1\tAnn\tB-PER\n2\tBo\tI-PER\n\n1\tgoes\tO", "x\ny", "\n0-0").err
    )
    assert "NUM '1 3'" in project("1 CD B-NUM\n3 CD I-NUM", "x", "").err


def test_columns_as_treebanks_have_them(project):
    rows = "1\t#1 York\tB-LOC\t-\n2-3\tdu\tO\t-\n2\tde\tO\t-\n3\tle\tO\t-\n\n4\ta\tB-X\t-"
    assert project(rows, "x y\nz", "0-1 2-0\n0-0").lines == ["x\tO", "y\tB-LOC", "", "z\tB-X", ""]
    assert project("#a\tSYM\nb\tNOUN", "x", "0-0").lines == ["x\tSYM", ""]
    assert project("a:\tb c\nd:\t<br>e f", "x\ny z", "0-0\n0-0 1-1").lines == ["x", "y <br>z"]


def test_any_column_of_labels_goes_word_by_word(project):
    found = project(CONLL, *TRANSLATION, "--column 2").lines
    assert found[:5] == ["Ann\tNNP", "voit\tVB", "York\tNNP", "la\t_", "Nouvelle\tNNP"]
    assert project("a\tDET\nb\tNOUN", "y x", "0-1 1-0").lines == ["y\tNOUN", "x\tDET", ""]
    assert project(CONLL, *TRANSLATION, "--column 9").refused("--column", status=2)


def row(index, form, upos="_", feats="_"):
    return "\t".join([index, form, "_", upos, "_", feats, "_", "_", "_", "_"])


@pytest.mark.parametrize(
    ("flags", "field", "expected"),
    [("", "upos", ["NUM", "ADP", "_"]), ("--column FEATS", "feats", [{"A": "b"}, None, None])],
)
def test_conllu(project, flags, field, expected):
    rows = ["# sent_id = s1", row("1-2", "du"), row("1", "de", "ADP"), row("2", "le", "DET")]
    rows += [row("2.1", "gone"), row("3", "10 000", "NUM", "A=b")]
    (sentence,) = conllu.parse(project("\n".join(rows), "10,000 of it", "0-1 2-0", flags).out)
    assert [token[field] for token in sentence] == expected
    assert sentence.metadata == {"sent_id": "s1", "text": "10,000 of it"}
    assert project(f"{rows[2]}\n2\tle", "a", "0-0").refused("src, line 2", "columns")


def test_the_surer_link_wins_and_a_span_stays_in_its_sentence(project):
    def labels(source, target, links, confidences):
        rated = json.dumps({"links": links, "confidences": confidences})
        return [line.partition("\t")[2] for line in project(source, target, rated).lines[:-1]]

    assert labels("long\tA\nb\tB", "x", [[0, 0], [1, 0]], [0.6, 0.9]) == ["B"]
    far = [[0, 0], [0, 4], [1, 1], [1, 2], [1, 3]]
    assert labels("a B-X\nb O", "v w x y z", far, [0.6, 0.9, 1, 1, 1]) == [*"OOOO", "B-X"]
    near = "a B-X\nb I-X", [[0, 0], [1, 1]], [0.9, 0.6]
    assert labels(near[0], "voici. Ensuite", *near[1:]) == ["B-X", "O", "O"]
    assert labels(near[0], "St. Louis", *near[1:]) == ["B-X", "I-X"]
