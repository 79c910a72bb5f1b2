"""Telling the inflected forms of a word from other words, by their spelling in lower case."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from os.path import commonprefix

import regex

_SHORTEST_STEM, _LONGEST_ENDING = 3, 3  # in letters
# These languages put several endings in a row, as in Turkish "dosya-lar-ı".
_LONGEST_ENDINGS = dict.fromkeys(("et", "eu", "fi", "hu", "ko", "tr"), 6)
_ENGLISH_ENDING = regex.compile(r"(?<=..)(?:['’]s|s|es|ed|ing)$")
# Accents, as in German "Wörter"; the Arabic article; Japanese endings and long last vowels.
_NOT_OF_THE_STEM = regex.compile(
    r"[\u0300-\u036f-]|^[وب]?ال(?=...)|(?<=[\p{Han}\p{Katakana}])ー?[\p{Hiragana}\u3099]*$"
)
_WITHOUT_ENDINGS = regex.compile(r"[\p{Han}\p{Katakana}\p{Thai}]")


def are_forms(first: Sequence[str], second: Sequence[str], language: str) -> bool:
    """Return whether two phrases differ only in inflection, spaces and hyphens.

    Args:
        language: its ISO 639-1 code, or empty if it is not known.
    """
    if len(first) != len(second):
        first, second = ["".join(first)], ["".join(second)]
    pairs = zip(map(_plain, first), map(_plain, second), strict=True)
    return all(one == other or _differ_in_endings(one, other, language) for one, other in pairs)


def is_english_plural(plural: Sequence[str], singular: Sequence[str]) -> bool:
    """Return whether the phrases differ only in the plural ending of one word."""
    different = [words for words in zip(plural, singular, strict=True) if words[0] != words[1]]
    if len(different) != 1:
        return False
    longer, word = different[0]
    ending = "es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s"
    return longer == word + ending or (word.endswith("y") and longer == f"{word[:-1]}ies")


def beginning(word: str) -> str:
    """Return the first letters of a word, which its forms share."""
    return _plain(word)[:_SHORTEST_STEM]


@lru_cache(maxsize=2**16)
def _plain(word: str) -> str:
    return _NOT_OF_THE_STEM.sub("", unicodedata.normalize("NFD", word))


def _differ_in_endings(first: str, second: str, language: str) -> bool:
    stem = len(commonprefix([first, second]))
    if stem < _SHORTEST_STEM or _WITHOUT_ENDINGS.search(first[stem:] + second[stem:]):
        return False
    if language == "en":
        return not _english_stems(first).isdisjoint(_english_stems(second))
    shorter, longer = sorted((len(first) - stem, len(second) - stem))
    # Two long endings more often belong to two words, such as German "Kontakt" and "Kontext".
    return shorter < _LONGEST_ENDING and longer <= _LONGEST_ENDINGS.get(language, _LONGEST_ENDING)


def _english_stems(word: str) -> set[str]:
    """Return what the word may be without its ending, as in "saved", "copies" and "stopped"."""
    stem = _ENGLISH_ENDING.sub("", word)
    if stem == word or word.endswith("ss"):
        return {word}
    if word.endswith("s") and not word.endswith("es"):
        return {word, stem}
    return {word, stem, f"{stem}e", regex.sub("i$", "y", stem), regex.sub(r"(.)\1$", r"\1", stem)}
