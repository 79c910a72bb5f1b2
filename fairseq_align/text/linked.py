"""Sentence pairs together with their links from a file."""

from collections.abc import Iterable, Iterator
from itertools import tee

from fairseq_align.links.link import PairLinks
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.fitting import checked_against
from fairseq_align.text.results import Alignment, alignment_of
from fairseq_align.text.words import Pair, Sentence


def with_links(
    pairs: Iterable[Pair], file: LinkFile, name: str
) -> Iterator[tuple[Pair, PairLinks]]:
    """Yield each pair with its links, and refuse links that do not fit it.

    Messages call the text `name`.
    """
    own, measured = tee(pairs)
    found = iter(checked_against(file, measured, name))
    for pair in own:
        links = next(found, PairLinks())  # the file may lack lines for blank pairs at the end
        yield pair, links if all(pair) else PairLinks(reviewed=links.reviewed)
    next(found, None)  # refuses links past the end of the text


def alignments(pairs: Iterable[Pair], file: LinkFile, name: str) -> Iterator[Alignment]:
    """Like `with_links`, but yield each pair and its links as one result."""
    for pair, links in with_links(pairs, file, name):
        yield alignment_of(*pair, links)


def sentences_of(alignment: Alignment) -> Pair:
    """Return the source and the target of an alignment, split into the words that it counts."""
    source = Sentence(alignment.source, alignment.source_offsets)
    return source, Sentence(alignment.target, alignment.target_offsets)
