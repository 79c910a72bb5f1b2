"""A list of terms: reading it, and finding its terms in a sentence."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import regex

from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.term_table import read_term_table
from fairseq_align.text.invisible import visible
from fairseq_align.text.scripts import UNSPACED
from fairseq_align.text.units import Unit
from fairseq_align.text.words import is_huge

# A term starts and ends where a token does. A token is a run of letters, or one other character.
_TOKEN = regex.compile(rf"[\w--[{UNSPACED}]]+|\S\p{{M}}*", regex.VERSION1)
_LONGEST_ACRONYM = 4

Term = tuple[str, str]
Text = TypeVar("Text", bound=str | Unit)


class Match(NamedTuple):
    """A span of a source sentence, and the text that the translation must have for it."""

    start: int
    end: int
    target: str


class Glossary:
    """Source terms and their translations. If a term has two, the first is used.

    Args:
        unlabelled: the name of their file, if it has no header to say which column is the source.
    """

    def __init__(self, terms: Iterable[Term], unlabelled: str | None = None) -> None:
        self.terms, self._unlabelled = list(terms), unlabelled
        self._targets: dict[tuple[str, ...], dict[str, str]] = {}
        for source, target in self.terms:
            if not (source.strip() and target.strip()) or "\n" in target:
                raise UsageError(
                    f"the term {source!r} → {target!r} must have one line on each side"
                )
            source = visible(source).text
            self._targets.setdefault(_key(source), {}).setdefault(source, target)
        self._longest = max(map(len, self._targets), default=0)

    def find(self, text: str) -> list[Match]:
        """Return the terms in `text`, in order. Of two that overlap, the longer is kept.

        Case and invisible characters do not matter, but an acronym is found only in capitals.
        """
        shown = visible(text)
        tokens, keys = list(_TOKEN.finditer(shown.text)), _key(shown.text)
        found = []
        for first, token in enumerate(tokens):
            for last in range(first, min(first + self._longest, len(tokens))):
                if spellings := self._targets.get(keys[first : last + 1]):
                    start, end = token.start(), tokens[last].end()
                    written = shown.text[start:end]
                    fitting = (target for term, target in spellings.items() if _fits(term, written))
                    if target := spellings.get(written) or next(fitting, None):
                        found.append(Match(*shown.to_original((start, end)), target))
        return apart(sorted(found, key=lambda match: match.start - match.end))

    def checked(self, texts: Iterable[Text]) -> Iterator[Text]:
        """Yield `texts`. At their end, refuse a glossary whose columns seem to be swapped.

        They seem so if no header names them, and the texts have terms of the second column only.
        """
        if not self._unlabelled:
            yield from texts
            return
        swapped = Glossary((target, target) for _, target in self.terms)
        has_source_term, example = False, None
        for item in texts:
            text = item.source if isinstance(item, Unit) else str(item)
            if not (has_source_term or is_huge(text)):
                has_source_term = bool(self.find(text))
                example = example or next(iter(swapped.find(text)), None)
            yield item
        if example and not has_source_term:
            raise InputError(
                f"{self._unlabelled}: the text has no term of the first column, but it has "
                f"{example.target!r} from the second. Add a header that says which is which, "
                "as in 'target,source' or 'fr,en'"
            )


def _fits(term: str, written: str) -> bool:
    """Return whether text with the same `_key` as a term is that term."""
    if term.isupper() and 1 < sum(map(str.isalpha, term)) <= _LONGEST_ACRONYM:
        return written.isupper()  # "IT" is not "it"
    return _is_detached(term) or not _is_detached(written)


def _is_detached(text: str) -> bool:
    """Return whether a space follows the first mark. ". Net" is not the term ".NET"."""
    return not text[0].isalnum() and text[1:2].isspace()


def apart(matches: Iterable[Match], avoiding: Iterable[Match] = ()) -> list[Match]:
    """Drop each match that overlaps an earlier one or one of `avoiding`, and sort the rest."""
    taken, kept = sorted(avoiding), []
    for match in matches:
        n = bisect_left(taken, match)
        neighbours = taken[max(n - 1, 0) : n + 1]
        if all(match.end <= other.start or other.end <= match.start for other in neighbours):
            taken.insert(n, match)
            kept.append(match)
    return sorted(kept)


def occurrences(term: str, text: str) -> list[Match]:
    """Find one term in `text`, by the rules of a `Glossary`."""
    return Glossary([(term, term.replace("\n", " "))]).find(text)


def _key(text: str) -> tuple[str, ...]:
    return tuple(
        unicodedata.normalize("NFC", token.casefold()).replace("’", "'")
        for token in _TOKEN.findall(text)
    )


def read_glossary(file: TextFile, languages: tuple[str, str]) -> Glossary:
    """Read the terms for translating from the first of `languages` into the second."""
    is_tbx = ".tbx" in Path(file.path.lower()).suffixes
    if is_tbx:
        from fairseq_align.formats.tbx import read_tbx  # imports lxml

        terms = list(read_tbx(file, languages))
    else:
        terms = read_term_table(file, languages)
    if not terms:
        raise InputError(f"{file} has no terms")
    if is_tbx or file.is_stream:
        return Glossary(terms)
    first_row = next((line for line in file if line.strip() and not line.startswith("#")), "")
    has_header = not all(side in first_row for side in terms[0])
    return Glossary(terms, None if has_header else str(file))
