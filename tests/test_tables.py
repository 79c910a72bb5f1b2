"""Tables of sentences and of terms, as people save them."""

import pytest

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.bilingual import open_parallel
from fairseq_align.formats.term_table import read_term_table

PAIRS = [("the café", "le café"), ("a cat", "un chat")]
HEADERS = [
    "en{0}fr",
    "English{0}French",
    "Anglais{0}Français",
    "en{0}French",
    "Source{0}Target",
    "Source (en-US){0}Target (fr-FR)",
    "source_en{0}target_fr",
    "Source: English (US){0}French translation",
    "Report\r\nen{0}fr",
    "Strings, second draft{0}\r\n{0}\r\nen{0}fr",
    "Exported{0}1 May\r\n\r\nen{0}fr",
]


def pairs(path, likely=("en", "fr"), named=None):
    return list(open_parallel([TextFile(str(path))], named, likely))


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize(
    ("name", "separator", "encoding"),
    [("t.csv", ",", "utf-8-sig"), ("t.csv", ";", "utf-8"), ("t.tsv", "\t", "utf-8")]
    + [("t.csv", "\t", "utf-16"), ("t.txt", "\t", "utf-16")],
)
def test_any_header_gives_the_same_pairs(write, header, name, separator, encoding):
    rows = [header.format(separator), *map(separator.join, PAIRS), separator, ""]
    path = write(name, "\r\n".join(rows).encode(encoding))
    assert pairs(path) == PAIRS
    assert read_term_table(TextFile(str(path)), ("en", "fr")) == PAIRS


@pytest.mark.parametrize("header", ["French\tEnglish", "Source (fr-FR)\tTarget (en-US)"])
def test_the_models_languages_choose_the_sides(write, header):
    path = write("t.tsv", f"{header}\nle chat\tthe cat\n")
    assert pairs(path) == [("the cat", "le chat")]
    assert pairs(path, likely=None) == [("le chat", "the cat")]
    assert read_term_table(TextFile(str(path)), ("en", "fr")) == [("the cat", "le chat")]


@pytest.mark.parametrize(
    "text", ["no\tnon\n", "French\tFrançais\n", "my\tmon\n", "a\tb\nen\tfr\n", '"a\tb\nc\td"\n']
)
def test_other_first_lines_are_pairs(write, text):
    expected = [tuple(line.split("\t")) for line in text.splitlines()]
    assert pairs(write("t.tsv", text)) == expected


@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.tsv", "\t")])
def test_an_empty_row_keeps_its_place(write, name, separator):
    path = write(name, "en,fr\na,b\n,\n\nc,d\n".replace(",", separator))
    assert pairs(path) == [("a", "b"), ("", ""), ("", ""), ("c", "d")]


def test_any_two_columns_can_be_named_below_a_title(write):
    path = write("t.csv", "Made by,Ana\nold,id,new\nEnglish,1,French\n")
    assert pairs(path, named=("new", "old")) == [("French", "English")]


def test_ids_are_indonesian_only_if_that_is_expected(write):
    path = write("t.csv", "id,fr\na,b\n")
    assert pairs(path, ("id", "fr")) == pairs(path, None) == [("a", "b")]
    with pytest.raises(InputError, match="has id, fr"):
        pairs(path)


def test_a_column_of_another_language_is_not_taken(write):
    path = write("t.csv", "Source (en),Target (de),Target (it)\na,b,c\n")
    assert pairs(path, ("en", "it")) == [("a", "c")]
    with pytest.raises(InputError, match="Choose the source and the target"):
        pairs(path)
    with pytest.raises(InputError, match="not en and fr ones"):
        read_term_table(TextFile(str(path)), ("en", "fr"))
