"""The link type, and links between subwords and between words."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple


class Link(NamedTuple):
    """A source word and a target word that translate each other, counted from 0."""

    source: int
    target: int

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"


Links = frozenset[Link]
WordPair = tuple[tuple[str, ...], tuple[str, ...]]  # the source words and the target words
FunctionWords = Literal["attach", "skip"]  # whether to make the links that are attachments
_written = lru_cache(1 << 12)(Link.__str__)


def flip(links: Iterable[Link]) -> Links:
    """Return `links` with source and target swapped."""
    return frozenset(Link(target, source) for source, target in links)


@dataclass(frozen=True)
class PairLinks:
    """The links of one sentence pair. As a string, it is a line of Pharaoh format.

    Args:
        possible: the possible links that are not also sure.
        confidences: the confidence of each link, where it is known. An aligner also gives the
            confidences of the links that it nearly made.
        reviewed: whether a person has finished the pair, or None if the file does not say.
        words: the words that the links count, if the file records them.
        attachments: the links that join a function word to a phrase and not to its own
            translation, if the aligner can tell.
    """

    sure: Links = frozenset()
    possible: Links = frozenset()
    confidences: Mapping[Link, float] = field(default_factory=dict, compare=False)
    reviewed: bool | None = field(default=None, compare=False)
    words: WordPair | None = field(default=None, compare=False)
    attachments: Links = field(default=frozenset(), compare=False)

    @property
    def all(self) -> Links:
        """The sure links and the possible ones."""
        return self.sure | self.possible

    @property
    def is_reviewed(self) -> bool:
        """For gold links: whether the pair is known to be finished, or else has any links."""
        return not self.is_empty() if self.reviewed is None else self.reviewed

    @property
    def doubtful(self) -> Links:
        """The links that were nearly made."""
        return frozenset(self.confidences) - self.all

    def above(self, threshold: float) -> "PairLinks":
        """Return all links, including doubtful ones, whose confidence is at least `threshold`."""
        kept = frozenset(link for link, rating in self.confidences.items() if rating >= threshold)
        return PairLinks(kept, confidences=self.confidences, attachments=self.attachments & kept)

    def flipped(self) -> "PairLinks":
        """Return the same links with source and target swapped."""
        confidences = {Link(j, i): confidence for (i, j), confidence in self.confidences.items()}
        words = self.words and (self.words[1], self.words[0])
        sure, possible, attachments = map(flip, (self.sure, self.possible, self.attachments))
        return PairLinks(sure, possible, confidences, self.reviewed, words, attachments)

    def is_empty(self) -> bool:
        """Return whether the pair has neither sure nor possible links."""
        return not (self.sure or self.possible)

    def __str__(self) -> str:
        if not self.possible:
            return " ".join(map(_written, sorted(self.sure)))
        return " ".join(
            f"{link.source}{'-' if link in self.sure else 'p'}{link.target}"
            for link in sorted(self.all)
        )


def to_words(
    links: Iterable[tuple[int, int]], source_words: Sequence[int], target_words: Sequence[int]
) -> Links:
    """Return links between words, from `links` between subwords.

    Two words are linked if any of their subwords are. `source_words` and `target_words` give the
    index of each subword's word.
    """
    return frozenset(Link(source_words[i], target_words[j]) for i, j in links)


def to_subwords(
    links: Iterable[Link], source_words: Sequence[int], target_words: Sequence[int]
) -> list[Link]:
    """Return links from every subword of a word to every subword of the words linked to it."""
    sources, targets = _subwords_by_word(source_words), _subwords_by_word(target_words)
    return sorted(Link(i, j) for s, t in links for i in sources[s] for j in targets[t])


def _subwords_by_word(words: Sequence[int]) -> dict[int, list[int]]:
    subwords = defaultdict(list)
    for subword, word in enumerate(words):
        subwords[word].append(subword)
    return subwords
