"""CSV and TSV with a header that names the language of each column."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.tables import Row, require_width, sentence_rows
from fairseq_align.formats.columns import (
    ID_NAMES,
    MOST_TITLE_ROWS,
    columns_of,
    find_header,
    header_language,
    is_id,
    role_columns,
)
from fairseq_align.formats.interface import Adapter, Languages, syntax_of
from fairseq_align.text.languages import coded_language
from fairseq_align.text.units import Unit


@dataclass(frozen=True)
class Table(Adapter):
    """Each row below the header is a unit. A column called ``id`` or ``key`` has the ids.

    Args:
        expected: the languages or column names that the caller expects. They help to find the
            header.
    """

    expected: tuple[str, ...] = ()

    def has_header(self) -> bool:
        """Return whether one of the first rows names the source and target columns."""
        try:
            head = list(islice(sentence_rows(self.file), MOST_TITLE_ROWS + 1))
        except InputError:  # it is no table, but its lines may still be plain pairs
            return False
        return find_header(head, self.expected) is not None

    def languages(self) -> list[str]:
        """Return the names of all the columns, since ``--languages`` may name any two."""
        return self._header_and_rows()[0]

    def has(self, own: list[str], wanted: Languages, to_translate: bool) -> bool:
        """Return whether there is a column for each side."""
        return all(self._columns(own, wanted, side) for side in (0, 1))

    def only_pair(self, own: list[str]) -> Languages | None:
        """Return the columns called the source and the target, or else the only two languages."""
        if roles := role_columns(own):
            return own[roles[0]], own[roles[1]]
        known = [name for name in own if header_language(name, self.expected)]
        if len(known) > 2 or self.expected:  # "id" is Indonesian only if nothing says otherwise
            known = [name for name in known if not is_id(name)]
        return super().only_pair(known)

    def units(self, languages: Languages) -> Iterator[Unit]:
        """Yield a unit for each row. An empty row keeps its place, unless it is at the end."""
        header, rows = self._header_and_rows()
        sides = [self._column(header, languages, side) for side in (0, 1)]
        ids = [n for n, name in enumerate(header) if name.lower() in ID_NAMES and n not in sides]
        empty_lines: list[int] = []
        for line, cells in rows:
            if not any(cells):
                empty_lines.append(line)
                continue
            yield from (Unit("", "", self.places(empty, None)) for empty in empty_lines)
            empty_lines.clear()
            require_width(self.file, (line, cells), len(header))
            cells += [""] * (len(header) - len(cells))
            source, target = (cells[n] for n in sides)
            key = cells[ids[0]] if ids else None
            places, syntax = self.places(line, key), syntax_of(source, target)
            yield Unit(source, target, places, syntax, key, is_open=not target)

    def _header_and_rows(self) -> tuple[list[str], Iterator[Row]]:
        rows = sentence_rows(self.file)
        head = list(islice(rows, MOST_TITLE_ROWS + 1))
        index = find_header(head, self.expected)
        if index is None:
            wide_rows = (n for n, (_, cells) in enumerate(head) if sum(map(bool, cells)) > 1)
            index = next(wide_rows, None)
        if index is not None:
            return head[index][1], chain(head[index + 1 :], rows)
        for line, cells in head:
            if any(cells):
                raise self.file.error(line, "expected a header that names two columns or more")
        return [], rows

    def _columns(self, header: list[str], languages: Languages, side: int) -> list[int]:
        """Return the columns that could hold one side."""
        if columns := columns_of(header, languages[side], languages):
            return columns
        # A column that is only called "source" or "target" can hold any language.
        roles = role_columns(header)
        if roles and coded_language(languages[side]) and not header_language(header[roles[side]]):
            return [roles[side]]
        return []

    def _column(self, header: list[str], languages: Languages, side: int) -> int:
        columns = self._columns(header, languages, side)
        if len(columns) > 1:
            names = " or ".join(header[n] for n in columns)
            raise UsageError(
                f"{self.file}: {languages[side]} may be {names}. Choose one with --languages"
            )
        return columns[0]
