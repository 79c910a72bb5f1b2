"""Finding the characters that a pretrained translator means when it writes ``<unk>``."""

import re
from collections.abc import Callable
from itertools import groupby, product, takewhile
from os.path import commonprefix

from fairseq_align.models.hf.subwords import UNKNOWN, HfSubwords
from fairseq_align.text.words import Span

_GAP = re.compile(f"{UNKNOWN}+")
_LETTERS_TO_MATCH = 2  # on each side of a gap inside a word
# The letters that T5 lacks in the languages that it writes, each with a spelling that it has.
_CAPITALS = {"de": "ÄÖ", "fr": "ÀÂÇÈÊÔ", "ro": "ȘȚ"}
_SMALL_LETTERS = {"fr": {"œ": "oe", "ï": "i", "ë": "e"}}
_LETTERS_TO_LOOK_UP = 4
_MARGIN = 3  # in nats; a letter must be 20 times as likely as any other


def with_letters(
    translation: str, language: str, writer: HfSubwords, log_probability: Callable[[str], float]
) -> str:
    """Fill each gap that may be a letter of `language`, such as the first letter of "Öffnen".

    The translator cannot write that letter, but it can say whether "öffnen" or "äffnen" fits.
    """
    capitals = {letter: letter.lower() for letter in _CAPITALS.get(language, "")}
    small_letters = _SMALL_LETTERS.get(language, {})
    for at in [n for n, character in enumerate(translation) if character == UNKNOWN]:
        before, after = translation[:at], translation[at + 1 :]
        letters = small_letters if before[-1:].islower() else small_letters | capitals
        is_in_word = before[-1:].isalpha() or after[:1].isalpha()
        # Of these letters, only À is a word by itself.
        scores = {
            letter: log_probability(before + spelling + after)
            for letter, spelling in letters.items()
            if writer.lacks(letter) and (is_in_word or (letter == "À" and not before.strip()))
        }
        likely = [letter for letter in scores if scores[letter] > max(scores.values()) - _MARGIN]
        rest = after[:_LETTERS_TO_LOOK_UP]
        if len(likely) > 1 and len(rest) == _LETTERS_TO_LOOK_UP and rest.isalpha():
            # Its subwords have "änder", as in "Veränderung", but not "önder".
            known = " ".join(writer.symbols)
            likely = [letter for letter in likely if letters[letter] + rest in known]
        if len(likely) == 1:
            translation = before + likely[0] + after
    return translation


def with_copies(translation: str, source: str, reader: HfSubwords) -> str:
    """Fill each gap with those unreadable characters of `source` that have the same neighbours."""
    runs = groupby(range(len(source)), lambda n: reader.lacks(source[n]))
    spans = [(run[0], run[-1] + 1) for is_lacking, (*run,) in runs if is_lacking]
    likeness = {
        (gap, span): _likeness(_around(translation, gap), _around(source, span))
        for gap, span in product((gap.span() for gap in _GAP.finditer(translation)), spans)
    }
    fillings: dict[Span, Span] = {}
    for gap, span in sorted(likeness, key=likeness.__getitem__, reverse=True):
        if likeness[gap, span] and gap not in fillings and span not in fillings.values():
            fillings[gap] = span
    for (start, end), span in sorted(fillings.items(), reverse=True):
        translation = translation[:start] + source[slice(*span)] + translation[end:]
    return translation


def _around(text: str, span: Span) -> tuple[str, str]:
    """Return the text before a span, backwards, and the text after it."""
    return text[: span[0]][::-1], text[span[1] :]


def _likeness(gap: tuple[str, str], original: tuple[str, str]) -> int:
    """Rate how alike the neighbours of two places are. It is 0 if they are in different words."""
    likeness = 1
    for written, read in zip(gap, original, strict=True):
        if not read.startswith("".join(takewhile(str.isalpha, written[:_LETTERS_TO_MATCH]))):
            return 0
        likeness += len(commonprefix([written, read]).strip())
    return likeness
