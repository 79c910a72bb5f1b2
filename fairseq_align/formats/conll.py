"""CoNLL and CoNLL-U: one word with labels a line, and a blank line after a sentence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import conllu

from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile, is_blank
from fairseq_align.text.words import split_words

BIO_LABEL = re.compile(r"O|[BI]|[BIESLU]-\S+")
NO_LABEL = "_"

_NEW_DOCUMENT = "-DOCSTART-"
_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_SPACING = re.compile(r"_|Spaces?(After|Before)=.*")
_CONLLU_ID = re.compile(r"\d+([-.]\d+)?")


class Labelled(NamedTuple):
    """A sentence, with a space between its words, and a label for each."""

    text: str
    labels: list[str]
    id: str | None = None


@dataclass(frozen=True)
class Conll:
    """The layout of a file. Columns count from 0.

    Args:
        is_bio: whether the labels mark spans, and not single words.
    """

    file: TextFile
    word_column: int
    label_column: int
    is_bio: bool
    is_conllu: bool

    @classmethod
    def of(cls, file: TextFile, head: Sequence[str], column: str | None) -> "Conll":
        """Detect the layout of a file.

        Args:
            head: the first lines of the file.
            column: the number or the name of the label column that the user chose, if any.
        """
        rows = _rows(head)
        is_conllu = _is_conllu(head) or ".conllu" in file.path.lower()
        if is_conllu:
            rows = [line.split("\t") for line in head if line.partition("\t")[0].isdecimal()]
        if column is None:
            label = _FIELDS.index("upos") if is_conllu else _bio_column(rows)
        elif is_conllu and column.lower() in _FIELDS[2:]:
            label = _FIELDS.index(column.lower())
        elif column.isdecimal() and 1 < int(column) <= max(map(len, rows), default=2):
            label = int(column) - 1
        else:
            names = f", or one of {', '.join(_FIELDS[2:])}" if is_conllu else ""
            raise UsageError(f"--column must be the number of a column of labels in {file}{names}")
        if is_conllu and _FIELDS[label] in ("head", "deps"):
            raise UsageError(f"--column {column} holds word numbers of {file}, so it cannot move")
        labels = [row[label] for row in rows if len(row) > max(label, 1)]
        is_bio = not labels or _are_bio(labels)
        return cls(file, int(is_conllu or _has_index(head)), label, is_bio, is_conllu)

    def read(self, lines: Iterable[str]) -> Iterator[Labelled]:
        """Yield each sentence. In CoNLL-U, ranges and empty nodes are not words."""
        for is_gap, group in groupby(enumerate(lines, 1), lambda item: is_blank(item[1])):
            parse = self._conllu if self.is_conllu else self._columns
            if not is_gap and (sentence := parse(list(group))).labels:
                yield sentence

    def lines(self, words: list[str], labels: list[str], text: str, name: str | None) -> list[str]:
        """Return the lines of a labelled translation, with the blank line that ends a sentence.

        Args:
            text: the translation, which holds `words` in order.
            name: the sentence's id.
        """
        if not self.is_conllu:
            return [*map("\t".join, zip(words, labels, strict=True)), ""]
        rows = [[str(n), word, *[NO_LABEL] * 8] for n, word in enumerate(words, 1)]
        for row, label, is_joined in zip(rows, labels, _touch_next(words, text), strict=True):
            row[self.label_column] = label
            # The source's spacing, which a label from its MISC column may hold, does not apply.
            misc = [item for item in row[-1].split("|") if not _SPACING.fullmatch(item)]
            if is_joined:
                misc.append("SpaceAfter=No")
            row[-1] = "|".join(misc) or NO_LABEL
        comments = [f"# sent_id = {name}"] if name else []
        return [*comments, f"# text = {text.strip()}", *map("\t".join, rows), ""]

    def _columns(self, lines: list[tuple[int, str]]) -> Labelled:
        words: list[str] = []
        labels = []
        for number, line in lines:
            row = _cells(line)
            if row[0] == _NEW_DOCUMENT or (not words and _is_comment(line)):
                continue
            if self.word_column and not row[0].isdecimal():  # a range, or an empty node
                continue
            has_label = len(row) > max(self.word_column + 1, self.label_column)
            if not has_label or (self.is_bio and not BIO_LABEL.fullmatch(row[self.label_column])):
                label = "its label, O, B-TYPE or I-TYPE" if self.is_bio else "its label"
                raise self.file.error(
                    number,
                    f"expected a word and {label}. If this is text with tags, pass --format tags",
                )
            words.append(row[self.word_column])
            labels.append(row[self.label_column])
        return Labelled(" ".join(words), labels)

    def _conllu(self, lines: list[tuple[int, str]]) -> Labelled:
        for number, line in lines:
            if not (line.startswith("#") or _is_conllu([line])):
                raise self.file.error(number, "expected an index and nine more columns, with tabs")
        as_written = dict.fromkeys(_FIELDS, lambda columns, n: columns[n])
        # The library also ends a cell at two spaces, and a form with a space must stay one word.
        rows = (line if line[0] == "#" else line.replace(" ", "\xa0") for _, line in lines)
        sentence = conllu.parse_token_and_metadata("\n".join(rows), _FIELDS, as_written)
        words = [token for token in sentence if token["id"].isdecimal()]
        labels = [token[_FIELDS[self.label_column]] for token in words]
        text = " ".join(token["form"] for token in words)
        return Labelled(text, labels, sentence.metadata.get("sent_id"))


def looks_like_conll(head: Sequence[str]) -> bool:
    """Return whether the first lines of a file are mostly words with labels."""
    rows = _rows(head)
    if _is_conllu(head) or not rows:
        return bool(rows)
    if any("</" in word or "/>" in word for row in rows for word in row):
        return False
    has_columns = len(set(map(len, rows))) == 1 and sum("\t" in line for line in head) >= len(rows)
    # A last cell with spaces is a sentence, and not a label.
    has_columns = has_columns and not any("\xa0" in row[-1] for row in rows)
    return 2 * sum(map(_is_labelled, rows)) > len(rows) or (has_columns and len(rows) > 1)


def _touch_next(words: list[str], text: str) -> Iterator[bool]:
    """Yield for each of `words` whether the next one follows it in `text` without a space."""
    end = 0
    for n, word in enumerate(words):
        end = text.find(word, end) + len(word)
        yield n + 1 < len(words) and not text[end : end + 1].isspace()


def _cells(line: str) -> list[str]:
    """Split a line into cells. If tabs separate them, a cell with spaces is still one word."""
    if "\t" not in line.strip(" \t"):
        return split_words(line).words
    return ["\xa0".join(words) for cell in line.split("\t") if (words := split_words(cell).words)]


def _rows(lines: Iterable[str]) -> list[list[str]]:
    rows = (_cells(line) for line in lines if not _is_comment(line))
    return [row for row in rows if row and row[0] != _NEW_DOCUMENT]


def _are_bio(labels: list[str]) -> bool:
    return 2 * sum(map(bool, map(BIO_LABEL.fullmatch, labels))) > len(labels)


def _bio_column(rows: list[list[str]]) -> int:
    """Return the last column that has BIO labels, or else -1 for the last column."""
    width = min(map(len, rows), default=0)
    found = [n for n in range(1, width) if _are_bio([row[n] for row in rows])]
    return found[-1] if found and not _are_bio([row[-1] for row in rows]) else -1


def _is_conllu(lines: Iterable[str]) -> bool:
    first = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    cells = first.rstrip(" \t").split("\t")
    return len(cells) == len(_FIELDS) and all(cells) and bool(_CONLLU_ID.fullmatch(cells[0]))


def _has_index(head: Sequence[str]) -> bool:
    """Return whether the first column numbers the words, so that the second has their text."""
    rows = _rows(head)
    if not (rows and all(row[2:] and _CONLLU_ID.fullmatch(row[0]) for row in rows)):
        return False
    numbers = [int(row[0]) for row in rows if row[0].isdecimal()]
    return all(number in (0, 1, before + 1) for before, number in pairwise([0, *numbers]))


def _is_comment(line: str) -> bool:
    row = _cells(line)
    is_row = len(row) > 1 and "=" not in row and ("\t" in line or _is_labelled(row))
    return line.startswith("#") and not is_row


def _is_labelled(row: list[str]) -> bool:
    return len(row) > 1 and BIO_LABEL.fullmatch(row[-1]) is not None
