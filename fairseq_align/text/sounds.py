"""Matching romanized names, such as "Honganji" and "Qinghai", to the characters that they spell.

An encoder knows the romanization of only the commonest names. The readings of Chinese characters
come from Unicode's Unihan database, and those of kana and Hangul from their Unicode names.
"""

import gzip
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import regex
from numpy.typing import NDArray

READINGS_FILE = Path(__file__).with_name("han_readings.tsv.gz")  # scripts/make_readings.py
SOUND_FEATURES = 2

_SMALL_KANA = "ぁぃぅぇぉゃゅょァィゥェォャュョ"
_SYLLABLE = regex.compile(
    rf"[\p{{Han}}가-힣]|(?![っッ])[ぁ-ゖァ-ヺ][{_SMALL_KANA}]?(?:(?<=[おこそとのほもよろごぞどぼょゅ])う)?"
)
_LATIN_LETTERS = regex.compile(r"[a-z]")
# Each rule removes a difference between systems of romanization, or one that a sound gets inside a
# compound: 寺 is "tera" or "dera", and 仏 is "butsu" or "bu".
_RULES = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in [
        (r"m(?=[bpm])", "n"),
        (r"t?ch|ts|[td]y|d", "t"),
        (r"[sz][hy]|jy|[zj]", "s"),
        (r"[bpf]", "h"),
        (r"g", "k"),
        (r"l", "r"),
        (r"ou", "o"),
        (r"([^nie])\1", r"\1"),
    ]
]
_DROPPED_ENDING = regex.compile(r"(?<=.)[tk][ui]$")
_LONGEST_READING, _LONGEST_WORD, _SURE_LETTERS = 8, 40, 10


def sound_features(source: Sequence[str], target: Sequence[str]) -> NDArray[np.float32]:
    """Return ``(SOUND_FEATURES, source, target)``: how well each word spells each other word.

    Both features count the letters of a Latin word that a run of syllables spells, if the run goes
    through the other word. The first is their share of the Latin word. The second grows with their
    number, since few letters also match by chance.
    """
    return np.maximum(_spelled(source, target), _spelled(target, source).swapaxes(1, 2))


def _spelled(latin: Sequence[str], other: Sequence[str]) -> NDArray[np.float32]:
    found = np.zeros((SOUND_FEATURES, len(latin), len(other)), np.float32)
    syllables = [(n, each) for n, word in enumerate(other) for each in _SYLLABLE.findall(word)]
    if not syllables:
        return found
    places: dict[str, list[int]] = defaultdict(list)
    for place, (_, syllable) in enumerate(syllables):
        for reading in _readings(syllable):
            places[reading].append(place)
    for row, word in enumerate(map(_simplified, latin)):
        for place, letters in _matches(word[:_LONGEST_WORD], places):
            cell = found[:, row, syllables[place][0]]
            if letters / len(word) > cell[0]:
                cell[:] = letters / len(word), min(letters / _SURE_LETTERS, 1)
    return found


def _matches(word: str, places: dict[str, list[int]]) -> Iterator[tuple[int, int]]:
    """Yield each syllable that spells a part of `word`, with the letters of its longest run."""
    steps = [
        (start, end, place)
        for start in range(len(word))
        for end in range(start + 1, min(start + _LONGEST_READING, len(word)) + 1)
        for place in places.get(word[start:end], ())
    ]
    # The longest run that ends, or starts, between two letters and between two syllables.
    before: dict[tuple[int, int], int] = defaultdict(int)
    after: dict[tuple[int, int], int] = defaultdict(int)
    for start, end, place in steps:
        before[end, place + 1] = max(before[end, place + 1], before[start, place] + end - start)
    for start, end, place in reversed(steps):
        letters = end - start + after[end, place + 1]
        after[start, place] = max(after[start, place], letters)
        letters += before[start, place]
        if 2 * letters >= min(len(word), _SURE_LETTERS):
            yield place, letters


@lru_cache(1 << 14)
def _readings(syllable: str) -> frozenset[str]:
    """Return the simplified ways to spell a Chinese character, or a syllable of kana or Hangul."""
    if not regex.match(r"\p{Han}", syllable):
        return frozenset([_simplified(romanized(syllable))])
    whole = set(map(_simplified, _han_readings().get(syllable, "").split()))
    return frozenset(whole | {_DROPPED_ENDING.sub("", reading) for reading in whole})


@cache
def _han_readings() -> dict[str, str]:
    with gzip.open(READINGS_FILE, "rt", encoding="utf-8") as lines:
        return {line[0]: line[1:] for line in lines}


def romanized(text: str) -> str:
    """Return kana or Hangul in Latin letters, such as "kyou" for きょう."""
    letters = ""
    for character in text:
        sound = unicodedata.name(character).split()[-1].lower()
        letters = (letters[:-1] if character in _SMALL_KANA else letters) + sound
    return letters


@lru_cache(1 << 14)
def _simplified(word: str) -> str:
    """Return the Latin letters of a word, without accents, and with similar sounds made equal."""
    letters = "".join(_LATIN_LETTERS.findall(unicodedata.normalize("NFKD", word).lower()))
    for pattern, replacement in _RULES:
        letters = pattern.sub(replacement, letters)
    return letters
