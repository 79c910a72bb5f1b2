"""CoNLL files: a word a line with its label in the last column, and a blank line after each."""

from collections.abc import Iterable, Iterator
from itertools import chain

from fairseq_align.files.reading import TextFile, is_blank
from fairseq_align.text.words import split_words
from fairseq_align.uses.projection import BIO_LABEL, LabelProjection

_NEW_DOCUMENT = "-DOCSTART-"


def looks_like_conll(lines: Iterable[str]) -> bool:
    """Whether most of these lines, the first of a file, end in a label."""
    rows = [split_words(line).words for line in lines if not is_blank(line)]
    rows = [row for row in rows if not _is_comment(row)]
    has_tags = any("</" in word for row in rows for word in row)
    return not has_tags and 2 * sum(map(_is_labelled, rows)) > len(rows)


def read_conll(file: TextFile, lines: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Give each sentence, with a space between its words, and its labels."""
    rows: list[list[str]] = []
    for number, line in enumerate(chain(lines, [""]), 1):
        row = split_words(line).words
        if not row and rows:
            yield " ".join(row[0] for row in rows), [row[-1] for row in rows]
            rows = []
        elif not row or row[0] == _NEW_DOCUMENT or (not rows and _is_comment(row)):
            continue
        elif _is_labelled(row):
            rows.append(row)
        else:
            raise file.error(
                number,
                "expected a word, and in the last column O, B-TYPE or I-TYPE. "
                "If this is text with tags, pass --format tags",
            )


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith("#") and ("=" in row or not _is_labelled(row))


def conll_lines(projection: LabelProjection) -> list[str]:
    """Give a line for each word and its label, and the blank one that ends a sentence."""
    return [*map("\t".join, zip(projection.words, projection.labels, strict=True)), ""]


def _is_labelled(row: list[str]) -> bool:
    return len(row) > 1 and BIO_LABEL.fullmatch(row[-1]) is not None
