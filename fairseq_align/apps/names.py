"""Finding what a translation should copy from its source."""

from collections.abc import Callable

import regex

from fairseq_align.apps.glossary import Match, occurrences
from fairseq_align.apps.placeholders import PLACEHOLDER
from fairseq_align.text.scripts import UNSPACED

_PART = rf"(?: (?P<placeholder>{PLACEHOLDER} | (?<!\d) % \d+) | [\w--[{UNSPACED}]]++ )"
_IN_A_URL = rf"""[^\s<>"()\p{{Pi}}\p{{Pf}}\u3000-\u303f\uff00-\uffef{UNSPACED}]"""
_CANDIDATE = regex.compile(
    rf"""(?P<address>
        (?:\b[a-z]+://|\bwww\.) (?: {_IN_A_URL} | \({_IN_A_URL}*\) )+ (?<![.,;:!?'\]])
        | \b[\w.+-]{{1,64}} @ [\w-]+ (?:\.[\w-]+)+
    )
    | (?: (?<![\w%}}]) [-+−] (?=\p{{Sc}}?\d) )? (?: \p{{Sc}} (?=\d) )?  # as in -$5
      {_PART} (?: (?: [./:°–] | (?<=[\d}}]) [,-] (?=[\d{{]) )? {_PART} )*
      (?: (?<=\d) [%‰°\p{{Sc}}] )?
    | [\p{{So}}\p{{Sc}}] [\p{{So}}\p{{Sk}}\p{{M}}\u200d]* | (?P<unspaced>[{UNSPACED}]\p{{M}}*)""",
    regex.VERBOSE | regex.VERSION1,
)
_SIGN = r"(?:(?<![\w%])[-−]\p{Sc}?)?"
_NUMBERS = rf"{_SIGN}\d+(?:[.,:/–-]\d+)*", rf"{_SIGN}\b\d{{1,3}}(?:\s\d{{3}})+(?:[.,]\d+)?\b"
_QUANTITY = regex.compile(r"[^\p{L}{%]*\d[^\p{L}]*")
# Words that the model knows are split into longer subwords than this, if at all.
_LETTERS_IN_A_FRAGMENT = 3


def find_names(text: str, subwords: Callable[[str], int | None]) -> list[Match]:
    """Give URLs, addresses, placeholders, numbers, and the words that a model cannot spell.

    Args:
        subwords: how many a word has, or None if one of them is unknown.
    """
    names: list[Match] = []
    for found in _CANDIDATE.finditer(text):
        word, (start, end) = found[0], found.span()
        is_code = found["address"] or found["placeholder"] or _QUANTITY.fullmatch(word)
        if is_code or _is_foreign(word, subwords(word)):
            gap = text[names[-1].end : start] if names else None
            titled = names and names[-1].target[0].isupper() and word[0].isupper()
            if (titled and gap in (" ", "-", "'", "’")) or (found["unspaced"] and gap == ""):
                start = names.pop().start  # one name in several parts
            names.append(Match(start, end, text[start:end]))
    return names


def _is_foreign(word: str, subwords: int | None) -> bool:
    if subwords is None:
        return True
    may_be_a_name = word.lower() != word or any(map(str.isdigit, word))
    return may_be_a_name and subwords > 1 and len(word) < _LETTERS_IN_A_FRAGMENT * subwords


def lacking(names: list[Match], translation: str) -> list[Match]:
    """Those of `names` that `translation` has too few of. A number may be written its own way."""
    numbers = [_digits(n) for pattern in _NUMBERS for n in regex.findall(pattern, translation)]
    wanted = [name.target for name in names]

    def count(name: str) -> int:
        if _QUANTITY.fullmatch(name):
            return numbers.count(_digits(name))
        return sum(translation[m.start : m.end] == name for m in occurrences(name, translation))

    return [name for name in names if count(name.target) < wanted.count(name.target)]


def _digits(number: str) -> tuple[bool, list[str]]:
    return number[0] in "-−", regex.findall(r"\d+", number)
