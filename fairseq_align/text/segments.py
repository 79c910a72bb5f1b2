"""Sentence pairs as a Python program gives them: strings, or lists of tokens."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from fairseq_align.errors import UsageError
from fairseq_align.files.reading import without_line_end
from fairseq_align.text.words import UNREADABLE, Sentence, from_tokens, split_words

Segment = str | Sequence[str]


def checked_pairs(pairs: Iterable[Any]) -> Iterator[tuple[str | Sentence, str | Sentence]]:
    """Yield strings without a final newline, and lists of tokens as sentences with those words."""
    for number, pair in enumerate(pairs, 1):
        sides = list(pair) if _is_list(pair) else []
        if len(sides) != 2:
            raise UsageError(f"pair {number} must be a source and a target, not {pair!r:.60}")
        yield _checked(sides[0], number), _checked(sides[1], number)


def texts_only(pairs: Iterable[Any]) -> Iterator[tuple[str, str]]:
    """Check pairs like `checked_pairs`, but refuse lists of tokens, which can have no markup."""
    for number, (source, target) in enumerate(checked_pairs(pairs), 1):
        if not (isinstance(source, str) and isinstance(target, str)):
            raise UsageError(f"pair {number}: markup=True takes strings, not lists of tokens")
        yield source, target


def as_line(side: str | Sentence, number: int, tokenize: bool | None) -> str:
    """Return a side of pair `number` as a string, or refuse tokens that it would not keep."""
    if isinstance(side, str):
        return side
    for token in side.words:
        if split_words(token, tokenize).words != [token]:
            remedy = "Drop tokenize=True, or give strings" if tokenize else "Remove it, or split it"
            raise UsageError(f"pair {number}: the token {token!r:.40} is not one word. {remedy}")
    return side.text


def _checked(side: object, number: int) -> str | Sentence:
    if isinstance(side, str):
        return side if side is UNREADABLE else without_line_end(side)
    if isinstance(side, Iterable) and _is_list(side):
        tokens = list(side)
        if all(isinstance(token, str) for token in tokens):
            return from_tokens(tokens)
    raise UsageError(f"pair {number}: a side must be a string or a list of them, not {side!r:.60}")


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | set)
