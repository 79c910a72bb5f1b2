"""The alignment error rate of Och and Ney (2003), summed over a corpus."""

from collections.abc import Iterable
from dataclasses import dataclass

from fairseq_align.links.link import PairLinks


@dataclass(frozen=True)
class Score:
    """Counts of links, and the rates that follow from them, in percent."""

    sentences: int
    links: int
    sure: int
    sure_found: int
    right: int  # links that are in the gold, as sure or as possible

    @property
    def precision(self) -> float:
        return _percent(self.right, self.links)

    @property
    def recall(self) -> float:
        return _percent(self.sure_found, self.sure)

    @property
    def f1(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0

    @property
    def aer(self) -> float:
        return 100 - _percent(self.sure_found + self.right, self.links + self.sure)

    def __str__(self) -> str:
        return (
            f"AER {self.aer:.1f}  precision {self.precision:.1f}  recall {self.recall:.1f}  "
            f"F1 {self.f1:.1f}  ({self.sentences} sentences, {self.links} links)"
        )


def score(pairs: Iterable[tuple[PairLinks, PairLinks]]) -> Score:
    """Score (hypothesis, gold) pairs. A hypothesis's possible links count like its sure ones."""
    sentences = links = sure = sure_found = right = 0
    for hypothesis, gold in pairs:
        found = hypothesis.all
        sentences += 1
        links += len(found)
        sure += len(gold.sure)
        sure_found += len(found & gold.sure)
        right += len(found & gold.all)
    return Score(sentences, links, sure, sure_found, right)


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
