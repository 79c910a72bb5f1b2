"""Links from sources other than our networks, to train on or to use as they are."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from fairseq_align.labels.eflomal import eflomal_links
from fairseq_align.labels.ibm4 import ibm4_links
from fairseq_align.links.link import Link
from fairseq_align.links.symmetrize import DEFAULT_METHOD, METHODS, Links
from fairseq_align.text.parallel import Corpus

if TYPE_CHECKING:
    from fairseq_align.voting.vote import Voice

# Each gives every pair's forward and reverse links, both in source-target order.
PROGRAMS: dict[str, Callable[[Corpus], Iterator[tuple[Links, Links]]]] = {
    "eflomal": eflomal_links,
    "ibm4": ibm4_links,
}
# These give probabilities, which a `Teacher` joins by a vote.
VOTERS = BY_HMM, BY_ENCODER = "hmm", "encoder"
LABELLERS = (*VOTERS, *PROGRAMS)
DEFAULT_LABELLER = BY_HMM
DEFAULT_ENCODER = "google-bert/bert-base-multilingual-cased"


def joined(forward: Links, reverse: Links, join: str = DEFAULT_METHOD) -> dict[Link, float]:
    """Give the joined links, with the share of the two directions that found each."""
    links = METHODS[join](forward, reverse)
    return {link: ((link in forward) + (link in reverse)) / 2 for link in links}


def load_encoder(name: str | None, device: str | None) -> "Voice | None":
    if name is None:
        return None
    from fairseq_align.labels.encoder import Encoder  # imports torch

    return Encoder(name, device)
