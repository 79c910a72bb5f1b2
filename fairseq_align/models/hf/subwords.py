"""A pretrained translator's tokenizer, as the subwords and the dictionary of one language."""

import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from fairseq_align.models.hf.languages import special_ids
from fairseq_align.text.subwords import SPECIAL_SYMBOLS, Pieces
from fairseq_align.text.words import Sentence, without_surrogates

# Stands for characters that the translator cannot write. It is a code point for private use.
UNKNOWN = "\ue000"
_SPACE_MARK = "\u2581"
# Some translators, such as NLLB, were trained on text that had only the plain forms.
_PLAIN_MARKS = dict(zip("‘’‚“”„«»–—", '\'\'\'"""""--', strict=True))


class HfSubwords:
    """The tokenizer of one side.

    Attributes:
        symbols: the dictionary, which begins with fairseq's four special symbols.
        ids: the tokenizer's id for each symbol, or None if it has no such token.
    """

    def __init__(self, tokenizer: Any, is_target: bool = False) -> None:
        self._tokenizer, self._is_target = tokenizer, is_target
        has_own_ids = is_target and tokenizer.separate_vocabs
        vocabulary = tokenizer.target_encoder if has_own_ids else tokenizer.get_vocab()
        self._special = set() if has_own_ids else special_ids(tokenizer)
        words = "<s>", tokenizer.pad_token, tokenizer.eos_token, tokenizer.unk_token
        special = [vocabulary.get(word) for word in words]
        self._special.update(index for index in special[:3] if index is not None)
        others = {
            index: token
            for token, index in sorted(vocabulary.items(), key=lambda item: item[1])
            # A dictionary file has one line for each token.
            if not (index in special or token in SPECIAL_SYMBOLS or {"\r", "\n"} & set(token))
        }
        self.symbols: list[str] = [*SPECIAL_SYMBOLS, *others.values()]
        self.ids: list[int | None] = [*special, *others]
        self._symbol_of, self._known = others, {token: n for n, token in others.items()}
        self._split_word = lru_cache(1 << 16)(self._split_word_anew)
        self._readable = cache(self._readable_anew)

    @classmethod
    def of_both_sides(cls, tokenizer: Any) -> tuple["HfSubwords", "HfSubwords"]:
        """Return the source's subwords and the target's. Only those of OPUS-MT differ."""
        source = cls(tokenizer)
        return source, cls(tokenizer, True) if hasattr(tokenizer, "spm_target") else source

    def encode(self, text: str) -> list[int]:
        """Return the tokenizer's ids for a text. None of them is a special token but ``<unk>``."""
        text = "".join(map(self._readable, without_surrogates(text)))
        return [self._tokenizer.unk_token_id if n in self._special else n for n in self._ids(text)]

    def decode(self, ids: list[int]) -> str:
        """Return the text of the tokenizer's ids, with `UNKNOWN` for each ``<unk>``."""
        tokenizer, ids = self._tokenizer, [n for n in ids if n not in self._special]
        if self.ids[3] not in ids:
            return tokenizer.decode(ids)
        return self.join(self._symbol_of.get(n, UNKNOWN) for n in ids)

    def lacks(self, character: str) -> bool:
        """Return whether the translator cannot read a character, and so cannot copy it."""
        return self._readable(character) == UNKNOWN or "<unk>" in self._split_word(character, False)

    def split(self, sentence: Sentence) -> Pieces:
        """Return the subwords, and the index of each one's word. Every word has at least one."""
        pieces, previous_end = Pieces([], []), -1
        for index, (start, end) in enumerate(sentence.spans):
            tokens = self._split_word(sentence.text[start:end], start == previous_end)
            pieces.tokens.extend(tokens or ["<unk>"])
            pieces.words.extend([index] * max(len(tokens), 1))
            previous_end = end
        return pieces

    def join(self, tokens: Iterable[str]) -> str:
        """Turn subwords back into text."""
        return self._tokenizer.convert_tokens_to_string(list(tokens))

    def save(self, folder: Path) -> None:
        """Write nothing, since the tokenizer stays with its translator."""

    def _ids(self, text: str) -> list[int]:
        tokenizer = self._tokenizer
        if not self._is_target:
            return tokenizer.encode(text, add_special_tokens=False)
        # Its own way to read a target switches its mode, which another thread would notice.
        pieces = tokenizer.spm_target.encode(text, out_type=str)
        return [self._known.get(piece, tokenizer.unk_token_id) for piece in pieces]

    def _split_word_anew(self, word: str, is_attached: bool) -> list[str]:
        ids = self.encode(word if is_attached else f" {word}")
        tokens = [self._symbol_of.get(index, "<unk>") for index in ids]
        if is_attached and tokens:  # sentencepiece marks the start of any text as a space
            bare = tokens[0].removeprefix(_SPACE_MARK)
            if not bare or bare in self._known:
                tokens[:1] = [bare] if bare else []
        return tokens

    def _readable_anew(self, character: str) -> str:
        """Return what the tokenizer gets for a character, which is nearly always that character."""
        if character in _PLAIN_MARKS and self._tokenizer.unk_token_id in self._ids(character):
            return _PLAIN_MARKS[character]
        # A tokenizer may normalize 10² to 102, and ™ to TM, which changes their meaning.
        may_change = unicodedata.category(character) in ("No", "So")
        if not may_change or unicodedata.is_normalized("NFKC", character):
            return character
        return character if character in self._tokenizer.decode(self._ids(character)) else UNKNOWN
