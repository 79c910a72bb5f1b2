"""Measuring how well the words of a source and a target match, for `match_model` to judge."""

from functools import lru_cache
from math import log1p
from typing import NamedTuple

import numpy as np
import regex

from fairseq_align.aligners.interface import Floats
from fairseq_align.text.words import Sentence

# How many Latin letters a character of each script is worth. Japanese writes its grammatical
# endings in Hiragana, and English has no words for most of them.
_LETTERS = [
    (regex.compile(r"\p{Han}"), 3.0),
    (regex.compile(r"\p{Hangul}"), 2.2),
    (regex.compile(r"[\p{Katakana}ー]"), 1.4),
    (regex.compile(r"\p{Hiragana}"), 0.5),
    (regex.compile(r"[\p{Arabic}\p{Hebrew}](?<=\p{L})"), 1.3),
    (regex.compile(r"[\p{L}\p{M}\p{N}]"), 1.0),
]
_HEAVIEST_WORD = 6  # in letters; good translations often leave out words shorter than this
_TRANSLATED = 0.4  # a word with a lower score adds to an untranslated stretch
_SENTENCE_END = regex.compile(r"""(?r)[\p{Sentence_Terminal};:：·…][\p{Pe}\p{Pf}\p{Pi}"'\s]*""")
_BRACKET_OR_QUOTE = regex.compile(r"""[\p{Ps}\p{Pe}"«»“”‹›]""")
_JAPANESE_ENDING = regex.compile(r"[\p{Hiragana}\s]{1,10}")
_ACCELERATOR = regex.compile(r"[(（][_&~]\w[)）]")  # as in "ファイル(_F)"


class ScoredSide(NamedTuple):
    """One side of a pair, with a score for each of its words.

    Attributes:
        text: the side's text, with spaces in the place of its placeholders.
        letters: ``(words,)``, the length of each word in Latin letters, without placeholders.
        scores: ``(words,)``, the chance that each word has a translation on the other side.
    """

    text: str
    letters: Floats
    scores: Floats

    @property
    def has_words(self) -> bool:
        """Whether it has more than punctuation and placeholders."""
        return bool(self.letters.any())

    def is_only_an_ending(self, start: int, end: int) -> bool:
        """Return whether these characters are Japanese grammar, which needs no translation."""
        return _JAPANESE_ENDING.fullmatch(self.text, start, end) is not None

    @property
    def weights(self) -> Floats:
        """``(words,)``, how much each word counts. Punctuation and placeholders hardly do."""
        return np.minimum(self.letters, _HEAVIEST_WORD) + np.float32(0.001)

    @property
    def coverage(self) -> float:
        """The share of the side that is translated."""
        return _weighted_mean(self.scores, self.weights)

    @property
    def worst_stretch(self) -> float:
        """The share of the side in its least translated run of words, which may have some links."""
        weights = self.weights
        sums = np.cumsum([0, *((1 - self.scores / _TRANSLATED) * weights)])
        return min(float((sums - np.minimum.accumulate(sums)).max() / weights.sum()), 1)


def scored_sides(
    sentences: tuple[Sentence, Sentence], texts: tuple[str, str], confidences: Floats
) -> tuple[ScoredSide, ScoredSide]:
    """Give each word the highest confidence among its links to other words.

    Args:
        texts: the text of each sentence, with spaces in the place of its placeholders.
        confidences: ``(source words, target words)``.
    """
    source, target = (_ACCELERATOR.sub("    ", text) for text in texts)
    letters = [
        np.array([_length(text[start:end]) for start, end in sentence.spans], np.float32)
        for sentence, text in zip(sentences, (source, target), strict=True)
    ]
    between_words = confidences * np.outer(letters[0] > 0, letters[1] > 0)
    return (
        ScoredSide(source, letters[0], between_words.max(1, initial=0)),
        ScoredSide(target, letters[1], between_words.max(0, initial=0)),
    )


def features(source: ScoredSide, target: ScoredSide) -> Floats:
    """Return the input of `MatchModel`. The first number is the log of the source's length."""
    ratio = log1p(target.letters.sum()) - log1p(source.letters.sum())
    return np.array([*_side_features(source), *_side_features(target), ratio], np.float32)


def _side_features(side: ScoredSide) -> list[float]:
    weights, letters = side.weights, side.letters + np.float32(0.001)
    places = (letters.cumsum() - letters / 2) / letters.sum()
    is_word = side.letters > 0
    return [
        log1p(letters.sum()),
        log1p(is_word.sum()),
        side.coverage,
        _weighted_mean(np.sqrt(side.scores), letters),
        _weighted_mean(side.scores, weights * places**2),  # the end of the side
        _weighted_mean(side.scores, weights * (1 - places) ** 2),  # its beginning
        float(side.scores.max()),
        side.worst_stretch,
        log1p(side.worst_stretch * weights.sum()),
        _SENTENCE_END.match(side.text) is not None,
        len(_BRACKET_OR_QUOTE.findall(side.text)) % 2,
        log1p(letters.sum() / max(sum(map(str.isalnum, side.text)), 1)),  # shows the script
    ]


def _weighted_mean(values: Floats, weights: Floats) -> float:
    return float(values @ weights / weights.sum())


def _length(word: str) -> float:
    return sum(map(_letters, word))


@lru_cache(1 << 14)
def _letters(character: str) -> float:
    return next((worth for script, worth in _LETTERS if script.match(character)), 0)
