"""Finding out whether one of two files of links is in target-source order."""

import logging
from collections.abc import Iterable, Iterator

from fairseq_align.errors import InputError
from fairseq_align.links.link import PairLinks, flip

logger = logging.getLogger(__name__)

# The evidence for an order is the number of links that the files share in that order only.
_EVIDENCE_TO_DOUBT, _EVIDENCE_TO_DECIDE, _EVIDENCE_TO_STOP = 2, 10, 200
_RATIO_TO_DOUBT, _RATIO_TO_DECIDE = 1.5, 3
_MAX_PAIRS_HELD = 10_000

BothLinks = tuple[PairLinks, PairLinks]


def in_same_order(
    pairs: Iterable[BothLinks], names: tuple[object, object], advice: str
) -> Iterator[BothLinks]:
    """Yield `pairs`, with the second file's links flipped if they are clearly in the other order.

    The first pairs are held back until the order is known, so this also works on pipes.

    Args:
        names: the names of the two files, for messages.
        advice: tells the user how to state the order.

    Raises:
        InputError: if the second file looks flipped, but there are too few links to be certain.
    """
    remaining = iter(pairs)
    held, evidence = [], _Evidence()
    for pair in remaining:
        held.append(pair)
        evidence.add(*pair)
        if evidence.is_enough or len(held) == _MAX_PAIRS_HELD:
            break

    if evidence.favours_flipping(_EVIDENCE_TO_DECIDE, _RATIO_TO_DECIDE):
        logger.info(f"{names[1]} is in the opposite order to {names[0]}, so its links are flipped")
        for part in (held, remaining):
            yield from ((first, second.flipped()) for first, second in part)
        return

    def refuse_doubt() -> None:
        if evidence.favours_flipping(_EVIDENCE_TO_DOUBT, _RATIO_TO_DOUBT):
            raise InputError(
                f"the direction looks swapped: {names[0]} and {names[1]} agree better when one "
                f"of them is flipped. {advice}"
            )

    refuse_doubt()
    yield from held
    for pair in remaining:
        if not evidence.is_enough:  # partly reviewed gold may have its first links far down
            evidence.add(*pair)
        yield pair
    refuse_doubt()


class _Evidence:
    def __init__(self) -> None:
        self.as_given = self.flipped = 0

    def add(self, first: PairLinks, second: PairLinks) -> None:
        links, other = first.all, second.all
        mirrored = flip(links)
        self.as_given += len((links - mirrored) & other)
        self.flipped += len((mirrored - links) & other)

    @property
    def is_enough(self) -> bool:
        return self.as_given + self.flipped >= _EVIDENCE_TO_STOP

    def favours_flipping(self, minimum: int, ratio: float) -> bool:
        return self.flipped >= minimum and self.flipped > ratio * self.as_given
