"""Sentence pairs with gold links, for measuring a model or for teaching it."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fairseq_align.errors import InputError
from fairseq_align.links.link import PairLinks, WordPair
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.fitting import checked_against
from fairseq_align.text.parallel import open_corpus
from fairseq_align.text.words import Sentence, word_pair

logger = logging.getLogger(__name__)

# A finished gold set may have this share of pairs without links. More are taken as unreviewed.
_MAX_LINKLESS_SHARE = 0.02


class GoldPair(NamedTuple):
    """A sentence pair and its gold links."""

    source: Sentence
    target: Sentence
    links: PairLinks

    @property
    def words(self) -> WordPair:
        """The words of both sides, by which the pair is found in a corpus."""
        return word_pair(self.source, self.target)

    @property
    def is_reviewed(self) -> bool:
        """Whether the pair has gold links, or its file says that it is done and has none."""
        return self.links.is_reviewed


def read_gold(
    text: Iterable[tuple[str, str]], links: LinkFile, tokenize: bool | None, name: str = ""
) -> list[GoldPair]:
    """Return every pair of `text` with its links, whether it has been reviewed or not.

    Raises:
        InputError: if the links do not fit the text, or no pair has any.
    """
    with open_corpus(text, tokenize, name) as corpus:
        pairs = list(corpus)
    checked = list(checked_against(links, pairs, name or str(text)))
    gold = [GoldPair(*pair, found) for pair, found in zip(pairs, checked, strict=False)]
    if all(pair.links.is_empty() for pair in gold):
        is_corrections = any(pair.links.reviewed is False for pair in gold)
        cause = (
            "has no links in a pair that is marked as done" if is_corrections else "has no links"
        )
        raise InputError(f"{links} {cause}")
    return gold


def pairs_to_score(gold: Sequence[GoldPair]) -> list[GoldPair]:
    """Return the pairs on which a model is to be measured, leaving out the unreviewed ones.

    If only a few lines of the file are empty, those count as pairs without links, as they do in
    the published error rates.
    """
    pairs = [pair for pair in gold if pair.source and pair.target]
    unreviewed = [pair for pair in pairs if not pair.is_reviewed]
    is_stated = any(pair.links.reviewed is False for pair in unreviewed)
    if not is_stated and len(unreviewed) <= _MAX_LINKLESS_SHARE * len(pairs):
        return pairs
    reviewed = [pair for pair in pairs if pair.is_reviewed]
    logger.info(f"Scoring the {len(reviewed):,} of {len(pairs):,} pairs that have been reviewed")
    return reviewed
