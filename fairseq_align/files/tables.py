"""Reading CSV and TSV as spreadsheets save them, and writing them so that they open safely."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, dropwhile, islice
from pathlib import Path

from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import line_writer

Row = tuple[int, list[str]]  # the number of the row's first line, and its cells

# A spreadsheet runs a cell that starts with = + - or @, unless an apostrophe comes first.
_FORMULA_INSIDE = re.compile(r"(?<=[;\n])(?='*[=+@-])")
_GUARDED_INSIDE = re.compile(r"(?<=[;\n])'(?='*[=+@-])")
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_MAY_BEGIN_FORMULA = re.compile(r"\n['\s=+@-]")  # a quick test of cells that each begin a line
_QUOTED_CELL = re.compile(r'(?<![^,;\t\n]) *"(?:[^"]|"")*"(?![^,;\t\n])')
_COMMENT = re.compile(r'\s*"?(#+ |#+[^,;\t]*[,;\t]*$|// )')  # "#tag,#mot" is a term
_QUOTING = 'Put a cell that has a quotation mark in quotes, and double it: "a ""b"""'
_LINES_TO_GUESS_FROM, _LINES_TO_GUESS_QUOTES_FROM = 50, 2000
_ROWS_AT_ONCE = 200


def read_table(
    file: TextFile, find_header: Callable[[list[Row]], int | None] = lambda rows: None
) -> list[Row]:
    """Return the rows of a list of terms, without the empty rows and the comments.

    Args:
        find_header: returns the index of the header, if it knows it. Earlier rows are left out.
    """
    lines, delimiter = _delimited("" if _COMMENT.match(line) else line for line in file)
    rows = list(_rows(file, lines, delimiter))
    rows = [row for row in rows[find_header(rows) or 0 :] if any(row[1])]
    for line, cells in rows:
        if any("\n" in cell and delimiter in cell.partition("\n")[2] for cell in cells[:2]):
            raise file.error(line, f"a quotation mark runs on over the next rows. {_QUOTING}")
    if delimiter == ",":
        # A title above the table may be narrower than the table.
        body = list(dropwhile(lambda row: sum(map(bool, row[1])) < 2, rows))
        for row in body:
            require_width(file, row, len(body[0][1]))
    return rows


def require_width(file: TextFile, row: Row, width: int) -> None:
    """Refuse a row with text beyond the table's last column, since its cells have shifted."""
    line, cells = row
    if any(cells[width:]):
        raise file.error(
            line,
            f"this row has {len(cells)} cells, but the table has {width} columns. "
            "Put a cell that holds the separator in quotes",
        )


def sentence_rows(file: TextFile) -> Iterator[Row]:
    """Yield the rows of a table of sentences as a stream, including the empty rows."""
    lines, delimiter = _delimited(file)
    head = list(islice(lines, _LINES_TO_GUESS_QUOTES_FROM))
    lines = chain(head, lines)
    if delimiter != "\t" or _is_quoted(head):
        return _rows(file, lines, delimiter)
    # This TSV was not saved by a spreadsheet, so its quotation marks are part of the text.
    return (
        (number, [_as_typed(_unquoted(cell.strip(" "))) for cell in line.split("\t")])
        for number, line in enumerate(lines, 1)
    )


def _is_quoted(head: list[str]) -> bool:
    """Return whether the first lines of a TSV have quotation marks, all by the rules of CSV."""
    text = "\n".join(head)
    return '"' in text and '"' not in _QUOTED_CELL.sub("", text)


def _unquoted(cell: str) -> str:
    is_quoted = '""' in cell and _QUOTED_CELL.fullmatch(cell)
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _delimited(lines: Iterable[str]) -> tuple[Iterator[str], str]:
    """Return the lines, and the character that separates their cells: tab, semicolon or comma."""
    lines = iter(lines)
    head = list(islice(lines, _LINES_TO_GUESS_FROM))
    first = next((line for line in head if line.strip()), "")
    if stated := re.fullmatch("sep=(.)", first):  # Excel's way to name the separator
        head[head.index(first)] = ""
        return chain(head, lines), stated[1]
    bare = [line for line in _QUOTED_CELL.sub("x", "\n".join(head)).split("\n") if line.strip()]
    if bare and "\t" in bare[0]:
        return chain(head, lines), "\t"
    # The first line may be a title, so take the separator that the most lines have.
    return chain(head, lines), max("\t;,", key=lambda mark: sum(mark in line for line in bare))


def _rows(file: TextFile, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    reader = csv.reader(
        (f"{line}\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=True
    )
    line = 1
    try:
        for cells in reader:
            yield line, [_as_typed(cell.strip()) for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise file.error(line, f"{error}. {_QUOTING}") from None


def _as_typed(cell: str) -> str:
    """Remove the apostrophes that `_guarded` adds."""
    cell = _GUARDED_INSIDE.sub("", cell)
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _guarded(cell: str, is_csv: bool) -> str:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    if is_csv:  # where Excel splits CSV at semicolons, a formula can begin inside our cell
        cell = _FORMULA_INSIDE.sub("'", cell)
    return f"'{cell}" if _FORMULA.match(cell) else cell


def write_table(rows: Iterable[Sequence[object]], destination: str, is_csv: bool = False) -> None:
    """Write TSV, or CSV if `is_csv` is set or the file is named ``.csv``.

    All rows must be equally wide. A CSV file starts with a BOM, which Excel needs for UTF-8.
    """
    is_csv = is_csv or ".csv" in Path(destination.lower()).suffixes
    start = "\ufeff" if is_csv and destination != "-" else ""
    delimiter, rows = "," if is_csv else "\t", iter(rows)
    with line_writer(destination) as write:
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            columns = [_cells(column, delimiter) for column in zip(*batch, strict=True)]
            write(start + "\n".join(map(delimiter.join, zip(*columns, strict=True))))
            start = ""


def _cells(column: Sequence[object], delimiter: str) -> list[str]:
    """Return the text of each cell. Few columns need quotes or apostrophes, which are slow."""
    texts = [f"{cell}" for cell in column]
    lines = "\n".join(["", *texts])
    marks = '"\r,;' if delimiter == "," else '"\r\t'
    has_marks = any(mark in lines for mark in marks) or lines.count("\n") > len(texts)
    if not (has_marks or _MAY_BEGIN_FORMULA.search(lines)):
        return texts
    return [_escaped(cell, delimiter) if isinstance(cell, str) else str(cell) for cell in column]


@lru_cache(1 << 16)  # a dictionary has the same example in many rows
def _escaped(cell: str, delimiter: str) -> str:
    cell = _guarded(cell, is_csv=delimiter == ",")
    needs_quotes = delimiter in cell or '"' in cell or "\n" in cell or "\r" in cell
    return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell
