"""Sentence pairs together with their links from a file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import tee

from fairseq_align.links.link import PairLinks
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.results import Alignment, alignment_of
from fairseq_align.text.words import Pair, most_words


@dataclass(frozen=True)
class _Lengths:
    name: str
    pairs: Iterable[Pair]

    def __str__(self) -> str:
        return self.name

    def lengths(self) -> Iterator[tuple[int, int]]:
        return ((most_words(source), most_words(target)) for source, target in self.pairs)


def with_links(
    pairs: Iterable[Pair], file: LinkFile, name: str
) -> Iterator[tuple[Pair, PairLinks]]:
    """Check each pair's links as it goes by. `name` is that of the text, for messages."""
    ours, measured = tee(pairs)
    found = iter(replace(file, text=_Lengths(name, measured)))
    for pair in ours:
        links = next(found, PairLinks())  # blank last lines may have no partner
        yield pair, links if all(pair) else PairLinks()
    next(found, None)  # refuses links past the end of the text


def alignments(pairs: Iterable[Pair], file: LinkFile, name: str) -> Iterator[Alignment]:
    """Like `with_links`, but give each pair and its links as one result."""
    for pair, links in with_links(pairs, file, name):
        yield alignment_of(*pair, links)
