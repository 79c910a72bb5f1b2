"""Noticing that one of two files of links is in target-source order."""

import logging
from collections.abc import Iterable, Iterator

from fairseq_align.links.link import PairLinks, flip

logger = logging.getLogger(__name__)

_ENOUGH_LINKS_TO_JUDGE = 2


def warn_if_swapped(
    pairs: Iterable[tuple[PairLinks, PairLinks]], names: tuple[object, object], flip_flag: str
) -> Iterator[tuple[PairLinks, PairLinks]]:
    """Pass `pairs` on, and warn at the end if they would agree much better with one flipped."""
    as_given = flipped = 0
    for first, second in pairs:
        ours, theirs = first.all, second.all
        if flipped + as_given < 10_000:  # more evidence would only cost time
            mirror = flip(ours)
            as_given += len((ours - mirror) & theirs)
            flipped += len((mirror - ours) & theirs)
        yield first, second
    if flipped >= _ENOUGH_LINKS_TO_JUDGE and flipped > 1.5 * as_given:
        logger.warning(
            f"the direction looks swapped: {names[0]} and {names[1]} agree far better "
            f"with one of them flipped. Check their order, or try {flip_flag}"
        )
