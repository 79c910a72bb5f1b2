"""CSV and TSV, as spreadsheets save them and so that they open safely."""

import csv
import io
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import line_writer

Row = tuple[int, list[str]]  # its first line, and its cells

# A spreadsheet would run a cell that starts so, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_QUOTED_CELL = re.compile(r'(?<![^,;\t\n]) *"(?:[^"]|"")*"(?![^,;\t\n])')
_LINES_TO_GUESS_FROM = 50


def read_table(file: TextFile) -> list[Row]:
    """Give the rows that are not empty. Tabs, semicolons or commas separate the cells."""
    lines = list(file)
    first = next((line for line in lines if line.strip()), "")
    if stated := re.fullmatch("sep=(.)", first):
        lines[lines.index(first)] = ""
        return _rows(file, lines, stated[1])
    bare = _QUOTED_CELL.sub("x", "\n".join(lines[:_LINES_TO_GUESS_FROM]))
    first = next((line for line in bare.split("\n") if line.strip()), "")
    if ";" in first and "\t" not in first:
        with suppress(InputError):  # the semicolon may be part of a term
            rows = _rows(file, lines, ";")
            if "," not in first or all(len(cells) > 1 for _, cells in rows):
                return rows
    return _rows(file, lines, "\t" if "\t" in first else "," if "," in first else ";")


def _rows(file: TextFile, lines: list[str], delimiter: str) -> list[Row]:
    reader = csv.reader(
        (f"{line}\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=True
    )
    rows, line = [], 1
    try:
        for cells in reader:
            if any("\n" in cell and delimiter in cell.partition("\n")[2] for cell in cells[:2]):
                raise csv.Error("a quotation mark runs on over the next rows")
            if any(map(str.strip, cells)):
                rows.append((line, [_as_typed(cell.strip()) for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise file.error(
            line,
            f'{error}. Put a cell that has a quotation mark in quotes, and double it: "a ""b"""',
        ) from None
    for line, cells in rows if delimiter == "," else ():
        if any(cells[len(rows[0][1]) :]):
            raise file.error(
                line,
                f"this row has {len(cells)} cells, but the first has {len(rows[0][1])}. "
                "Put a cell that holds a comma in quotes",
            )
    return rows


def _as_typed(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_table(rows: Iterable[Iterable[object]], destination: str) -> None:
    """Write TSV, or to a .csv file CSV with the BOM that Excel needs to read it as UTF-8."""
    is_csv = ".csv" in Path(destination.lower()).suffixes
    with line_writer(destination) as write:
        for number, row in enumerate(rows):
            line = io.StringIO()
            line.write("\ufeff" * (is_csv and number == 0))
            cells = (f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row)
            csv.writer(line, delimiter="," if is_csv else "\t").writerow(cells)
            write(line.getvalue().removesuffix("\r\n"))
