"""A list of terms: reading it, and finding its terms in a sentence."""

import logging
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import regex

from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.term_table import read_term_table
from fairseq_align.text.scripts import UNSPACED
from fairseq_align.text.units import Unit
from fairseq_align.text.words import is_huge

logger = logging.getLogger(__name__)

# A term starts and ends where these do: a run of letters, or one character of any other kind.
_UNIT = regex.compile(rf"[\w--[{UNSPACED}]]+|\S\p{{M}}*", regex.VERSION1)
_LONGEST_ACRONYM = 4

Term = tuple[str, str]
Text = TypeVar("Text", bound=str | Unit)


class Match(NamedTuple):
    """Characters of a source sentence, and what the translation must have for them."""

    start: int
    end: int
    target: str


class Glossary:
    """Terms but acronyms are found in any case. Of two entries for one, the first counts."""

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
                    written = text[start:end]
                    fitting = (target for term, target in spellings.items() if _fits(term, written))
                    if target := spellings.get(written) or next(fitting, None):
                        found.append(Match(start, end, target))
        return apart(sorted(found, key=lambda match: match.start - match.end))

    def watch(self, texts: Iterable[Text], name: object) -> Iterator[Text]:
        """Pass `texts` on, and warn at their end if none had a term of the file `name`."""
        is_used = False
        for item in texts:
            text = item.source if isinstance(item, Unit) else str(item)
            is_used = is_used or (not is_huge(text) and bool(self.find(text)))
            yield item
        if not is_used:
            logger.warning(
                f"no term of {name} is in the text. Its first is {self.terms[0][0]!r}: if that is "
                "a translation or an id, give the file a header with the two languages"
            )


def _fits(term: str, written: str) -> bool:
    if term.isupper() and 1 < sum(map(str.isalpha, term)) <= _LONGEST_ACRONYM:
        return written.isupper()  # "IT" is not "it"
    return _is_detached(term) or not _is_detached(written)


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
    return Glossary([(term, term.replace("\n", " "))]).find(text)


def _key(text: str) -> tuple[str, ...]:
    return tuple(
        unicodedata.normalize("NFC", unit.casefold()).replace("’", "'")
        for unit in _UNIT.findall(text)
    )


def read_glossary(file: TextFile, languages: tuple[str, str]) -> Glossary:
    """Read terms for translating from the first of `languages` into the second."""
    if ".tbx" in Path(file.path.lower()).suffixes:
        from fairseq_align.formats.tbx import read_tbx  # imports lxml

        terms = list(read_tbx(file, languages))
    else:
        terms = read_term_table(file, languages)
    if not terms:
        raise InputError(f"{file} has no terms")
    return Glossary(terms)
