"""Refusing text in whole words for a network whose dictionary holds subwords.

fairseq would look the words up as they are, and give wrong translations and links with no error.
"""

import os
import shlex
from collections.abc import Sequence
from functools import cached_property

from fairseq.data import Dictionary

from fairseq_align.errors import UsageError
from fairseq_align.text import merge_codes, subwords

_WORD_START, _UNFINISHED = "\u2581", "@@"  # the marks of sentencepiece and of BPE
_SMALLEST_MARKED_SHARE = 0.01  # a dictionary of words may have a few marks by chance


class SubwordCheck:
    """Checks one stream of text, to which no subword model is applied, against its dictionary.

    Text that the user has split already is accepted. Once one line has had a subword mark, the
    rest of the stream is trusted.
    """

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        self._has_seen_marks = False

    def require_split(self, lines: Sequence[str], remedy: str) -> None:
        """Raise an error that ends with `remedy` if `lines` have words that need splitting."""
        if self._has_seen_marks or not self._has_subwords:
            return
        self._has_seen_marks = any(_WORD_START in line or _UNFINISHED in line for line in lines)
        if self._has_seen_marks:
            return
        for word in (word for line in lines for word in line.split()):
            if self._needs_splitting(word):
                raise UsageError(
                    f"the network reads subwords, but its subword model has not been applied to "
                    f"the text (first at the word {word[:40]!r}). {remedy}"
                )

    @cached_property
    def _has_subwords(self) -> bool:
        symbols = self._dictionary.symbols
        marked = sum(s.startswith(_WORD_START) or s.endswith(_UNFINISHED) for s in symbols)
        return marked > _SMALLEST_MARKED_SHARE * len(symbols)

    def _needs_splitting(self, word: str) -> bool:
        known = self._dictionary
        return _WORD_START + word in known or (len(word) > 1 and word not in known)


def subword_options(data: str, as_flags: bool) -> str:
    """Return the options that apply the subword model of a data folder, for an error message.

    They are written for a command line if `as_flags`, and otherwise as Python arguments.
    """
    folder = str(data).split(os.pathsep)[0]
    kind, option, path = "subword_nmt", "bpe_codes", os.path.join(folder, merge_codes.FILE_NAME)
    if not os.path.isfile(path):
        kind, option = "sentencepiece", "sentencepiece_model"
        path = os.path.join(folder, subwords.FILE_NAME)
    if not os.path.isfile(path):
        return "--bpe and its model file" if as_flags else "bpe= and its model file"
    if as_flags:
        return f"--bpe {kind} --{option.replace('_', '-')} {shlex.quote(path)}"
    return f"bpe={kind!r}, {option}={path!r}"
