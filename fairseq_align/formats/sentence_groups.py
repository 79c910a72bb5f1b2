"""The result of aligning two documents, and the formats in which it is written."""

import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from fairseq_align.errors import UsageError
from fairseq_align.files.tables import write_table
from fairseq_align.files.writing import write_lines
from fairseq_align.formats.interface import Languages
from fairseq_align.formats.suffixes import JSON_LINES, suffix_of
from fairseq_align.text.parallel import SCORED_HEADER
from fairseq_align.text.results import json_line

FORMATS = "tsv", "csv", "tmx", "jsonl", "indices"


@dataclass(frozen=True)
class SentenceGroup:
    """Some sentences of one document, and their translation. As a string, it is ``[0, 1]:[2]``.

    Attributes:
        source, target: the text of each side. One is empty if the other has no translation.
        source_indices, target_indices: the numbers of the sentences, counted from 0. In a document
            with one sentence a line, they count all lines, including blank ones.
        score: from 0 to 1, about the share of the words that have a translation in the group.
    """

    source: str
    target: str
    source_indices: list[int]
    target_indices: list[int]
    score: float

    def __str__(self) -> str:
        return f"{self.source_indices}:{self.target_indices}"


def format_named_by(path: str) -> str | None:
    """Return the format that a file's suffix names, before any suffix of compression."""
    suffix = suffix_of(path)
    if suffix in JSON_LINES:
        return "jsonl"
    return suffix if suffix in FORMATS else None


def require_writable(format: str, languages: Languages | None) -> None:
    """Refuse an unknown format, and a translation memory whose languages are not known."""
    if format not in FORMATS:
        raise UsageError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
    if format == "tmx" and (not languages or languages[0].lower() == languages[1].lower()):
        raise UsageError("TMX needs the codes of two languages. Give them as in --languages de fr")


def write_sentence_groups(
    groups: Iterable[SentenceGroup],
    out: str | os.PathLike[str],
    *,
    format: str | None = None,
    languages: Languages | None = None,
) -> None:
    """Write the result of `Model.align_sentences`. `read_pairs` reads all formats but "indices".

    Args:
        format: "tsv", "csv", "tmx", "jsonl" or "indices". The default is the suffix of `out`, or
            else "tsv".
        languages: the codes of the source and the target, which TMX needs.
    """
    path = os.fspath(out)
    format = format or format_named_by(path) or "tsv"
    require_writable(format, languages)
    if format == "indices":
        write_lines(map(str, groups), path)
    elif format == "jsonl":
        write_lines((json_line(asdict(group)) for group in groups), path)
    elif format == "tmx" and languages:
        from fairseq_align.formats.tmx import new_memory  # imports lxml

        write_lines(new_memory(((g.source, g.target, g.score) for g in groups), languages), path)
    else:
        rows = ((_one_line(group.source), _one_line(group.target), group.score) for group in groups)
        write_table([SCORED_HEADER, *rows], path, is_csv=format == "csv")


def _one_line(text: str) -> str:
    return re.sub("[\t\r\n]", " ", text)
