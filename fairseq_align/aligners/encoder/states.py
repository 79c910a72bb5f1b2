"""From sentences to a vector for each word, at several layers."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from threading import Lock
from typing import Any, NamedTuple

import regex
import torch
from torch import Tensor
from torch.nn.functional import normalize

from fairseq_align.aligners.encoder.layers import hidden_states
from fairseq_align.runtime.streaming import by_length
from fairseq_align.text.words import without_surrogates

DEPTHS = 0, 2 / 6, 3 / 6, 4 / 6, 5 / 6, 1  # the layers to compare, as shares of the last one
_CONTEXT = 3  # the index of the depth that best shows a word's part of speech

_WINDOW, _MOST_SUBWORDS_IN_A_WORD = 500, 32
_CACHED_WORDS = 1 << 16
_TOKENIZER_LOCK = Lock()  # a call may change the tokenizer's settings
# Ancient and religious texts have accents and vowel marks that encoders rarely saw in training.
_GREEK_ACCENT = regex.compile(r"(?<=\p{Greek}\p{M}*)[\u0300\u0342]")
_RARE_MARK = regex.compile(
    r"(?<=\p{Greek}\p{M}*)[\u0313\u0314\u0345]|[\p{M}&&[\u0591-\u05c7\u064b-\u0652\u0670]]",
    regex.VERSION1,
)
_THAI = regex.compile(r"\p{Thai}+")
_STEM = "q"  # no subword has this letter and Thai, so what follows it is split as a word's ending


class Side(NamedTuple):
    """The vectors of one sentence. They are centred on the sentence's mean, and have length 1.

    Args:
        vectors: ``(DEPTHS, words, dim)``.
        subwords: ``(subwords, dim)``, at the last layer.
        owners: ``(subwords,)``, the index of each subword's word.
        context: ``(words, dim)``, the encoder's states, neither centred nor scaled.
    """

    words: Sequence[str]
    vectors: Tensor
    subwords: Tensor
    owners: Tensor
    context: Tensor


class WordStates:
    """Runs the encoder `model` on sentences.

    Args:
        modernize: remove the marks that modern Greek, Hebrew and Arabic text does not have.
        joins_thai: let a Thai word have the subwords that it has in the middle of a phrase.
    """

    def __init__(
        self, tokenizer: Any, model: Any, modernize: bool, batch_tokens: int, joins_thai: bool
    ) -> None:
        self.model, self._tokenizer = model, tokenizer
        self._modernize, self._batch_tokens, self._joins_thai = modernize, batch_tokens, joins_thai
        self._first, self._last = tokenizer("")["input_ids"]  # such as [CLS] and [SEP]
        self._ids = lru_cache(_CACHED_WORDS)(partial(_subword_ids, tokenizer))
        self._window = min(_WINDOW, model.config.max_position_embeddings - 4)
        self._layers = [round(depth * model.config.num_hidden_layers) for depth in DEPTHS]

    def __call__(self, sentences: Sequence[Sequence[str]]) -> list[Side]:
        """Return the vectors of each sentence, none of which is empty. Long ones go in windows."""
        split = list(map(self._split, sentences))
        ids = [[number for word in words for number in word] for words in split]
        places = [(n, at) for n, row in enumerate(ids) for at in range(0, len(row), self._window)]
        parts: list[dict[int, Tensor]] = [{} for _ in sentences]
        sides = {}
        for window, states in self._encode([ids[n][at : at + self._window] for n, at in places]):
            n, at = places[window]
            parts[n][at] = states
            if len(parts[n]) * self._window >= len(ids[n]):  # finish it now, to free its batch
                whole = torch.cat([parts[n].pop(at) for at in sorted(parts[n])], 1)
                sides[n] = _side(sentences[n], whole, list(map(len, split[n])))
        return [sides[n] for n in range(len(sentences))]

    def _split(self, words: Sequence[str]) -> list[list[int]]:
        """Return the subword ids of each word. A word that the tokeniser drops becomes unknown."""
        texts = list(map(without_surrogates, words))
        texts = list(map(_modern, texts)) if self._modernize else texts
        found = list(map(self._ids, texts))
        if self._joins_thai:
            self._join_thai(texts, found)
        return [ids[:_MOST_SUBWORDS_IN_A_WORD] or [self._tokenizer.unk_token_id] for ids in found]

    def _join_thai(self, words: list[str], ids: list[list[int]]) -> None:
        """Replace the `ids` of a Thai word that follows another, unless that takes more subwords.

        Thai has no spaces between words, so LaBSE's vocabulary has most of them only as the
        continuation of a phrase, such as "##ปัญหา". Alone, such a word falls into single letters.
        """
        is_thai = [bool(_THAI.fullmatch(word)) for word in words]
        inner = [n for n in range(1, len(words)) if is_thai[n - 1] and is_thai[n]]
        if not inner:
            return
        stem, *joined = map(self._ids, [_STEM, *(_STEM + words[n] for n in inner)])
        for n, (first, *rest) in zip(inner, joined, strict=True):
            if [first] == stem and 0 < len(rest) <= len(ids[n]):
                ids[n] = rest

    def _encode(self, windows: list[list[int]]) -> Iterator[tuple[int, Tensor]]:
        """Yield each window's index and its states, ``(DEPTHS, subwords, dim)``, in any order."""
        for batch in by_length(list(map(len, windows)), self._batch_tokens):
            marked = [[self._first, *windows[n], self._last] for n in batch]
            states = hidden_states(self.model, marked)
            chosen = torch.stack([states[layer] for layer in self._layers]).cpu()
            for n, own in zip(batch, chosen.split(list(map(len, marked)), 1), strict=True):
                yield n, own[:, 1:-1]


def _subword_ids(tokenizer: Any, word: str) -> list[int]:
    with _TOKENIZER_LOCK:
        return tokenizer.encode(word, add_special_tokens=False, split_special_tokens=True)


def _side(words: Sequence[str], states: Tensor, sizes: list[int]) -> Side:
    counts = torch.tensor(sizes)
    owners = torch.arange(len(sizes)).repeat_interleave(counts)
    sums = states.new_zeros(len(DEPTHS), len(sizes), states.shape[2]).index_add(1, owners, states)
    means = sums / counts[:, None]
    # The mean mostly shows the language, so we subtract it. In a short sentence it also holds much
    # of each word's meaning, so we subtract less of it.
    shared = states.mean(1, keepdim=True) * (1 - 1 / len(sizes))
    vectors, subwords = normalize(means - shared, dim=2), normalize(states[-1] - shared[-1])
    return Side(words, vectors, subwords, owners, means[_CONTEXT].clone())


def _modern(word: str) -> str:
    if word.isascii():
        return word
    letters = _GREEK_ACCENT.sub("\u0301", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", _RARE_MARK.sub("", letters))
