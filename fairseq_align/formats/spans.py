"""JSON lines with character spans, as spaCy's tools write them: one text and its spans a line."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fairseq_align.files.reading import TextFile, is_blank
from fairseq_align.formats.suffixes import JSON_LINES, suffix_of

Row = dict[str, Any]

_EXAMPLE = '{"text": "…", "spans": [{"start": 0, "end": 5, "label": "…"}]}'
_OTHER_NAMES_FOR_SPANS = "label", "labels", "entities", "ents", "annotations"
_OF_THE_SOURCE_ONLY = "token_start", "token_end"
# Prodigy takes two rows with the same hashes for duplicates.
_OF_THE_WORDS = "tokens", "words", "ner_tags", "pos_tags", "chunk_tags", "_input_hash", "_task_hash"
_OFFSET_KEY = re.compile(
    r"(?:^|_)(?:start|begin|end|offset|span|head|child)s?(?:$|_(?:char|idx|index|pos|token))"
    r"|[a-z](?:Start|End|Offset)$|^(?:entities|ents|sents|sentences|clusters)$"
)


def looks_like_rows(file: TextFile, head: Sequence[str]) -> bool:
    """Return whether a file is JSON lines, by its name or by the first of the lines in `head`."""
    first = _parsed(next((line for line in head if not is_blank(line)), ""))
    return suffix_of(file.path) in JSON_LINES or (isinstance(first, dict) and "text" in first)


def read_rows(file: TextFile, lines: Iterable[str]) -> Iterator[Row]:
    """Yield the row on each of the file's `lines`, after checking it. A blank line gives ``{}``."""
    for number, line in enumerate(lines, 1):
        if is_blank(line):
            yield {}
            continue
        row = _row(file, number, line)
        if fault := _fault_of_row(row):
            raise file.error(number, fault)
        yield row


def read_targets(file: TextFile, lines: Iterable[str], has_rows: bool) -> Iterator[Row]:
    """Yield a row with a "text" for each of the `lines`, which are JSON or plain text."""
    for number, line in enumerate(lines, 1):
        yield _row(file, number, line) if has_rows and not is_blank(line) else {"text": line}


def has_spans(head: Sequence[str]) -> bool:
    """Return whether any of these lines is a row with spans."""
    return any(isinstance(row, dict) and row.get("spans") for row in map(_parsed, head))


def moved_row(row: Row, text: str, spans: list[Row], unplaced: list[Row]) -> Row:
    """Return a copy of a source's `row` with the target's `text` and `spans`."""
    moved = _with_source_keys_renamed(row, ("text", "spans"), row.get("text", ""))
    return moved | {"text": text, "spans": spans, "unplaced": unplaced}


def moved_span(span: Row, texts: tuple[str, str], start: int, end: int, confidence: float) -> Row:
    """Return a copy of a `span` of the first of `texts`, at its place in the second."""
    moved = {key: value for key, value in span.items() if key not in _OF_THE_SOURCE_ONLY}
    moved = _with_source_keys_renamed(moved, ("start", "end"), texts[0])
    if "text" in moved:
        moved["text"] = texts[1][start:end]
    return moved | {"start": start, "end": end, "confidence": confidence}


def _with_source_keys_renamed(record: Row, replaced: Sequence[str], source: str) -> Row:
    """Put "source_" before each key that describes the `source` text, apart from the `replaced`."""
    renamed: Row = {}
    for key, value in record.items():
        name = key
        if key not in replaced and (key in _OF_THE_WORDS or _has_offsets(key, value, len(source))):
            while name in record or name in renamed:
                name = f"source_{name}"
        renamed[name] = value
    return renamed


def _has_offsets(key: str, value: Any, size: int) -> bool:
    """Return whether `value` holds, at any depth, positions in a text of `size` characters."""
    waiting = [(key, value)]
    while waiting:
        key, value = waiting.pop()
        match value:
            case int() if type(value) is int and 0 <= value <= size and _OFFSET_KEY.search(key):
                return True
            case [int(start), int(end), str(), *_] if 0 <= start < end <= size:
                return True
            case dict():
                waiting += value.items()
            case list():
                waiting += ((key, item) for item in value)
    return False


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _row(file: TextFile, number: int, line: str) -> Row:
    row = _parsed(line)
    if not isinstance(row, dict):
        raise file.error(number, f"expected one whole JSON object on the line, such as {_EXAMPLE}")
    if not isinstance(row.get("text"), str):
        raise file.error(number, 'the row needs a "text" that is a string')
    return row


def _fault_of_row(row: Row) -> str | None:
    spans, text = row.get("spans"), row["text"]
    if spans is None:  # annotation tools leave the key out of a row that has no spans
        for name in _OTHER_NAMES_FOR_SPANS:
            items = row.get(name)
            if isinstance(items, list) and any(isinstance(item, list | dict) for item in items):
                return f'the row has "{name}" but no "spans". Write it as {_EXAMPLE}'
        return None
    if not (isinstance(spans, list) and all(isinstance(span, dict) for span in spans)):
        return f'"spans" must be a list of objects, as in {_EXAMPLE}'
    for number, span in enumerate(spans, 1):
        start, end = span.get("start"), span.get("end")
        if not (type(start) is int and type(end) is int):
            return f'span {number} needs a "start" and an "end" that are whole numbers'
        if not 0 <= start <= end <= len(text):
            return (
                f"span {number} runs from {start} to {end}, which is not a part of a text of "
                f"{len(text)} characters"
            )
        if isinstance(span.get("text"), str) and span["text"].split() != text[start:end].split():
            return (
                f"span {number} has the text {span['text']!r:.40}, but its offsets give "
                f"{text[start:end]!r:.40}. Count Unicode characters, not bytes or UTF-16 units"
            )
    return None
