"""Symmetrizing the links of two directions. Both are given in source-target order."""

from collections.abc import Callable, Iterable
from functools import partial
from heapq import heappop, heappush

from fairseq_align.errors import UsageError
from fairseq_align.links.link import Link, Links

DIRECTIONS = ("forward", "reverse")
# Which of a link's two words must still be unlinked for it to be added: `any` or `all`.
Rule = Callable[[Iterable[bool]], bool]

_NEIGHBOURS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))


def _grow(forward: Links, reverse: Links, *, beside: Rule, final: Rule | None = None) -> Links:
    """Start from the intersection, and add links of the union.

    Args:
        beside: the rule for links next to one that is already taken.
        final: the rule for the remaining links. With None, they are not added.
    """
    taken = set(forward & reverse)
    candidates = forward ^ reverse
    sources, targets = {i for i, _ in taken}, {j for _, j in taken}

    def take(link: Link, rule: Rule) -> bool:
        if not rule((link.source not in sources, link.target not in targets)):
            return False
        taken.add(link)
        sources.add(link.source)
        targets.add(link.target)
        return True

    waiting = sorted(taken)  # a heap, so that links are visited in sentence order
    while waiting and candidates:
        i, j = heappop(waiting)
        for di, dj in _NEIGHBOURS:
            if (i + di, j + dj) in candidates and take(Link(i + di, j + dj), beside):
                heappush(waiting, Link(i + di, j + dj))
    if final:
        for link in sorted(forward) + sorted(reverse):
            take(link, final)
    return frozenset(taken)


METHODS: dict[str, Callable[[Links, Links], Links]] = {
    "intersection": frozenset.intersection,
    "union": frozenset.union,
    # As in Moses and fast_align's atools.
    "grow-diag": partial(_grow, beside=any),
    "grow-diag-final": partial(_grow, beside=any, final=any),
    "grow-diag-final-and": partial(_grow, beside=any, final=all),
    # As in the scripts behind most published error rates.
    "grow-diagonal": partial(_grow, beside=all),
    "grow-diagonal-final": partial(_grow, beside=all, final=all),
}
DEFAULT_METHOD = "grow-diagonal"
# This is no heuristic on links, but a classifier on the mean posteriors of a model's components.
ENSEMBLE = "ensemble"


def method_named(name: str, ensemble: bool = True) -> str:
    """Return `name`, or refuse it if there is no such method. `ensemble` allows `ENSEMBLE` too."""
    names = [ENSEMBLE] * ensemble + list(METHODS)
    if name not in names:
        raise UsageError(f"there is no method {name!r}. Choose from {', '.join(names)}")
    return name


def require_ensemble(method: str | None, direction: str | None = None) -> None:
    """Refuse a method or a direction with which an encoder would have no effect."""
    if method not in (None, ENSEMBLE) or direction not in (None, "both"):
        raise UsageError(
            f"an encoder is used only if both directions are symmetrized by {ENSEMBLE}"
        )
