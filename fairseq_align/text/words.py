"""Finding the words that link indices count."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise

Span = tuple[int, int]

LONGEST_TEXT = 1 << 18  # characters other than spaces
MAX_WORDS = 4096  # on one side; the time and the memory for a pair grow with the square
_WORD = re.compile("[^ \t\n]+")  # other spaces occur inside the words of real corpora
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Sentence:
    """Text as it was given, and the start and end of each word in it.

    Attributes:
        may_be_raw: whether only spaces found the words, so that punctuation may still be attached
            to them. It is false for words that the user or a tokenizer has chosen.
    """

    text: str
    spans: list[Span]
    may_be_raw: bool = field(default=False, kw_only=True, compare=False)

    @cached_property
    def words(self) -> list[str]:
        """The text of each span."""
        return [self.text[start:end] for start, end in self.spans]

    def __len__(self) -> int:
        return len(self.spans)


class _SpacedSentence(Sentence):
    """A sentence split at spaces. Its spans are slow to find, so they wait until they are used."""

    def __init__(self, text: str, may_be_raw: bool) -> None:
        # A printable text has no space but the plain one, and `split` is three times as fast.
        words = text.split() if text.isprintable() else _WORD.findall(text.replace("\r\n", "  "))
        vars(self).update(text=text, words=words, may_be_raw=may_be_raw)

    @cached_property
    def spans(self) -> list[Span]:
        text, spans, end = self.text.replace("\r\n", "  "), [], -1
        has_single_spaces = text.startswith(" ".join(self.words))
        for word in self.words:  # this is far faster than matching `_WORD` again
            start = end + 1 if has_single_spaces else text.find(word, end + 1)
            end = start + len(word)
            spans.append((start, end))
        return spans

    def __len__(self) -> int:
        return len(self.words)


Pair = tuple[Sentence, Sentence]
NO_WORDS = Sentence("", [])


class _Unreadable(str):
    """An empty string that its type distinguishes from other empty strings."""


UNREADABLE: str = _Unreadable()  # stands for a segment whose markup is broken


def is_huge(text: str) -> bool:
    """Return whether the text is so long that even finding its words would waste time."""
    return len(text) > LONGEST_TEXT and len(text) - text.count(" ") > LONGEST_TEXT


def split_words(text: str, tokenize: bool | None = None) -> Sentence:
    """Split text at spaces, tabs and newlines.

    Args:
        tokenize: True also splits at ICU's word boundaries. False says that the text is tokenized
            already, so that nothing splits its words later.
    """
    spaced = _SpacedSentence(text, may_be_raw=tokenize is None)
    if not tokenize:
        return spaced
    words = zip(spaced.spans, spaced.words, strict=True)
    spans = [(at + a, at + b) for (at, _), word in words for a, b in _icu_tokens(word)]
    return Sentence(text, spans)


def split_unless_huge(text: str, tokenize: bool | None) -> Sentence:
    """Split like `split_words`, but return a huge text with no words."""
    return Sentence(text, []) if is_huge(text) else split_words(text, tokenize)


def most_words(side: Sentence) -> int:
    """Return the bound on a side's link indices. Any link fits a side that could not be split."""
    if side.text is UNREADABLE:
        return LONGEST_TEXT
    return len(side.text) if not side and is_huge(side.text) else len(side)


def from_tokens(tokens: Iterable[str]) -> Sentence:
    """Make a sentence whose words are exactly these, even those that are empty or hold a space."""
    tokens = list(tokens)
    starts = accumulate((len(token) + 1 for token in tokens), initial=0)
    spans = [(start, start + len(token)) for token, start in zip(tokens, starts, strict=False)]
    return Sentence(" ".join(tokens), spans)


def word_pair(source: Sentence, target: Sentence) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the words of both sides. Two sentence pairs are the same if these are equal."""
    return tuple(source.words), tuple(target.words)


def without_surrogates(text: str) -> str:
    """Replace lone surrogates, which Python's strings may hold but other libraries reject."""
    return text if text.isprintable() else _SURROGATE.sub("\ufffd", text)


def _icu_tokens(word: str) -> list[Span]:
    if word.isascii() and word.isalpha():
        return [(0, len(word))]
    from icu4py.breakers import WordBreaker  # slow to import

    # ICU's own offsets count UTF-16 units, so measure the tokens instead.
    ends = accumulate(map(len, WordBreaker(without_surrogates(word), "und")), initial=0)
    return [(start, end) for start, end in pairwise(ends) if not word[start:end].isspace()]
