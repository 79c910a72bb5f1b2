"""Telling whether two texts have the same numbers, however each language writes them."""

from decimal import Decimal
from typing import NamedTuple

import regex

_NUMBER = regex.compile(
    r"""(?P<minus> (?<=^|[\s(\p{Hiragana}]) [-−–] )?
    (?P<digits> \d{1,3} (?:\s\d{3})+ (?!\d) (?:[.,]\d{1,20})?
      | \d{1,20} (?:[.,'’]\d{1,20}){0,6} | (?<=^|[\s(]) \.\d{1,20} )
    (?::00(?![\d:]))? (?P<scale>[万萬만億亿억])?""",
    regex.VERBOSE,
)
_DIGIT = regex.compile(r"\d")
_SEPARATOR = regex.compile(r"(\D)")
_LARGEST_IN_WORDS = 100
_SCALES = dict.fromkeys("万萬만", 10**4) | dict.fromkeys("億亿억", 10**8)
_WORD_SCALES, _CENTURIES = (10**6, 10**9, 10**12), (1900, 2000)
_WORD = regex.compile(r"\s?\p{L}{2}")
_HOUR = regex.compile(
    r"\d(?::00|\s?(?:p\.?\s?m|h|uhr|o.clock)\b|\s?[時时点點시])", regex.IGNORECASE
)


class _Number(NamedTuple):
    """A number in a text.

    Attributes:
        values: what it may mean. "1,500" is 1500 in English, and 1.5 in German.
        groups: its runs of digits.
        in_full: what it may be short for, as "90" is for 1990.
    """

    values: frozenset[Decimal]
    groups: list[int]
    in_full: frozenset[Decimal]


def numbers_differ(source: str, target: str) -> bool:
    """Return whether the numbers differ, in any order. A small one may be a word on one side."""
    if not _DIGIT.search(source + target):  # a quick test, which most pairs end with
        return False
    if written_numbers(source) == written_numbers(target):
        return False
    lone, theirs = _numbers(source), _numbers(target)
    for are_same in _are_equal, _are_short_and_full:
        for number in list(lone):
            if partner := next((other for other in theirs if are_same(number, other)), None):
                lone.remove(number)
                theirs.remove(partner)
    if not (lone and theirs):
        return any(min(map(abs, n.values)) > _LARGEST_IN_WORDS for n in lone + theirs)
    groups = [sorted(group for n in side for group in n.groups) for side in (lone, theirs)]
    is_regrouped = groups[0] == groups[1] and len(lone) != len(theirs)  # 14:30 and 14.30
    is_afternoon = len(groups[0]) == len(groups[1]) == 1 and _is_same_hour(*groups[0], *groups[1])
    return not (is_regrouped or (is_afternoon and _HOUR.search(f"{source} {target}")))


def written_numbers(text: str) -> list[str]:
    """Return the numbers of a text, as it writes them."""
    return [match[0] for match in _NUMBER.finditer(text)]


def _are_equal(first: _Number, second: _Number) -> bool:
    return bool(first.values & second.values)


def _are_short_and_full(first: _Number, second: _Number) -> bool:
    return bool(first.in_full & second.values or second.in_full & first.values)


def _is_same_hour(first: int, second: int) -> bool:
    return abs(first - second) == 12 < max(first, second) <= 24


def _numbers(text: str) -> list[_Number]:
    found = []
    for match in _NUMBER.finditer(text):
        digits = match["digits"]
        parts = _SEPARATOR.split(f"0{digits}" if digits.startswith(".") else digits)
        groups, marks = parts[::2], parts[1::2]
        sign = "-" if match["minus"] else ""
        values = set()
        if not marks or (len(groups[-1]) == 3 and _are_thousands(groups, marks)):
            values.add(Decimal(sign + "".join(groups)))
        if marks and marks[-1] in ".," and marks[-1] not in marks[:-1] and groups[-1] != "000":
            values.add(Decimal(f"{sign}{''.join(groups[:-1])}.{groups[-1]}"))
        values |= {value * _SCALES.get(match["scale"], 1) for value in values}
        if values:
            found.append(_number(values, groups, bool(_WORD.match(text, match.end()))))
        else:  # a date, or a version
            found += [_number({Decimal(group)}, [group], False) for group in groups]
    return found


def _number(values: set[Decimal], groups: list[str], has_word: bool) -> _Number:
    """A word after the number may mean "million", and two digits may be the end of a year."""
    in_full = {value * scale for value in values for scale in _WORD_SCALES if has_word}
    if len(groups) == 1 and len(groups[0]) == 2:
        in_full |= {value + century for value in values for century in _CENTURIES}
    return _Number(frozenset(values), list(map(int, groups)), frozenset(in_full))


def _are_thousands(groups: list[str], marks: list[str]) -> bool:
    """Return whether the marks separate thousands. In India, most groups have two digits."""
    is_grouped = len(set(marks)) == 1 and all(len(group) in (2, 3) for group in groups[1:])
    return is_grouped and int(groups[0]) > 0
