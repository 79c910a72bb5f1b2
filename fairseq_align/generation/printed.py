"""Links as fairseq's commands print them: between the tokens of the ``S-`` and ``H-`` lines."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

from fairseq.data import Dictionary
from fairseq.data.data_utils import post_process

from fairseq_align.generation.extraction import PairAttention


def printed_words(
    ids: Sequence[int], dictionary: Dictionary, remove_bpe: str | None, stripped: Iterable[int] = ()
) -> list[int]:
    """Return the index of each token's word in the printed line, or -1 if it is not printed.

    Tokens are matched to words by counting characters, which works for every kind of
    ``--remove-bpe``.
    """
    hidden = {dictionary.bos(), dictionary.eos(), *stripped}
    tokens = [None if index in hidden else dictionary[index] for index in ids]
    line = post_process(" ".join(filter(None, tokens)), remove_bpe)
    word_ends = list(accumulate(len(word) for word in line.split(" ") if word))
    words, position = [], 0
    for token in tokens:
        word = bisect_right(word_ends, position)
        words.append(word if token is not None and word < len(word_ends) else -1)
        if token is not None:
            position += len(_without_marks(token, remove_bpe))
    return words


@lru_cache(1 << 16)
def _without_marks(token: str, remove_bpe: str | None) -> str:
    # The letters on both sides stop a space-like character from being stripped.
    return post_process(f"a {token} a", remove_bpe).replace(" ", "")[1:-1]


class PrintedLinks(list[Any]):
    """A hypothesis's ``alignment``: (source, target) pairs, or with `soft`, rows of weights."""

    def __init__(self, found: PairAttention, soft: bool) -> None:
        if soft:
            super().__init__([f"{p:.6f}" for p in row] for row in found.word_attention().tolist())
        else:
            super().__init__(map(tuple, sorted(found.links())))
