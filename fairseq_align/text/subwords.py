"""Splitting words into subwords, while keeping track of the word that each subword came from."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import sentencepiece

from fairseq_align.errors import InputError
from fairseq_align.text.private_words import private_words
from fairseq_align.text.words import NO_WORDS, Sentence, Span, without_surrogates, word_pair

FILE_NAME = "sentencepiece.bpe.model"  # the name that fairseq's from_pretrained looks for
# The same ids as in a fairseq dictionary, so that one set of ids serves both.
SPECIAL_IDS: dict[str, Any] = {"bos_id": 0, "pad_id": 1, "eos_id": 2, "unk_id": 3}
SPECIAL_SYMBOLS = "<s>", "<pad>", "</s>", "<unk>"

_LONGEST_WORD = 1000  # in characters; sentencepiece would skip a much longer one whole
_LARGEST_VOCABULARY = 1_000_000
# sentencepiece starts every text with a space mark. A token that has no space before it is encoded
# after this symbol. The mark then goes to the symbol, and we drop both.
_GLUE = "<glue>"
# These characters would end a line of a dictionary, or have a special meaning to sentencepiece.
_RESERVED = re.compile("[\0\r\n\u2581\u2585\ud800-\udfff]")


class Pieces(NamedTuple):
    """A sentence's subwords, and for each the index of its word."""

    tokens: list[str]
    words: list[int]


@dataclass(frozen=True)
class Segmented(Sentence):
    """A sentence together with the subwords that the networks are to read."""

    pieces: Pieces


class Splitter(Protocol):
    """A subword model."""

    def split(self, sentence: Sentence) -> Pieces:
        """Return the subwords of `sentence`, and the index of the word that each came from."""

    def join(self, tokens: Iterable[str]) -> str:
        """Turn subwords back into text."""

    def save(self, folder: Path) -> None:
        """Write the model into `folder`, under the name that fairseq looks for."""


class Subwords:
    """A sentencepiece model, applied word by word."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        self.vocabulary: list[str] = self._processor.id_to_piece(list(range(len(self._processor))))
        self._split_word = lru_cache(1 << 16)(self._split_word_anew)

    @classmethod
    def load(cls, path: Path) -> "Subwords":
        """Read a sentencepiece model, or refuse a damaged file."""
        try:
            return cls(path.read_bytes() or b"empty")
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except (RuntimeError, ValueError):
            raise InputError(f"{path} is not a sentencepiece model, or is damaged") from None

    @classmethod
    def learn(cls, sentences: Iterable[Sentence], size: int) -> "Subwords":
        """Learn at most `size` subwords, or more if the text has too many different characters.

        Private words, and words that only one pair has, add nothing but their characters.

        Args:
            sentences: the source and then the target of each pair.
        """
        counts, characters = _words_to_learn_from(sentences)
        counts.update(sorted(characters))
        model = io.BytesIO()
        sentencepiece.set_min_log_level(2)  # the normaliser has no option for this
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(f"{word}\t{count}" for word, count in counts.items()),
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=max(min(size, _LARGEST_VOCABULARY), len(characters) * 3 // 2 + 8),
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalizer=_normaliser(characters),
            user_defined_symbols=[_GLUE],
            minloglevel=2,
            **SPECIAL_IDS,
        )
        return cls(model.getvalue())

    def split(self, sentence: Sentence) -> Pieces:
        """Return the subwords, and the index of each one's word. Every word has at least one."""
        pieces = Pieces([], [])
        for index, word in enumerate(_marked_words(sentence)):
            tokens = self._split_word(word)
            pieces.tokens.extend(tokens)
            pieces.words.extend([index] * len(tokens))
        return pieces

    def encode(self, text: str) -> tuple[list[str], list[Span]]:
        """Return the subwords that sentencepiece makes of a whole text, and their offsets."""
        found = self._processor.encode(without_surrogates(text), out_type="offset_mapping")
        spans = []
        for piece, (start, end) in zip(found["pieces"], found["offsets"], strict=True):
            start = end - len(text[start:end].lstrip())  # a piece begins with the space before it
            spans.append((start, end) if piece != "\u2581" else (end, end))
        return found["pieces"], spans

    def _split_word_anew(self, word: str) -> list[str]:
        tokens = self._processor.encode(_normalise(word), out_type=str)
        if word.startswith(_GLUE):
            if _GLUE in self.vocabulary[:8]:
                tokens = tokens[2:]
            else:  # a model that was learned elsewhere
                tokens = self._split_word(word.removeprefix(_GLUE))
        return tokens or ["<unk>"]

    def join(self, tokens: Iterable[str]) -> str:
        """Turn subwords back into text, with single spaces."""
        return " ".join(filter(None, "".join(tokens).split("\u2581")))

    def save(self, folder: Path) -> None:
        """Write the model into `folder`."""
        (folder / FILE_NAME).write_bytes(self.model)


