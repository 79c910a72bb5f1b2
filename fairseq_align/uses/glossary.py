"""A list of terms: reading it, and finding its terms in a sentence."""

import locale
import logging
import re
import unicodedata
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import regex
from icu4py.locale import Locale

from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.tables import read_table

logger = logging.getLogger(__name__)

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# A term starts and ends where these do: a run of letters, or one character of any other kind.
_UNIT = regex.compile(rf"[\w--[{UNSPACED}]]+|\S\p{{M}}*", regex.VERSION1)
_CODE = re.compile(r"([a-z]{2,3})(?:[-_][a-z\d]{2,4}){0,2}")
_LANGUAGES = {name[:2] for name in locale.locale_alias if name[2:3] in ("", "_")}

Term = tuple[str, str]


class Match(NamedTuple):
    """Characters of a source sentence, and what the translation must have for them."""

    start: int
    end: int
    target: str


class Glossary:
    """Terms are found whatever their case. Of two entries for one source, the first counts."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self.terms = list(terms)
        self._targets: dict[tuple[str, ...], dict[str, str]] = {}
        for source, target in self.terms:
            if not (source.strip() and target.strip()) or "\n" in target:
                raise UsageError(
                    f"the term {source!r} → {target!r} must have one line on each side"
                )
            self._targets.setdefault(_key(source), {}).setdefault(source, target)
        self._longest = max(map(len, self._targets), default=0)

    def find(self, text: str) -> list[Match]:
        """Give the matches in order. Where two overlap, the longer one stands."""
        units, keys = list(_UNIT.finditer(text)), _key(text)
        found = []
        for first, unit in enumerate(units):
            for last in range(first, min(first + self._longest, len(units))):
                if spellings := self._targets.get(keys[first : last + 1]):
                    start, end = unit.start(), units[last].end()
                    if _is_detached(text[start:end]) and not any(map(_is_detached, spellings)):
                        continue
                    target = spellings.get(text[start:end]) or next(iter(spellings.values()))
                    found.append(Match(start, end, target))
        return apart(sorted(found, key=lambda match: match.start - match.end))


def _is_detached(text: str) -> bool:
    """Spaces count for nothing inside a term, but ". Net" is not ".NET"."""
    return not text[0].isalnum() and text[1:2].isspace()


def apart(matches: Iterable[Match]) -> list[Match]:
    """Drop each match that overlaps an earlier one, and sort the rest."""
    kept: list[Match] = []
    for match in matches:
        if all(match.end <= other.start or other.end <= match.start for other in kept):
            kept.append(match)
    return sorted(kept)


def occurrences(term: str, text: str) -> list[Match]:
    """Find one term, by the rules of a `Glossary`."""
    return Glossary([(term, term)]).find(text)


def _key(text: str) -> tuple[str, ...]:
    return tuple(
        unicodedata.normalize("NFC", unit.casefold()).replace("’", "'")
        for unit in _UNIT.findall(text)
    )


def read_glossary(file: TextFile, languages: tuple[str, str]) -> Glossary:
    """Read terms for translating from the first of `languages` into the second."""
    rows = read_table(file)
    header = [cell.lower() for cell in rows[0][1]] if rows else []
    columns = _named_columns(header, languages, file)
    is_lexicon = columns and "count" in header  # which lists each source's best target first
    terms: dict[str, tuple[str, str, int]] = {}
    for line, cells in rows[columns is not None :]:
        source, target = (
            " ".join(re.split(r"[ \t\r\n]+", cells[n])) if n < len(cells) else ""
            for n in columns or (0, 1)
        )
        if not (source and target):
            raise file.error(
                line, "expected a term and its translation, with a tab or a comma between them"
            )
        _, first, first_line = terms.setdefault(
            source.casefold() if is_lexicon else source, (source, target, line)
        )
        if first != target and not is_lexicon:
            logger.warning(
                f"{file}, line {line}: {source!r} is {first!r}, as line {first_line} says"
            )
    if not terms:
        raise InputError(f"{file} has no terms")
    return Glossary((source, target) for source, target, _ in terms.values())


def _named_columns(
    header: list[str], languages: tuple[str, str], file: TextFile
) -> tuple[int, int] | None:
    """The columns of the source and the target, if `header` is one."""
    if "source" in header and "target" in header:
        return header.index("source"), header.index("target")
    source, target = (_column(header, language) for language in languages)
    if source is not None and target is not None and source != target:
        return source, target
    first, second, *_ = [*header, "", ""]
    # "my,mon" is a term, though both are codes: they are of two standards.
    alike = len(re.split("[-_]", first)[0]) == len(re.split("[-_]", second)[0])
    if not (alike and first != second and _language(first) and _language(second)):
        return None
    if all(map(_language, languages)):
        logger.warning(f"{file} has {first} and {second} terms, for {' and '.join(languages)} text")
    return 0, 1


def _column(header: list[str], language: str) -> int | None:
    """That of the language's very name, or else the first of its varieties."""
    exact = (n for n, c in enumerate(header) if c.replace("-", "_") == language.lower())
    akin = (n for n, c in enumerate(header) if _language(c) and _language(c) == _language(language))
    return next(chain(exact, akin), None)


def _language(name: str) -> str | None:
    """The language that `name` is a code for, such as "en" for en-GB and for eng."""
    code = _CODE.fullmatch(name.lower())
    language = Locale(code[1]).language if code else None
    return language if language in _LANGUAGES else None
