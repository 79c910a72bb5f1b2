"""The Python interface to scoring and symmetrizing. It takes links in any of their usual forms."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.links.file_score import EmptyLines, score_file
from fairseq_align.links.formats import parse_pharaoh
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.links.reader import LinkFile, pair_links
from fairseq_align.links.score import Score
from fairseq_align.links.symmetrize import DEFAULT_METHOD, METHODS, method_named
from fairseq_align.text.fitting import checked_against
from fairseq_align.text.linked import sentences_of
from fairseq_align.text.results import Alignment

OnePair = Alignment | str | Iterable[tuple[int, int]]
ManyPairs = os.PathLike[str] | Iterable[OnePair]


def score(
    links: OnePair | ManyPairs,
    gold: OnePair | ManyPairs,
    *,
    links_base: int | None = None,
    gold_base: int | None = None,
    flip_gold: bool | None = None,
    reviewed_only: bool | None = None,
) -> Score:
    """Return the alignment error rate, precision, recall and F1 of `links`, in percent.

    `links` and `gold` are each a file of links, the links of one pair, or an iterable with the
    links of each pair. One pair's links are an `Alignment`, a Pharaoh string such as
    ``"0-0 1p2"``, or tuples of indices.

    Args:
        links_base: the index of the first word in `links`: 0 or 1.
        gold_base: the index of the first word in `gold`.
        flip_gold: whether `gold` is in target-source order.
        reviewed_only: whether to leave out the pairs that have no gold links.

    Raises:
        InputError: if the two differ in length, or the gold has no sure link. Also if one of the
            keyword arguments is needed, because the links leave its value in doubt.
    """
    found, alignments = _link_file(links, "links", links_base)
    right, _ = _link_file(gold, "gold", gold_base)
    right = replace(right, flip=flip_gold, flip_flag="flip_gold=", gaps="close")
    if alignments:
        right = checked_against(right, list(map(sentences_of, alignments)), "links")
    empty_lines = EmptyLines(reviewed_only, ("reviewed_only=True", "reviewed_only=False"))
    return score_file(found, right, empty_lines).total


def symmetrize(forward: OnePair, reverse: OnePair, method: str = DEFAULT_METHOD) -> list[Link]:
    """Return the sorted links of one pair, from the links of its two directions.

    Args:
        forward: the links of the source-to-target model.
        reverse: the links of the target-to-source model, also in source-target order.
        method: such as ``"intersection"``, ``"union"`` or ``"grow-diag-final-and"``.
    """
    heuristic = METHODS[method_named(method, ensemble=False)]
    return sorted(heuristic(_pair(forward, "forward").all, _pair(reverse, "reverse").all))


@dataclass(frozen=True)
class _LinesInMemory(TextFile):
    """Lets links from a program go through the same checks as links from a file."""

    lines: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[str]:
        return iter(self.lines)


def _link_file(given: Any, name: str, base: int | None) -> tuple[LinkFile, list[Alignment]]:
    """Return the argument `name` as a file of links, and its alignments if it consists of those."""
    if base not in (None, 0, 1):
        raise UsageError(f"{name}_base must be 0 or 1, not {base!r}")
    if isinstance(given, os.PathLike) or (isinstance(given, str) and os.path.isfile(given)):
        return LinkFile(TextFile(os.fspath(given)), base, base_flag=f"{name}_base="), []

    items: list[Any]
    if isinstance(given, str):
        items = given.removesuffix("\n").split("\n")
        pairs = [_pair(line, f"{name} is no file, and") for line in items]
    else:
        items = list(given) if isinstance(given, Iterable) else [given]
        if all(map(_is_link, items)):
            items = [items]
        pairs = [_pair(item, f"{name}, pair {n}:") for n, item in enumerate(items, 1)]
    alignments = [item for item in items if isinstance(item, Alignment)]
    if len(alignments) == len(items):
        base = 0
    else:
        alignments = []
    file = _LinesInMemory(name, lines=tuple(map(str, pairs)))
    return LinkFile(file, base, base_flag=f"{name}_base="), alignments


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