def split_pieces(sentence: Sentence, subwords: Splitter | None) -> Pieces:
    """Split into subwords. Without a subword model, each word is one token."""
    if subwords is None:
        return Pieces(sentence.words, list(range(len(sentence))))
    return subwords.split(sentence)


def join_pieces(tokens: Iterable[str], subwords: Splitter | None) -> str:
    """Undo `split_pieces`."""
    return " ".join(tokens) if subwords is None else subwords.join(tokens)


def _words_to_learn_from(sentences: Iterable[Sentence]) -> tuple[Counter[str], set[str]]:
    """Return the counts of the words that subwords may spell out, and the characters of all words.

    A name is usually on both sides of its pair, and the pair may be repeated. So a word is counted
    only if it is in two different pairs.
    """
    seen: Counter[str] = Counter()
    only_pair: dict[str, int | None] = {}  # the hash of a word's pair, or None if it has several
    characters: set[str] = set()
    sides = iter(sentences)
    for pair in zip_longest(sides, sides, fillvalue=NO_WORDS):
        this_pair = hash(word_pair(*pair))
        for sentence in pair:
            private = private_words(sentence.words)
            for index, word in enumerate(_marked_words(sentence)):
                if index in private:
                    characters.update(_normalise(word))
                    continue
                seen[word] += 1
                if only_pair.setdefault(word, this_pair) != this_pair:
                    only_pair[word] = None

    counts: Counter[str] = Counter()
    for word, count in seen.items():
        normalised = _normalise(word[:_LONGEST_WORD])
        characters.update(normalised)
        if only_pair[word] is None:
            counts[normalised] += count
    # With all ten digits, the subwords can spell any number, and do not show which digits occurred.
    zeros = {ord(character) - int(character) for character in characters if character.isdecimal()}
    return counts, characters | {chr(zero + digit) for zero in zeros for digit in range(10)}


def _normaliser(characters: set[str]) -> sentencepiece.SentencePieceNormalizer:
    """Return rules that replace characters which the corpus lacks by ones which it has.

    They turn capitals into small letters, and NFD into NFC. The rules are saved in the model, so
    fairseq's ``--bpe`` follows them too. We do not apply the usual NFKC normalisation, because it
    would change how translations are written.
    """
    spellings = {c.upper(): c for c in characters if c.upper().lower() == c}
    spellings |= {c: c for c in characters}
    rules = {
        unicodedata.normalize(form, spelling): character
        for spelling, character in spellings.items()
        for form in ("NFC", "NFD")
    }
    return sentencepiece.SentencePieceNormalizer(
        norm_map=[("\t", " "), *sorted((old, new) for old, new in rules.items() if old != new)],
        add_dummy_prefix=True,
        escape_whitespaces=True,
        remove_extra_whitespaces=True,
    )


def _marked_words(sentence: Sentence) -> Iterator[str]:
    previous_end = -1
    for start, end in sentence.spans:
        word = sentence.text[start:end]
        yield _GLUE + word if start == previous_end else word
        previous_end = end


def _normalise(word: str) -> str:
    return _RESERVED.sub("\ufffd", unicodedata.normalize("NFC", word))
