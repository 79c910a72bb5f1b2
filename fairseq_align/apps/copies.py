"""Finding source text that was copied into the target, and not translated."""

from difflib import SequenceMatcher
from functools import lru_cache

import regex

from fairseq_align.text.scripts import is_unspaced

_WORD = regex.compile(r"""["'\p{Pi}(]*(\p{L}[\p{L}\p{M}'’-]*+)["'\p{Pf}).,;:!?…]*""")
_FEWEST_WORDS_IN_A_RUN = 5
_FEWEST_UNSPACED_CHARACTERS = 5


def copied_share(source: str, target: str) -> float:
    """Return the share of the target's words that repeat the source.

    Names, options such as ``--all``, and paths are meant to be copied, so they do not count.
    """
    tokens = source.split(), target.split()
    if tokens[0] == tokens[1] and sum(map(is_unspaced, target)) >= _FEWEST_UNSPACED_CHARACTERS:
        return 1
    ours, theirs = (list(filter(None, map(_folded_word, side))) for side in tokens)
    if ours != theirs and sum(map(set(ours).__contains__, theirs)) < _FEWEST_WORDS_IN_A_RUN:
        return 0  # most pairs end here
    words = list(filter(None, map(_word, tokens[1])))
    if ours == theirs and 2 * len(words) > len(tokens[1]):
        # One word is often the same in both languages, as "Status" is, and may have a capital.
        return float(_is_prose(words[1:]))
    blocks = SequenceMatcher(None, ours, theirs).get_matching_blocks()
    runs = (words[start : start + size] for _, start, size in blocks)
    copied = sum(len(run) for run in runs if len(run) >= _FEWEST_WORDS_IN_A_RUN and _is_prose(run))
    return copied / max(len(words), 1)


@lru_cache(1 << 16)
def _folded_word(token: str) -> str:
    return _word(token).casefold()


def _word(token: str) -> str:
    """Return a token without its punctuation, or an empty string if it is not a plain word."""
    if token.isalpha():
        return token
    found = _WORD.fullmatch(token)
    return found[1] if found else ""


def _is_prose(words: list[str]) -> bool:
    """Return whether most words begin without a capital, unlike those of a name."""
    return 2 * sum(word == word.lower() for word in words) > len(words)
