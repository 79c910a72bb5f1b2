"""Scoring a file of links against a file of gold links, which may be only partly reviewed."""

import logging
from collections.abc import Callable
from typing import NamedTuple

from fairseq_align.errors import InputError
from fairseq_align.links.link import PairLinks
from fairseq_align.links.reader import LinkFile, paired_links
from fairseq_align.links.score import Score, score_pair

logger = logging.getLogger(__name__)


class EmptyLines(NamedTuple):
    """What an empty line of gold means: a pair without links, or one that nobody has reviewed.

    Attributes:
        unreviewed: what the user has said, or None to decide from the file.
        options: how the user can say each of the two, for messages.
    """

    unreviewed: bool | None
    options: tuple[str, str]


class FileScore(NamedTuple):
    """The `total` of a file, and whether it includes the pairs whose gold line is empty."""

    total: Score
    has_empty_lines: bool

    def includes(self, gold: PairLinks) -> bool:
        """Return whether the total includes a pair with these gold links."""
        return gold.is_reviewed or (self.has_empty_lines and gold.reviewed is None)


def score_file(
    hypothesis: LinkFile,
    gold: LinkFile,
    empty_lines: EmptyLines,
    on_pair: Callable[[Score, PairLinks], None] | None = None,
    already_read: list[PairLinks] | None = None,
) -> FileScore:
    """Score `hypothesis` in one pass over both files.

    Args:
        on_pair: is called with the score and the gold links of each pair, included or not.
        already_read: the content of `gold`, if it is a stream that has been read.

    Raises:
        InputError: if the gold has no sure link, or the meaning of its empty lines is unclear.
    """
    reviewed, empty = Score(), Score()
    disputed, first_disputed = 0, 0  # the empty lines for which the hypothesis has links
    for line, (found, right) in enumerate(paired_links(hypothesis, gold, already_read), 1):
        if right.words and not _is_for_words(found, right.words):
            raise InputError(
                f"{hypothesis}: the links of pair {line} are not for the words that {gold} has "
                "there. Check that both were made for the same text, with the same --tokenize"
            )
        score = score_pair(found, right)
        if right.is_reviewed:
            reviewed += score
        elif right.reviewed is None:
            empty += score
            if score.links:
                disputed += 1
                first_disputed = first_disputed or line
        if on_pair:
            on_pair(score, right)
    if not reviewed.sure:
        raise InputError(f"{gold} has no sure links to score against")

    unreviewed = empty_lines.unreviewed
    if unreviewed is None and disputed > reviewed.sentences:
        # No finished gold set has so many pairs without links.
        logger.info(f"Most lines of {gold} are empty, so only the pairs with gold links count")
        unreviewed = True
    elif unreviewed is None and disputed:
        leave_out, count = empty_lines.options
        raise InputError(
            f"{gold} has no links for {disputed:,} of the pairs, first on line {first_disputed}. "
            f"Pass {leave_out} if nobody has reviewed those pairs, or {count} if they really "
            "have no links, as in some published sets"
        )
    if unreviewed:
        return FileScore(reviewed, has_empty_lines=False)
    return FileScore(reviewed + empty, has_empty_lines=True)


def _is_for_words(found: PairLinks, words: tuple[tuple[str, ...], ...]) -> bool:
    if found.words and _lowercased(found.words) != _lowercased(words):
        return False
    return all(i < len(words[0]) and j < len(words[1]) for i, j in found.all)


def _lowercased(words: tuple[tuple[str, ...], ...]) -> list[list[str]]:
    return [[str(word).lower() for word in side] for side in words]
