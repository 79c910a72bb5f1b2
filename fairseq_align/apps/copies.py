"""Finding source text that was copied into the target, and not translated."""

from difflib import SequenceMatcher

import regex

from fairseq_align.text.scripts import is_unspaced

_WORD = regex.compile(r"""(?<!\S)["'\p{Pi}(]*(\p{L}[\p{L}\p{M}'’-]*+)["'\p{Pf}).,;:!?…]*(?!\S)""")
_FEWEST_WORDS_IN_A_RUN = 5
_FEWEST_UNSPACED_CHARACTERS = 5


def copied_share(source: str, target: str) -> float:
    """Return the share of the target's words that repeat the source.

    Names, options such as ``--all``, and paths are meant to be copied, so they do not count.
    """
    is_same = source.split() == target.split()
    if is_same and sum(map(is_unspaced, target)) >= _FEWEST_UNSPACED_CHARACTERS:
        return 1
    words = _WORD.findall(target)
    ours, theirs = ([word.casefold() for word in side] for side in (_WORD.findall(source), words))
    if ours == theirs and 2 * len(words) > len(target.split()):
        # One word is often the same in both languages, as "Status" is, and may have a capital.
        return float(_is_prose(words[1:]))
    blocks = SequenceMatcher(None, ours, theirs).get_matching_blocks()
    runs = (words[start : start + size] for _, start, size in blocks)
    copied = sum(len(run) for run in runs if len(run) >= _FEWEST_WORDS_IN_A_RUN and _is_prose(run))
    return copied / max(len(words), 1)


def _is_prose(words: list[str]) -> bool:
    """Return whether most words begin without a capital, unlike those of a name."""
    return 2 * sum(word == word.lower() for word in words) > len(words)
