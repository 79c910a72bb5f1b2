"""The link type, and links between subwords and between words."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Link(NamedTuple):
    """A source word and a target word that translate each other, counted from 0."""

    source: int
    target: int

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"


def flip(links: Iterable[Link]) -> frozenset[Link]:
    return frozenset(Link(target, source) for source, target in links)


@dataclass(frozen=True)
class PairLinks:
    """The links of one sentence pair. As a string, it is a line of Pharaoh format."""

    sure: frozenset[Link] = frozenset()
    possible: frozenset[Link] = frozenset()  # those that are not also sure
    confidences: Mapping[Link, float] = field(default_factory=dict, compare=False)  # if given

    @property
    def all(self) -> frozenset[Link]:
        return self.sure | self.possible

    def is_empty(self) -> bool:
        return not (self.sure or self.possible)

    def __str__(self) -> str:
        return " ".join(
            f"{link.source}{'-' if link in self.sure else 'p'}{link.target}"
            for link in sorted(self.all)
        )


def to_words(
    links: Iterable[tuple[int, int]], source_words: Sequence[int], target_words: Sequence[int]
) -> frozenset[Link]:
    """Link two words if any of their subwords are. Each sequence gives every subword's word."""
    return frozenset(Link(source_words[i], target_words[j]) for i, j in links)


def to_subwords(
    links: Iterable[Link], source_words: Sequence[int], target_words: Sequence[int]
) -> list[Link]:
    """Link every subword of a word to every subword of its partners."""
    sources, targets = _subwords_by_word(source_words), _subwords_by_word(target_words)
    return sorted(Link(i, j) for s, t in links for i in sources[s] for j in targets[t])


def _subwords_by_word(words: Sequence[int]) -> dict[int, list[int]]:
    subwords = defaultdict(list)
    for subword, word in enumerate(words):
        subwords[word].append(subword)
    return subwords
