"""Finding the header of a table, and the language or the role of each column."""

import re
from collections.abc import Sequence
from itertools import combinations

from fairseq_align.files.tables import Row
from fairseq_align.text.languages import coded_language, language, named_language, tag

ID_NAMES = ("id", "key", "#", "no.", "nr", "nr.", "number", "index", "tuid", "term id", "term_id")
MOST_TITLE_ROWS = 20

_ROLE_NAMES = (
    ("source", "src", "source term", "source text", "source_text", "term", "original"),
    ("target", "tgt", "trg", "target term", "target text", "target_text", "translation"),
)
# Words that stand beside a language, as in "Source (en-US)" or "English term".
_ROLE_WORDS = "source|src|original", "target|tgt|trg|translation"
_OTHER_WORDS = "term[eo]?s?|texts?|benennung|segments?"
_LONGEST_NAME = 60


def find_header(rows: Sequence[Row], languages: Sequence[str]) -> int | None:
    """Return the index of the row that names the source and target columns, if there is one.

    Only a title may come before it: rows that are narrower than it, or that an empty row follows.

    Args:
        rows: the first rows of a table.
        languages: the languages or the column names that the caller expects, if any.
    """
    widest_title = 0
    for n, (_, cells) in enumerate(rows[: MOST_TITLE_ROWS + 1]):
        width = sum(map(bool, cells))
        if width > max(widest_title, 1) and _is_header(cells, languages):
            return n
        widest_title = max(widest_title, width) if width else 0
    return None


def _is_header(cells: list[str], languages: Sequence[str]) -> bool:
    if role_columns(cells) or (languages and set(map(tag, languages)) <= set(map(tag, cells))):
        return True
    names = [cell for cell in cells if header_language(cell, languages)]
    found = {header_language(name, languages) for name in names}
    if len(found) > 1 and found == set(map(language, languages)):
        return True
    return any(name_two_languages(*pair, languages) for pair in combinations(names, 2))


def name_two_languages(first: str, second: str, readers: Sequence[str]) -> bool:
    """Return whether two cells name two languages, and are not a word and its translation."""
    codes = header_language(first, readers), header_language(second, readers)
    names = _language_part(first), _language_part(second)
    if not all(codes) or tag(names[0]) == tag(names[1]):
        return False
    if all(map(coded_language, names)):
        # Both cells of "my,mon" are language codes, but they belong to two standards.
        return len(tag(names[0]).partition("-")[0]) == len(tag(names[1]).partition("-")[0])
    return codes[0] != codes[1] and not any(map(coded_language, names))


def role_columns(header: list[str]) -> tuple[int, int] | None:
    """Return the columns that are called the source and the target, if the header has both."""
    source, target = (role_column(header, side) for side in (0, 1))
    return (source[0], target[0]) if source and target else None


def role_column(header: list[str], side: int) -> list[int]:
    """Return the columns that are called the source (`side` 0) or the target (`side` 1)."""
    exact = [n for n, cell in enumerate(header) if cell.lower() in _ROLE_NAMES[side]]
    with_language = [
        n
        for n, cell in enumerate(header)
        if _words(_ROLE_WORDS[side]).search(cell) and header_language(cell) and not is_id(cell)
    ]
    # "Target (de)" beside "Target (fr)" leaves the choice open.
    return exact if exact or len(with_language) > 1 else with_language


def is_id(cell: str) -> bool:
    """Return whether a header cell names a column of ids. "id" is also the code of Indonesian."""
    return _language_part(cell).lower() in ID_NAMES and not cell.endswith(")")


def header_language(cell: str, readers: Sequence[str] = ()) -> str | None:
    """Return the language whose code or name a header cell has.

    Args:
        readers: the languages in which the name may be written, besides English.
    """
    if len(cell) > _LONGEST_NAME:
        return None
    name = _language_part(cell)
    return coded_language(name) or named_language(name, readers)


def columns_of(header: list[str], wanted: str, readers: Sequence[str]) -> list[int]:
    """Return the column that is called `wanted`, or else all the columns of that language."""
    for names in (header, map(_language_part, header)):
        for n, name in enumerate(names):
            if name and tag(name) == tag(wanted):
                return [n]
    code = named_language(wanted) or language(wanted)
    return [n for n, cell in enumerate(header) if header_language(cell, readers) == code]


def _language_part(cell: str) -> str:
    """Return "en-US" for "Source (en-US)", and "English" for "English term"."""
    rest = _words("|".join([*_ROLE_WORDS, _OTHER_WORDS])).sub("", cell)
    return rest.strip(" _-:()[]") or cell


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(f"(?<![a-z])(?:{alternatives})(?![a-z])", re.IGNORECASE)
