"""Where words begin in a dictionary's subwords, by the marks of sentencepiece or of BPE."""

from collections.abc import Sequence
from typing import NamedTuple

_SPECIAL_SYMBOLS = 4


class WordMarks(NamedTuple):
    """For each id: whether it may go on with the word before it, and whether its word may go on.

    Two neighbouring tokens are of one word if both allow it.
    """

    follows: list[bool]
    continues: list[bool]

    @classmethod
    def of(cls, symbols: Sequence[str]) -> "WordMarks":
        """Find them for a dictionary, by whichever kind of mark is the commoner in it."""
        pieces = symbols[_SPECIAL_SYMBOLS:]
        starts = [piece.startswith("\u2581") for piece in pieces]
        unfinished = [piece.endswith("@@") for piece in pieces]
        is_sentencepiece = sum(starts) > sum(unfinished)
        # In the order <s>, <pad>, </s>, <unk>. An unknown token has lost its mark.
        follows = [False, False, False, True, *(not start for start in starts)]
        continues = [True] * (1 + len(pieces)) if is_sentencepiece else [False, *unfinished]
        return cls(follows, [False, False, False, *continues])
