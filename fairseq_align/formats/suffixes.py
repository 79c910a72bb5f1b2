"""The suffixes that tell other programs a file's format."""

import re
from collections.abc import Sequence
from pathlib import Path

from fairseq_align.errors import UsageError

JSON_LINES = "jsonl", "ndjson", "json"
XLIFF = "xlf", "xliff", "sdlxliff", "mqxliff", "mxliff"
PO = "po", "pot"
_FORMATS = (
    *(*JSON_LINES, *XLIFF, *PO, "tmx", "tbx", "conll", "conllu"),
    *("csv", "tsv", "xlsx", "xml", "html", "docx", "parquet", "spacy"),
)
_COMPRESSION = r"\.(gz|xz|bz2|zst)"


def suffix_of(path: str) -> str:
    """Return a file's suffix in lowercase, without its dot and any suffix of compression."""
    found = re.search(rf"\.(\w+?)({_COMPRESSION})?$", path.lower())
    return found[1] if found else ""


def language_suffix(path: str) -> str:
    """Return the "pt-BR" of ``train.pt-BR`` or ``train.pt-BR.gz``, exactly as it is written."""
    return Path(re.sub(f"{_COMPRESSION}$", "", path)).suffix[1:]


def refuse_format_suffix(path: str, remedy: str) -> None:
    """Refuse an output whose suffix names any format, once the caller has ruled out its own."""
    if suffix_of(path) in _FORMATS:
        raise UsageError(f"{path} is named as a format that this command does not write. {remedy}")


def require_suffix(path: str, content: str, suffixes: Sequence[str]) -> None:
    """Refuse an output that is named as another format than its `content`, which has `suffixes`."""
    if suffix_of(path) not in suffixes:
        refuse_format_suffix(path, f"The result is {content}, so end the name in .{suffixes[0]}")
