"""The ``@@`` subwords of subword-nmt and fastBPE, which many checkpoints were trained on."""

import io
from collections.abc import Iterable
from pathlib import Path

from subword_nmt.apply_bpe import BPE

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile, is_blank
from fairseq_align.text.subwords import Pieces
from fairseq_align.text.words import Sentence, split_words

FILE_NAME = "bpecodes"  # the name that fairseq's from_pretrained looks for
_HEADER = "#version:"


class MergeCodes:
    """A subword model that applies the BPE merges in a file."""

    def __init__(self, file: TextFile) -> None:
        merges, version = [], "0.1"
        for number, line in enumerate(file, 1):
            fields = split_words(line).words
            if number == 1 and line.startswith(_HEADER):
                version = "0.1" if fields[-1] == "0.1" else "0.2"
            elif len(fields) == 2 or (len(fields) == 3 and fields[2].isdecimal()):
                merges.append(" ".join(fields[:2]))
                if len(fields) == 3:  # fastBPE adds a count, and marks word ends as 0.2 does
                    version = "0.2"
            elif not is_blank(line):
                raise file.error(number, "expected two subwords to merge, as in `t h`")
        if not merges:
            raise InputError(f"{file} has no merges")
        self._text = "".join(f"{line}\n" for line in [f"{_HEADER} {version}", *merges])
        self._bpe = BPE(io.StringIO(self._text))

    def save(self, folder: Path) -> None:
        """Write the merges in subword-nmt's format."""
        (folder / FILE_NAME).write_text(self._text, encoding="utf-8", newline="\n")

    def split(self, sentence: Sentence) -> Pieces:
        """Apply the merges word by word."""
        words = [self._bpe.segment_tokens([word]) for word in sentence.words]
        return Pieces(
            [token for word in words for token in word],
            [index for index, word in enumerate(words) for _ in word],
        )

    def join(self, tokens: Iterable[str]) -> str:
        """Remove the ``@@`` marks."""
        return " ".join(tokens).replace("@@ ", "").removesuffix("@@")
