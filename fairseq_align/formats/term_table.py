"""Glossaries as CSV or TSV."""

import logging
import re
from itertools import takewhile

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.tables import Row, read_table
from fairseq_align.formats.columns import (
    ID_NAMES,
    columns_of,
    find_header,
    name_two_languages,
    role_column,
    role_columns,
)
from fairseq_align.text.languages import coded_language

logger = logging.getLogger(__name__)

_ID = re.compile(
    r"#?\d+|[\w.]*[-_]\d+|\w*\d{4,}"  # but not CO2 or A320
)


def read_term_table(file: TextFile, languages: tuple[str, str]) -> list[tuple[str, str]]:
    """Return each term in the first of `languages` with its translation into the second."""
    rows = read_table(file, lambda rows: find_header(rows, languages))
    titles = len(list(takewhile(lambda row: sum(map(bool, row[1])) < 2, rows)))
    header = rows[titles][1] if rows[titles:] else []
    named = _named_columns(header, languages, file) or _columns_after_ids(rows[titles:])
    rows = rows[titles + 1 :] if named else rows
    columns = named or _unnamed_columns(rows, file)
    # The output of `lexicon` lists several targets for a term, with the best one first.
    is_lexicon = named and "count" in map(str.lower, header)
    terms: dict[str, tuple[str, str, int]] = {}
    incomplete = []
    for line, cells in rows:
        if len(cells) < 2:
            raise file.error(
                line, "expected a term and its translation, with a tab or a comma between them"
            )
        source, target = (
            " ".join(re.split(r"[ \t\r\n]+", cells[n])) if n < len(cells) else "" for n in columns
        )
        if not (source and target):
            incomplete.append(line)
            continue
        _, first, first_line = terms.setdefault(
            source.casefold() if is_lexicon else source, (source, target, line)
        )
        if first != target and not is_lexicon:
            logger.warning(
                f"{file}, line {line}: this row is skipped, "
                f"since line {first_line} already translates {source!r} as {first!r}"
            )
    if incomplete:
        message = f"{file}, line {incomplete[0]}: this row lacks a side, and is skipped"
        if len(incomplete) > 1:
            message += f", as are {len(incomplete) - 1} more"
        logger.warning(message)
    return [(source, target) for source, target, _ in terms.values()]


def _named_columns(
    header: list[str], languages: tuple[str, str], file: TextFile
) -> tuple[int, int] | None:
    """Return the columns of the source and the target, or None if `header` is not a header."""
    source, target = (columns_of(header, language, languages) for language in languages)
    roles = role_columns(header)
    if len(header) > 2 and (source or target) and not roles:  # as in "Term,Definition,French"
        source, target = source or role_column(header, 0), target or role_column(header, 1)
    if source and target and source[0] != target[0]:
        return source[0], target[0]
    first = int(len(header) > 2 and header[0].lower() in ("", *ID_NAMES))
    columns = roles or (first, first + 1)
    names = [header[n] if n < len(header) else "" for n in columns]
    if not name_two_languages(names[0], names[1], languages):
        return roles
    if all(map(coded_language, languages)):
        raise InputError(
            f"{file} has {' and '.join(names)} terms, not {' and '.join(languages)} ones. "
            "Use another glossary, or correct its header"
        )
    # The model does not know its languages, so the columns keep their order.
    return (columns[1], columns[0]) if languages == ("tgt", "src") else columns


def _columns_after_ids(rows: list[Row]) -> tuple[int, int] | None:
    """Return the two columns after the ids, if the first row is a header above a column of ids."""
    if not (rows[1:] and rows[0][1][2:]) or _ID.fullmatch(rows[0][1][0]):
        return None
    is_named = re.search(r"\bid\b", rows[0][1][0], re.IGNORECASE)
    return (1, 2) if is_named or all(_ID.fullmatch(cells[0]) for _, cells in rows[1:]) else None


def _unnamed_columns(rows: list[Row], file: TextFile) -> tuple[int, int]:
    """Return the first two columns, or the next two if the first column only numbers the rows."""
    if rows and all(row[2:] and _ID.fullmatch(row[0]) and row[0] != row[1] for _, row in rows):
        logger.info(f"{file}: the first column is read as ids, and the next two as terms")
        return 1, 2
    return 0, 1
