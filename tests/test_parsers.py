"""Whatever a file holds, a reader gives a result or one message, and never a traceback."""

import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_align.apps.glossary import read_glossary
from fairseq_align.apps.numbers import numbers_differ
from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.tables import sentence_rows
from fairseq_align.formats.bilingual import open_parallel
from fairseq_align.formats.conll import Conll, looks_like_conll
from fairseq_align.links.reader import LinkFile


def conll(file):
    looks_like_conll(head := list(file))
    for sentence in Conll.of(file, head, None).read(head):
        assert len(sentence.text.split(" ")) == len(sentence.labels)


def pairs(file):
    text = open_parallel([file])
    assert text.count() == len(list(text))


READERS = {
    "links": (
        lambda file: list(LinkFile(file)),
        [*"01-p? \t\nS²", "17", "1e-5", "# Sentence pair (1)", "({", "})", "NULL", '{"links": ['],
    ),
    "pairs": (pairs, ["a", " ", "\t", "|||", "\n", "\r", "\ufeff", "<s snum=1>", "</s>"]),
    "terms.csv": (
        lambda file: read_glossary(file, ("en", "fr")),
        ["a", "1", "id", "en", "French", "source", ",", ";", "\t", '"', "#", " ", "\n", "sep=;"],
    ),
    "table.tsv": (pairs, ["en\tfr\n", "a", "source", "(en)", "\t", ",", '"', "\n"]),
    "table.csv": (pairs, ["en,fr\n", "a", "id", ",", ";", '"', "\n", "<b>", "</b>"]),
    "strings.po": (
        pairs,
        [f'{key} "a"\n' for key in ("msgid", "msgstr", "msgid_plural", "msgstr[0]", "msgctxt", "")]
        + ['msgid ""\n', "msgstr[", "#~ ", "#, ", "#| ", "#", "\n", '"'],
    ),
    "labels.conll": (conll, ["a", "1", "1-2", "O", "B-X", "#", "=", " ", "\t", "\n", "\t_" * 8]),
}


@pytest.mark.parametrize("name", READERS)
@given(data=st.data())
def test_any_file_is_read_or_refused(tmp_path_factory, name, data):
    read, parts = READERS[name]
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes("".join(data.draw(st.lists(st.sampled_from(parts), max_size=14))).encode())
    with suppress(InputError):
        read(TextFile(str(path)))


cells = st.text('a",;\t\n', min_size=1, max_size=6).map("x{}x".format)


@given(st.lists(st.tuples(cells, cells), max_size=4), st.sampled_from(",;\t"))
def test_a_table_comes_back_as_a_spreadsheet_saved_it(tmp_path_factory, rows, delimiter):
    path, text = tmp_path_factory.getbasetemp() / "saved.csv", io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("en", "fr"), *rows])
    path.write_bytes(text.getvalue().encode())
    assert [tuple(cells) for _, cells in sentence_rows(TextFile(str(path)))][1:] == rows


@given(st.text("012.,' -:\xa0٣", max_size=20))
def test_any_text_has_its_own_numbers(text):
    assert not numbers_differ(text, text)
