"""The Python interface to scoring and symmetrizing, on links in whatever form a program has."""

import os
from collections.abc import Iterable
from numbers import Integral
from typing import Any

from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile, in_step
from fairseq_align.links import score as scoring
from fairseq_align.links.direction import warn_if_swapped
from fairseq_align.links.formats import parse_pharaoh
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.links.reader import LinkFile, pair_links
from fairseq_align.links.symmetrize import DEFAULT_METHOD, METHODS, method_named
from fairseq_align.text.results import Alignment

OnePair = Alignment | str | Iterable[tuple[int, int]]
ManyPairs = os.PathLike[str] | Iterable[OnePair]


def score(links: OnePair | ManyPairs, gold: OnePair | ManyPairs) -> scoring.Score:
    """Give the alignment error rate, precision, recall and F1 of `links`, in percent.

    Each argument is a file of links, the links of one pair, or an iterable with those of each pair.
    One pair's are an `Alignment`, a Pharaoh string such as ``"0-0 1p2"``, or tuples of indices.

    Raises:
        InputError: if the two differ in length, or the gold has no sure link.
    """
    names = "links", "gold"
    both = _pairs(links, "links"), _pairs(gold, "gold")
    paired = in_step(*both, names, (PairLinks.is_empty, PairLinks.is_empty))
    total = scoring.score(warn_if_swapped(paired, names, "`fairseq-align convert --flip`"))
    if not total.sure:
        raise InputError("the gold has no sure links to score against")
    return total


def symmetrize(forward: OnePair, reverse: OnePair, method: str = DEFAULT_METHOD) -> list[Link]:
    """Give the sorted links of one pair, from those of each direction in source-target order.

    Args:
        method: such as ``"intersection"``, ``"union"`` or ``"grow-diag-final-and"``.
    """
    heuristic = METHODS[method_named(method, ensemble=False)]
    return sorted(heuristic(_pair(forward, "forward").all, _pair(reverse, "reverse").all))


def _pairs(given: Any, name: str) -> Iterable[PairLinks]:
    if isinstance(given, os.PathLike) or (isinstance(given, str) and os.path.isfile(given)):
        return LinkFile(TextFile(os.fspath(given)))
    if isinstance(given, str):
        lines = given.removesuffix("\n").split("\n")
        return [_pair(line, f"{name} is no file, and") for line in lines]
    if not isinstance(given, Iterable):
        return [_pair(given, name)]
    items = list(given)
    if all(map(_is_link, items)):
        return [_pair(items, name)]
    return [_pair(item, f"{name}, pair {n}:") for n, item in enumerate(items, 1)]


def _pair(given: Any, place: str) -> PairLinks:
    if isinstance(given, str):
        try:
            return pair_links(parse_pharaoh(given))
        except ValueError as error:
            raise InputError(f"{place} {error}") from None
    links = given.links if isinstance(given, Alignment) else given
    links = list(links) if isinstance(links, Iterable) else [links]
    for link in links:
        if not (_is_link(link) and min(link) >= 0):
            raise UsageError(f"{place} has {link!r:.40} where a link such as (0, 1) should be")
    return PairLinks(frozenset(Link(int(i), int(j)) for i, j in links))


def _is_link(item: Any) -> bool:
    is_two = hasattr(item, "__len__") and len(item) == 2
    return is_two and not isinstance(item, set) and all(isinstance(n, Integral) for n in item)
