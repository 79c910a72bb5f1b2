"""Finding word boundaries among a dictionary's subwords, by the marks of sentencepiece or BPE."""

from collections.abc import Sequence
from typing import NamedTuple

_SPECIAL_SYMBOLS = 4


class WordMarks(NamedTuple):
    """Two neighbouring subwords form one word if the first `continues` and the second `follows`.

    Args:
        follows: for each id, whether the subword may be joined to the one before it.
        continues: for each id, whether the subword may be joined to the one after it.
    """

    follows: list[bool]
    continues: list[bool]

    @classmethod
    def of(cls, symbols: Sequence[str]) -> "WordMarks":
        """Read the marks of a dictionary's `symbols`, using the kind that is more common there."""
        pieces = symbols[_SPECIAL_SYMBOLS:]
        starts = [piece.startswith("\u2581") for piece in pieces]
        unfinished = [piece.endswith("@@") for piece in pieces]
        is_sentencepiece = sum(starts) > sum(unfinished)
        # In the order <s>, <pad>, </s>, <unk>. An unknown token has lost its mark.
        follows = [False, False, False, True, *(not start for start in starts)]
        continues = [True] * (1 + len(pieces)) if is_sentencepiece else [False, *unfinished]
        return cls(follows, [False, False, False, *continues])
