"""Measuring how well the words of a source and a target match, for `match_model` to judge.

Each function works on a batch of pairs, since numpy is slow on arrays as short as one sentence.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from fairseq_align.aligners.interface import Floats
from fairseq_align.links.link import PairLinks
from fairseq_align.text.words import Sentence

Doubles = NDArray[np.float64]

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
_LONG_WORD = 4  # in letters
COVERAGES = [2, 17]  # the indices of two features
_LEAST_WEIGHT = 0.001  # of punctuation and placeholders, so that no side has a weight of 0
_TRANSLATED = 0.4  # a word with a lower score adds to an untranslated stretch
_SENTENCE_END = regex.compile(r"""(?r)[\p{Sentence_Terminal};:：·…][\p{Pe}\p{Pf}\p{Pi}"'\s]*""")
_LAST_MARKS = dict(zip(".。!！?？؟:：…", "....???::…", strict=True))
# Han, kana and Hangul. Their words are the hardest to find and to link.
_SCRIPTS = [re.compile(f"[{letters}]") for letters in ("一-鿿", "ぁ-ヿ", "가-힣")]
_BRACKET_OR_QUOTE = regex.compile(r"""[\p{Ps}\p{Pe}"«»“”‹›]""")
_ACCELERATOR = re.compile(r"[(（][_&~]\w[)）]")  # as in "ファイル(_F)"


class Message(NamedTuple):
    """One side of a pair, as the aligners get it, and its text with spaces for its placeholders."""

    sentence: Sentence
    text: str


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


class _Characters:
    """The characters of several texts. A function is called only once for each different one."""

    def __init__(self, texts: list[str]) -> None:
        self.bounds = np.cumsum([0, *map(len, texts)])
        encoded = "".join(texts).encode("utf-32-le", "surrogatepass")
        self._codes = np.frombuffer(encoded, "<u4").astype(np.intp)
        self._present = np.flatnonzero(np.bincount(self._codes)).tolist()

    def running_total(self, worth: Callable[[str], float]) -> Doubles:
        """Return ``(characters + 1,)``: the sum of `worth` over the characters before each."""
        by_code = np.zeros(max(self._present, default=0) + 1)
        by_code[self._present] = [worth(chr(code)) for code in self._present]
        return np.append(0, by_code.take(self._codes).cumsum())

    def count(self, test: Callable[[str], object]) -> Doubles:
        """Return ``(texts,)``: how many characters of each text pass the `test`."""
        if not any(map(test, map(chr, self._present))):
            return np.zeros(len(self.bounds) - 1)
        return np.diff(self.running_total(lambda character: bool(test(character)))[self.bounds])


def scored_sides(
    pairs: Sequence[tuple[Message, Message]],
    links: Sequence[PairLinks],
    supports: Iterable[Floats | None],
) -> list[tuple[ScoredSide, ScoredSide]]:
    """Score each word by the highest confidence among its links to other words.

    Args:
        supports: for each pair, any factor on its confidences: ``(source words, target words)``.
    """
    counts = [len(found.confidences) for found in links]
    indices = chain.from_iterable(chain.from_iterable(found.confidences for found in links))
    words = np.fromiter(indices, np.intp).reshape(-1, 2).T  # (2, links)
    ratings = chain.from_iterable(found.confidences.values() for found in links)
    confidences = np.fromiter(ratings, np.float32)
    for support, (first, last) in zip(supports, _bounds(counts), strict=True):
        if support is not None:
            confidences[first:last] *= support[words[0, first:last], words[1, first:last]]
    letters, sizes = [], []
    for side in (0, 1):
        letters.append(_word_lengths([pair[side] for pair in pairs]))
        sizes.append([len(pair[side].sentence) for pair in pairs])
        words[side] += np.repeat(np.cumsum([0, *sizes[side]])[:-1], counts)
        confidences *= letters[side][words[side]] > 0

    def scored(side: int) -> Iterable[ScoredSide]:
        scores = np.zeros_like(letters[side])
        np.maximum.at(scores, words[side], confidences)
        for pair, (first, last) in zip(pairs, _bounds(sizes[side]), strict=True):
            yield ScoredSide(pair[side].text, letters[side][first:last], scores[first:last])

    return list(zip(scored(0), scored(1), strict=True))


