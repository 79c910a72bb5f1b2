"""Links from sources other than our networks, to train on or to use as they are."""

from collections.abc import Callable, Iterator

from fairseq_align.labels.eflomal import eflomal_links
from fairseq_align.labels.ibm4 import ibm4_links
from fairseq_align.links.link import Link
from fairseq_align.links.symmetrize import DEFAULT_METHOD, METHODS, Links
from fairseq_align.text.parallel import Corpus

# Each gives every pair's forward and reverse links, both in source-target order.
LABELLERS: dict[str, Callable[[Corpus], Iterator[tuple[Links, Links]]]] = {
    "eflomal": eflomal_links,
    "ibm4": ibm4_links,
}
DEFAULT_LABELLER = "eflomal"


def label(corpus: Corpus, labeller: str, join: str = DEFAULT_METHOD) -> Iterator[dict[Link, float]]:
    """Give each pair's joined links, with the share of the two directions that found each."""
    return (joined(*directions, join) for directions in LABELLERS[labeller](corpus))


def joined(forward: Links, reverse: Links, join: str) -> dict[Link, float]:
    links = METHODS[join](forward, reverse)
    return {link: ((link in forward) + (link in reverse)) / 2 for link in links}
