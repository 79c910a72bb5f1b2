"""The alignment error rate of Och and Ney (2003), summed over a corpus."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import starmap
from operator import add

from fairseq_align.links.link import PairLinks

RATES = ("aer", "precision", "recall", "f1", "sentences", "links")
HEADLINE = (
    "AER {aer:.1f}  precision {precision:.1f}  recall {recall:.1f}  F1 {f1:.1f}  "
    "({sentences} sentences, {links} links)"
)


@dataclass(frozen=True)
class Score:
    """Counts of links, and the rates that follow from them, in percent. It prints as one line."""

    sentences: int = 0
    links: int = 0
    sure: int = 0
    sure_found: int = 0
    possible: int = 0  # the possible gold links that are not also sure
    possible_found: int = 0

    @property
    def right(self) -> int:
        """The number of found links that are sure or possible in the gold."""
        return self.sure_found + self.possible_found

    @property
    def precision(self) -> float:
        """The share of the links found that are `right`."""
        return _percent(self.right, self.links)

    @property
    def recall(self) -> float:
        """The share of the sure links that were found."""
        return _percent(self.sure_found, self.sure)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0

    @property
    def aer(self) -> float:
        """The alignment error rate. Lower is better."""
        return 100 - _percent(self.sure_found + self.right, self.links + self.sure)

    def __str__(self) -> str:
        return HEADLINE.format_map({key: getattr(self, key) for key in RATES})

    def __add__(self, other: "Score") -> "Score":
        return Score(*map(add, vars(self).values(), vars(other).values()))


def score_pair(hypothesis: PairLinks, gold: PairLinks) -> Score:
    """Return the score of one pair. The possible links of `hypothesis` count like its sure ones."""
    found = hypothesis.all
    sure, possible = gold.sure, gold.possible
    return Score(1, len(found), len(sure), len(found & sure), len(possible), len(found & possible))


def score(pairs: Iterable[tuple[PairLinks, PairLinks]]) -> Score:
    """Return the total score of (hypothesis, gold) pairs."""
    return sum(starmap(score_pair, pairs), Score())


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
