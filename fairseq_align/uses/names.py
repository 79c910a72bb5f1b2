"""Finding what a translation should copy from its source."""

from collections.abc import Callable

import regex

from fairseq_align.uses.glossary import UNSPACED, Match, occurrences

_LETTER = rf"[\w--[{UNSPACED}]]"
_NUMBER = r"\d+(?:[.,:/-]\d+)*"
_SPACED_NUMBER = r"\b\d{1,3}(?:\s\d{3})+(?:[.,]\d+)?\b"
_CANDIDATE = regex.compile(
    rf"""(?P<always>
        (?:\b[a-z]+://|\bwww\.) [!-~--<>"]* [!-~--<>".,;:!?'()\[\]]
        | \b[\w.+-]{{1,64}} @ [\w-]+ (?:\.[\w-]+)+
        | \{{\{{ [^{{}}]{{1,60}} \}}\}} | [$%]?\{{ [^{{}}\s]{{0,60}} \}}
        | (?<!\d) % (?:\d+\$|\(\w+\))? [-+0\#]? \d* (?:\.\d+)? l{{0,2}} [sdifuxXeg@] (?!\p{{L}})
        | (?<!\d) %\d+
    )
    | (?P<number>{_NUMBER}) (?!{_LETTER})
    | {_LETTER}+ | \p{{So}}[\p{{So}}\p{{Sk}}\p{{M}}\u200d]*""",
    regex.VERBOSE | regex.VERSION1,
)
# Words that the model knows are split into longer subwords than this, if at all.
_LETTERS_IN_A_FRAGMENT = 3


def find_names(text: str, subwords: Callable[[str], int | None]) -> list[Match]:
    """Give URLs, addresses, placeholders, numbers, and the words that a model cannot spell.

    Args:
        subwords: how many a word has, or None if one of them is unknown.
    """
    names: list[Match] = []
    for found in _CANDIDATE.finditer(text):
        if found["always"] or found["number"] or _is_foreign(found[0], subwords(found[0])):
            start, end = found.span()
            is_title = names and names[-1].target[0].isupper() and found[0][0].isupper()
            if is_title and text[names[-1].end : start] in (" ", "-", "'", "’"):
                start = names.pop().start  # one name of several words
            names.append(Match(start, end, text[start:end]))
    return names


def _is_foreign(word: str, subwords: int | None) -> bool:
    if subwords is None:
        return True
    is_name = not word.islower() and word.lower() != word
    has_digits = any(map(str.isdigit, word))
    return (
        subwords > 1 and (is_name or has_digits) and len(word) < _LETTERS_IN_A_FRAGMENT * subwords
    )


def lacking(names: list[Match], translation: str) -> list[Match]:
    """Those of `names` that `translation` has too few of. A number may change its separators."""
    written = regex.findall(_NUMBER, translation) + regex.findall(_SPACED_NUMBER, translation)
    numbers = list(map(_digits, written))
    wanted = [name.target for name in names]

    def count(name: str) -> int:
        if regex.fullmatch(_NUMBER, name):
            return numbers.count(_digits(name))
        return sum(translation[m.start : m.end] == name for m in occurrences(name, translation))

    return [name for name in names if count(name.target) < wanted.count(name.target)]


def _digits(number: str) -> list[str]:
    return regex.findall(r"\d+", number)
