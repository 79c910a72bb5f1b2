"""Sentence pairs with gold links, for measuring a model."""

from dataclasses import replace
from typing import NamedTuple

from fairseq_align.errors import InputError
from fairseq_align.links.link import PairLinks
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.parallel import ParallelText, open_corpus
from fairseq_align.text.words import Sentence, word_pair


class GoldPair(NamedTuple):
    """A sentence pair and its gold links."""

    source: Sentence
    target: Sentence
    links: PairLinks

    @property
    def words(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The words of both sides, by which the pair is found in a corpus."""
        return word_pair(self.source, self.target)


def read_gold(text: ParallelText, links: LinkFile, tokenize: bool) -> list[GoldPair]:
    """Read it all, and refuse links that do not fit the text, or a file without any."""
    with open_corpus(text, tokenize) as corpus:
        checked = list(replace(links, text=corpus))
        gold = [GoldPair(*pair, found) for pair, found in zip(corpus, checked, strict=False)]
    if all(pair.links.is_empty() for pair in gold):
        raise InputError(f"{links} has no links")
    return gold
