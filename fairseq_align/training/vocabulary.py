"""A data folder's subwords and dictionaries: learned from the text, or an existing translator's."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairseq_align.aligners import HUB_PREFIX
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile, is_blank
from fairseq_align.models.hf.files import TranslatorFiles, TranslatorSpec
from fairseq_align.models.hf.subwords import HfSubwords
from fairseq_align.runtime.importing import heavy_imports
from fairseq_align.text.merge_codes import MergeCodes
from fairseq_align.text.preparation import dictionary_path
from fairseq_align.text.subwords import (
    SPECIAL_IDS,
    SPECIAL_SYMBOLS,
    Pieces,
    Splitter,
    Subwords,
    split_pieces,
)
from fairseq_align.text.words import Sentence

DEFAULT_VOCABULARY = 8000
UNKNOWN = SPECIAL_IDS["unk_id"]
_OVERWRITE = " #fairseq:overwrite"


class Symbols:
    """One of fairseq's dictionaries, without torch. fairseq adds the special symbols itself."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        symbols = (line.removesuffix(_OVERWRITE).rpartition(" ")[0] for line in lines)
        self._ids = {symbol: n for n, symbol in enumerate(symbols, len(SPECIAL_IDS))}

    def __len__(self) -> int:
        return len(SPECIAL_IDS) + len(self.lines)

    @classmethod
    def of(cls, subwords: Sequence[str]) -> "Symbols":
        """Make the dictionary of some subwords. fairseq needs a count for each, but ignores it."""
        return cls([f"{piece} 1" for piece in subwords if piece not in SPECIAL_SYMBOLS])

    @classmethod
    def read(cls, file: TextFile) -> "Symbols":
        """Read a ``dict.txt``, and refuse a line that fairseq would."""
        lines, seen = [], set(SPECIAL_SYMBOLS)
        for number, line in enumerate(file, 1):
            if is_blank(line):
                continue
            lines.append(line := line.rstrip(" \t"))
            symbol, space, count = line.removesuffix(_OVERWRITE).rpartition(" ")
            if not (space and count.removeprefix("-").isdecimal()):
                raise file.error(number, "expected a token, a space and a count, as in `the 120`")
            if symbol in seen and not line.endswith(_OVERWRITE):
                raise file.error(number, f"{symbol!r} is in the dictionary already")
            seen.add(symbol)
        if not lines:
            raise InputError(f"{file} has no tokens")
        return cls(lines)

    def ids(self, tokens: Sequence[str]) -> list[int]:
        """Return fairseq's id for each token."""
        return [self._ids.get(token, UNKNOWN) for token in tokens]


@dataclass(frozen=True)
class Vocabulary:
    """A subword model and the two dictionaries.

    Attributes:
        splitter: without one, each word is one token.
        target_splitter: the target's own subword model, if it has one.
    """

    splitter: Splitter | None
    dictionaries: tuple[Symbols, Symbols]
    target_splitter: Splitter | None = None

    @classmethod
    def joint(cls, subwords: Subwords) -> "Vocabulary":
        """Make one dictionary for both languages, of all the `subwords`."""
        symbols = Symbols.of(subwords.vocabulary)
        return cls(subwords, (symbols, symbols))

    @classmethod
    def of_tokenizer(cls, tokenizer: Any) -> "Vocabulary":
        """Take the subwords and the dictionaries of a translator from transformers."""
        source, target = HfSubwords.of_both_sides(tokenizer)
        return cls(source, (Symbols.of(source.symbols), Symbols.of(target.symbols)), target)

    def split(self, source: Sentence, target: Sentence) -> tuple[Pieces, Pieces]:
        """Return the subwords of both sides."""
        of_target = self.target_splitter or self.splitter
        return split_pieces(source, self.splitter), split_pieces(target, of_target)

    def save(self, folder: Path, languages: tuple[str, str]) -> None:
        """Write the subword model and the dictionaries, under the names that fairseq looks for."""
        if self.splitter:
            self.splitter.save(folder)
        for language, symbols in zip(languages, self.dictionaries, strict=True):
            text = "".join(f"{line}\n" for line in symbols.lines)
            dictionary_path(folder, language).write_text(text, encoding="utf-8", newline="\n")


def choose_vocabulary(
    size: int | None,
    sentencepiece_model: str | os.PathLike[str] | None,
    bpe_codes: str | os.PathLike[str] | None,
    dictionaries: Sequence[str | os.PathLike[str]],
    hf_model: str | os.PathLike[str] | None,
) -> int | Vocabulary:
    """Return an existing translator's vocabulary, or else the number of subwords to learn."""
    if hf_model:
        if size or dictionaries or sentencepiece_model or bpe_codes:
            raise UsageError("--hf-model has its own subwords and dictionaries, so give no others")
        spec = TranslatorSpec(os.fspath(hf_model).removeprefix(HUB_PREFIX))
        with heavy_imports():
            return Vocabulary.of_tokenizer(TranslatorFiles(spec).tokenizer())
    if not (dictionaries or sentencepiece_model or bpe_codes):
        return size or DEFAULT_VOCABULARY
    if size:
        raise UsageError("the subwords or dictionaries are given, so drop --vocab-size")
    subwords = Subwords.load(Path(sentencepiece_model)) if sentencepiece_model else None
    if subwords and not dictionaries:
        return Vocabulary.joint(subwords)
    if not dictionaries:
        raise UsageError("--bpe-codes does not say which ids the subwords have. Add --srcdict FILE")
    splitter = MergeCodes(TextFile(os.fspath(bpe_codes))) if bpe_codes else subwords
    symbols = [Symbols.read(TextFile(os.fspath(path))) for path in dictionaries]
    return Vocabulary(splitter, (symbols[0], symbols[-1]))
