"""Finding the numbers, symbols and names that a translation should copy from its source."""

from collections import Counter
from collections.abc import Callable

import regex

from fairseq_align.apps.glossary import Match, occurrences
from fairseq_align.apps.numbers import numbers_differ
from fairseq_align.text.scripts import UNSPACED

SubwordCounter = Callable[[str], int | None]  # None means that the model lacks one of the subwords

_PART = rf"(?: (?<!\d) % \d+ | [\w--[{UNSPACED}]]++ )"
_CANDIDATE = regex.compile(
    rf"""(?: (?<![\w%]) [-+−] (?=\p{{Sc}}?\d) )? (?: \p{{Sc}} (?=\d) )?  # as in -$5
      {_PART} (?: (?: [./:°–] | (?<=\d) [,-] (?=\d) ) {_PART} )* (?: (?<=\d) [%‰°\p{{Sc}}] )?
    | (?P<symbol> [\p{{So}}\p{{Sc}}] \p{{M}}* ) | (?P<unspaced> [{UNSPACED}] \p{{M}}* )
    | (?P<mark> [\p{{P}}\p{{S}}\p{{No}}] )""",
    regex.VERBOSE | regex.VERSION1,
)
_SIGN = r"(?:(?<![\w%])[-−]\p{Sc}?)?"
_NUMBER = regex.compile(rf"{_SIGN}\d+(?:[.,:/–-]\d+)*")
_SPACED_NUMBER = regex.compile(rf"{_SIGN}\b\d{{1,3}}(?:\s\d{{3}})+(?:[.,]\d+)?\b")
_DIGITS = regex.compile(r"\d+")
# A language may write these in words, or with other letters.
_ORDINAL = regex.compile(r"\d{1,2}(?:st|nd|rd|th|e|er|re|ème|º|ª)", regex.IGNORECASE)
# A word that the model knows is split into longer subwords than this, if it is split at all.
_LETTERS_IN_A_FRAGMENT = 3


def find_names(
    text: str, count_subwords: SubwordCounter, words: bool = True, unknown: bool = False
) -> list[Match]:
    """Return the numbers of `text`, and the symbols and words that a model cannot spell.

    Args:
        words: if False, leave out the words that have no digit.
        unknown: add every word and mark that has a character which the model lacks.
    """
    names: list[Match] = []
    for found in _CANDIDATE.finditer(text):
        word, (start, end) = found[0], found.span()
        is_number = _DIGITS.search(word) and not _ORDINAL.fullmatch(word)
        may_be_name = found["symbol"] or (words and not found["mark"])
        is_name = may_be_name and _is_foreign(word, count_subwords(word))
        if is_number or is_name or (unknown and count_subwords(word) is None):
            gap = text[names[-1].end : start] if names else None
            has_capitals = names and names[-1].target[0].isupper() and word[0].isupper()
            if (has_capitals and gap in (" ", "-", "'", "’")) or (found["unspaced"] and gap == ""):
                start = names.pop().start  # one name in several parts
            names.append(Match(start, end, text[start:end]))
    return names


def _is_foreign(word: str, subwords: int | None) -> bool:
    if subwords is None:
        return True
    return word.lower() != word and subwords > 1 and len(word) < _LETTERS_IN_A_FRAGMENT * subwords


def lacking(names: list[Match], source: str, translation: str) -> list[Match]:
    """Return the `names` of `source` that its `translation` has too few times.

    A translation may write a number in its own way, as 250 000 for 250,000 or 17 h for 5 pm.
    """
    if not names:
        return []
    written = [*_NUMBER.findall(translation), *_SPACED_NUMBER.findall(translation)]
    numbers = Counter(map(_digits, written))
    has_enough = len(_NUMBER.findall(translation)) >= len(_NUMBER.findall(source))
    are_numbers_right = has_enough and not numbers_differ(source, translation)
    wanted = Counter(name.target for name in names)

    def is_lacking(name: str) -> bool:
        if _DIGITS.search(name) and not name[0].isalpha():  # also "5km", which may become "5 km"
            return not are_numbers_right and numbers[_digits(name)] < wanted[name]
        found = occurrences(name, translation)
        return sum(translation[start:end] == name for start, end, _ in found) < wanted[name]

    return [name for name in names if is_lacking(name.target)]


def _digits(number: str) -> tuple[bool, tuple[str, ...]]:
    """Return whether a number is negative, and its groups of digits."""
    return number[0] in "-−", tuple(_DIGITS.findall(number))
