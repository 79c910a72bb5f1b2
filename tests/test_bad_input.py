"""Damaged and odd input gets a message that names its true cause."""

import errno
import gzip
import io
import lzma
import shutil
import zipfile

import pytest
from support.commands import cli
from support.paths import ENGLISH, FORMAT_3_MODEL, FRENCH, MODEL

from fairseq_align.apps.glossary import read_glossary
from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.tables import read_table
from fairseq_align.text.parallel import open_corpus


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.gz", b"\x1f\x8b\x08\0"), ("a.zst", b"\x28\xb5\x2f\xfd"), ("a.xz", b"\xfd7zXZ\0")],
)
def test_a_corrupt_archive(write, name, start):
    assert cli("convert", write(name, start + b"a" * 40)).refused(name)


def test_a_spreadsheet_as_a_glossary(write, tmp_path):
    with zipfile.ZipFile(tmp_path / "terms.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(InputError, match=r"terms.xlsx.*as CSV"):
        read_glossary(TextFile(str(tmp_path / "terms.xlsx")), ("en", "fr"))


def test_zeros_inside_a_checkpoint(tmp_path):
    file = shutil.copytree(MODEL, tmp_path / "model") / "forward.pt"
    with zipfile.ZipFile(file) as archive:
        weights = max(
            (e for e in archive.infolist() if "/data/" in e.filename), key=lambda e: e.file_size
        )
    content, start = bytearray(file.read_bytes()), weights.header_offset + 1000
    content[start : start + 4096] = bytes(4096)
    file.write_bytes(content)
    assert cli("translate", file.parent, ENGLISH).refused(file, "checksum")


@pytest.mark.parametrize("end", ["", "\r", "\n", "\r\n\n"])
def test_lines_that_end_in_cr_alone_are_refused(write, end):
    source, target = write("en", f"a b\rc d{end}"), write("fr", f"e f\rg h{end}")
    assert cli("label", source, target).refused(source, "line 1", "CR alone")


def test_a_cr_inside_one_of_several_lines_is_text(write):
    assert list(TextFile(str(write("text", "a\rb\n\nc\n")))) == ["a\rb", "", "c"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress, lzma.compress])
def test_a_bom_names_the_encoding(write, encoding, compress):
    path = write("text", compress("\ufeffé 猫\r\n\u0a0a😀\n".encode(encoding)))
    assert list(TextFile(str(path))) == ["é 猫", "\u0a0a😀"]
    assert list(TextFile(str(path), "latin-1")) == ["é 猫", "\u0a0a😀"]


@pytest.mark.slow
def test_zeros_inside_the_other_files_of_a_model(tmp_path):
    assert cli("export", FORMAT_3_MODEL, "--out", tmp_path / "fast").status == 0
    for name in ("reverse/model.bin", "sentencepiece.bpe.model", "dict.en.txt"):
        whole = (file := tmp_path / "fast" / name).read_bytes()
        file.write_bytes(whole[:-40] + bytes(20) + whole[-20:])
        assert cli("translate", tmp_path / "fast", ENGLISH).refused(file, "checksum")
        file.write_bytes(whole)


def test_an_index_of_ten_digits(write):
    assert cli("convert", write("links", "0-0\n1000000000-1\n")).refused("line 2", "an index")


def test_a_naacl_confidence_with_an_exponent(write):
    assert cli("convert", write("links", "1 1 1 S 1e-05\n1 2 2 P 2.5E-1\n")).lines == ["0-0 1p1"]


def test_a_pair_that_giza_skipped_keeps_its_line(write):
    def giza(*numbers):
        pair = "# Sentence pair ({}) source length 1\nb\nNULL ({{ }}) a ({{ 1 }})\n"
        return cli("convert", write("A3.final", "".join(map(pair.format, numbers))))

    assert giza(1, 3).lines == ["0-0", "", "0-0"]
    assert giza(1, 3, 2).refused("line 7", "out of order")


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ('"a\tb",c\nd,e\n', ["a\tb", "c"]),
        ('"a\nb"\tc\nd\te\n', ["a\nb", "c"]),
        ('5" disk\tc\nd\te\n', ['5" disk', "c"]),
    ],
)
def test_what_is_quoted_is_no_delimiter(write, content, first):
    assert [cells for _, cells in read_table(TextFile(str(write("terms", content))))] == [
        first,
        ["d", "e"],
    ]


def test_view_leaves_out_a_huge_line(write, tmp_path):
    text, links = write("text", f"{'a ' * 300_000}\nb\n"), write("links", "0-0 7-7\n0-0\n")
    result = cli("view", text, text, links, "--gold", links, "--out", tmp_path / "page.html")
    assert result.status == 0 and "line 1 has no links" in result.err
    assert (tmp_path / "page.html").stat().st_size < 100_000


def test_a_full_temporary_folder_is_not_blamed_on_the_output(tmp_path, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("fairseq_align.text.parallel.open", lambda *_, **__: Full(), raising=False)
    assert cli("label", ENGLISH, FRENCH, "--out", tmp_path / "links").refused("No space", "TMPDIR")


def test_the_copy_of_a_corpus_has_no_name_and_serves_several_readers(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    pairs = [(f"{n}", "é" * n) for n in range(1000)]
    with open_corpus(pairs) as corpus:
        assert not any(tmp_path.iterdir())
        assert list(zip(corpus.texts(), corpus.texts(), strict=True)) == [(p, p) for p in pairs]