def features(pairs: Sequence[tuple[ScoredSide, ScoredSide]]) -> Doubles:
    """Return ``(pairs, features)`` for `MatchModel`. Each side of a pair must have a word.

    The first feature is the log of the source's length, and those at `COVERAGES` are the
    translated share of each side.
    """
    sources, targets = (_side_features([pair[side] for pair in pairs]) for side in (0, 1))
    ends_differ = [_last_mark(source.text) != _last_mark(target.text) for source, target in pairs]
    texts = _Characters([source.text + target.text for source, target in pairs])
    scripts = [texts.count(script.match) > 0 for script in _SCRIPTS]
    return np.column_stack([*sources, *targets, targets[0] - sources[0], ends_differ, *scripts])


def _side_features(sides: list[ScoredSide]) -> list[Doubles]:
    """Return each feature as ``(sides,)``. Most arrays here hold the words of all the sides."""
    sizes = np.array([len(side.letters) for side in sides])
    starts, side_of = sizes.cumsum() - sizes, np.repeat(np.arange(len(sides)), sizes)
    scores = np.concatenate([side.scores for side in sides], dtype=float)
    letters = np.concatenate([side.letters for side in sides], dtype=float) + _LEAST_WEIGHT
    weights = np.minimum(letters, _HEAVIEST_WORD + _LEAST_WEIGHT)

    def total(values: Doubles) -> Doubles:
        return np.add.reduceat(values, starts)

    def running_total(values: Doubles) -> Doubles:
        sums = values.cumsum()
        return sums - (sums - values)[starts][side_of]

    def mean(values: Doubles, by: Doubles) -> Doubles:
        return total(values * by) / total(by)

    places = (running_total(letters) - letters / 2) / total(letters)[side_of]
    # The least translated run of words is where this sum rises most. It stays between -2 and 2, so
    # lowering each side by 4 more than the last makes the running minimum start again.
    sums = running_total((1 - scores / _TRANSLATED) * weights) / total(weights)[side_of]
    lowest = np.minimum.accumulate(np.minimum(sums, 0) - 4 * side_of) + 4 * side_of
    worst_stretch = np.maximum.reduceat(sums - lowest, starts)
    is_word, is_long = letters > _LEAST_WEIGHT, letters >= _LONG_WORD
    last_word = np.maximum.reduceat(
        np.where(is_word, np.arange(len(letters)), starts[side_of]), starts
    )
    characters = _Characters([side.text for side in sides])
    return [
        np.log1p(total(letters)),
        np.log1p(total(is_word.astype(float))),
        mean(scores, weights),
        mean(np.sqrt(scores), letters),
        mean(scores, weights * places**2),  # the end of the side
        mean(scores, weights * (1 - places) ** 2),  # its beginning
        np.maximum.reduceat(scores, starts),
        np.minimum.reduceat(np.where(is_long, scores, 1), starts),
        weights[last_word],  # a text that was cut off often ends with a short word
        scores[last_word],
        worst_stretch,
        np.log1p(worst_stretch * total(weights)),
        np.array([_SENTENCE_END.match(side.text) is not None for side in sides], float),
        characters.count(_BRACKET_OR_QUOTE.match) % 2,
        np.log1p(total(letters) / np.maximum(characters.count(str.isalnum), 1)),  # shows the script
    ]


def _last_mark(text: str) -> str:
    """Return the mark that ends a text, in the form that English has, or else an empty string."""
    text = text.rstrip()
    return "…" if text.endswith("..") else _LAST_MARKS.get(text[-1:], "")


def _bounds(sizes: list[int]) -> Iterable[tuple[int, int]]:
    return pairwise(accumulate(sizes, initial=0))


def _word_lengths(messages: list[Message]) -> Floats:
    """Return `ScoredSide.letters` for the words of all the messages."""
    characters = _Characters([_ACCELERATOR.sub("    ", message.text) for message in messages])
    spans = [message.sentence.spans for message in messages]
    offsets = np.fromiter(chain.from_iterable(chain.from_iterable(spans)), np.intp).reshape(-1, 2)
    offsets += characters.bounds[:-1, None].repeat(list(map(len, spans)), axis=0)
    return np.diff(characters.running_total(_letters)[offsets]).ravel().astype(np.float32)


@lru_cache(1 << 14)
def _letters(character: str) -> float:
    return next((worth for script, worth in _LETTERS if script.match(character)), 0)
