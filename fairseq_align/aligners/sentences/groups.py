"""Finding the groups of sentences that translate each other, from the affinities of their words.

As in Moore (2002), a group's score says how much likelier its words are under IBM Model 1 than by
chance. An omitted sentence is there by chance, so its score is 0. All scores and costs are in nats.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairseq_align.aligners.interface import Comparison, Document, Floats, Integers
from fairseq_align.aligners.sentences.paths import Band, best_path, likely_band

LARGEST_GROUP = 6  # sentences on one side
CHANCE_SCORE = 0.5  # of a group whose words say nothing for it and nothing against it

_TRANSLATED_SHARE = 0.5  # of a group's words; the others are there by chance
_MERGE_COST, _GAP_COST, _OMISSION_COST = 2.0, 6.0, 2.0
# Lengths in characters differ as in Gale and Church (1993), but large differences are less rare.
_LENGTH_WEIGHT, _LENGTH_VARIANCE = 8.0, 12.0
# A word's affinity by chance is measured with a sample of the other document. Imagined unrelated
# words are added to that, because a short document has little else than the word's translation.
_SAMPLE_WORDS, _IMAGINED_WORDS = 2000, 100
_TILE_ROWS, _TILE_COLUMNS, _WORDS_AT_ONCE = 16, 48, 1000
_SIZES = np.arange(1, LARGEST_GROUP + 1)


class Group(NamedTuple):
    """The indices of some source sentences, and of their translations. An omission lacks one."""

    source: list[int]
    target: list[int]


class DocumentPair:
    """Two documents, and what each of a model's components can tell about them."""

    def __init__(
        self, source: Document, target: Document, comparisons: Sequence[Comparison]
    ) -> None:
        self._comparisons = comparisons
        self._sizes = [np.array(list(map(len, side))) for side in (source, target)]
        self._starts = [sizes.cumsum() - sizes for sizes in self._sizes]
        self._characters = [
            np.array([sum(map(len, words)) for words in side]) for side in (source, target)
        ]
        self._chances = [[self._chance(each, side) for side in (0, 1)] for each in comparisons]

    def groups(self, among: Group | None = None) -> list[Group]:
        """Return the groups in the order of the documents. Each sentence is in exactly one.

        Args:
            among: the sentences to align, by default all. Neither side may be empty.
        """
        chosen = [np.array(side) for side in among or (range(len(s)) for s in self._sizes)]
        band = likely_band(*(self._vectors(side, chosen[side]) for side in (0, 1)))
        scores = self._word_scores(chosen, band)
        scores -= _MERGE_COST * (_SIZES[:, None] + _SIZES - 2)
        costs = _GAP_COST, _OMISSION_COST
        # A passage may be missing, so a first path must show how the lengths compare.
        characters = [self._characters[side][chosen[side]] for side in (0, 1)]
        scores -= _length_costs(characters, band, best_path(band, scores, *costs))
        return [
            Group(chosen[0][top:bottom].tolist(), chosen[1][left:right].tolist())
            for (top, left), (bottom, right) in pairwise(best_path(band, scores, *costs))
        ]

    def score(self, group: Group, sides: Sequence[int] = (0, 1)) -> float:
        """Return the expected share of the words on `sides` that the group translates."""
        if not all(group):
            return 0.0
        odds = self.odds(*(self._words(side, np.array(group[side])) for side in (0, 1)))
        translated = _TRANSLATED_SHARE * np.concatenate([odds[side].mean(1) for side in sides])
        return float(np.mean(translated / (translated + 1 - _TRANSLATED_SHARE)))

    def _chance(self, comparison: Comparison, side: int) -> Floats:
        """Return ``(words,)``: the mean affinity of each word to the other document's words."""
        own, other = self._sizes[side].sum(), self._sizes[1 - side].sum()
        sample = np.linspace(0, other - 1, min(other, _SAMPLE_WORDS)).astype(np.int64)
        sums = []
        for words in np.array_split(np.arange(own), 1 + own // _WORDS_AT_ONCE):
            pair = (sample, words) if side else (words, sample)
            sums.append(comparison.affinities(*pair).sum(1 - side))
        imagined = _IMAGINED_WORDS * comparison.chance_affinity
        return (np.concatenate(sums) + imagined) / (len(sample) + _IMAGINED_WORDS)

    def odds(self, sources: Integers, targets: Integers) -> list[Floats]:
        """Return how much likelier each word is with each partner than by chance.

        The results are ``(sources, targets)`` and ``(targets, sources)``.
        """
        odds: list[list[Floats]] = [[], []]
        for comparison, chances in zip(self._comparisons, self._chances, strict=True):
            affinities = comparison.affinities(sources, targets)
            odds[0].append(affinities / chances[0][sources, None])
            odds[1].append(affinities.T / chances[1][targets, None])
        return [np.mean(side, 0) for side in odds]

    def _words(self, side: int, sentences: Integers) -> Integers:
        starts, sizes = self._starts[side][sentences], self._sizes[side][sentences]
        return np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())

    def _vectors(self, side: int, sentences: Integers) -> Floats:
        """Return ``(sentences, dim)``, without the mean, which shows only language and topic."""
        parts = []
        for comparison in self._comparisons:
            vectors = comparison.sentence_vectors(side)[sentences]
            vectors -= vectors.mean(0)
            parts.append(vectors / (np.linalg.norm(vectors, axis=1)[:, None] + 1e-6))
        return np.hstack(parts)

    def _word_scores(self, chosen: list[Integers], band: Band) -> Floats:
        """Return ``(cells, LARGEST_GROUP, LARGEST_GROUP)``, as `best_path` takes them."""
        ends = band.cells()
        scores = np.zeros((len(ends[0]), LARGEST_GROUP, LARGEST_GROUP), np.float32)
        for cells in _tiles(band):
            words, sizes, own_ends = [], [], []
            for side in (0, 1):
                first = max(ends[side][cells].min() - LARGEST_GROUP, 0)
                sentences = chosen[side][first : ends[side][cells].max()]
                words.append(self._words(side, sentences))
                sizes.append(self._sizes[side][sentences])
                own_ends.append(ends[side][cells] - first)
            of_source, of_target = self.odds(*words)
            scores[cells] = _log_odds(of_source, sizes, own_ends)
            scores[cells] += _log_odds(of_target, sizes[::-1], own_ends[::-1]).transpose(0, 2, 1)
        return scores


def _tiles(band: Band) -> Iterator[Integers]:
    """Yield the cells at which a group can end, in rectangles of a limited size."""
    rows, columns = band.cells()
    (cells,) = np.nonzero((rows > 0) & (columns > 0))
    for strip in np.split(cells, np.flatnonzero(np.diff(rows[cells] // _TILE_ROWS)) + 1):
        tiles = (columns[strip] - columns[strip].min()) // _TILE_COLUMNS
        yield from (strip[tiles == tile] for tile in np.unique(tiles))


def _log_odds(odds: Floats, sizes: list[Integers], ends: list[Integers]) -> Floats:
    """Return ``(cells, own sentences, other sentences)``: the log odds of one side's words.

    Args:
        odds: ``(own words, other words)``.
        sizes: the number of words in each own sentence, and in each other sentence.
        ends: for each cell, after how many own sentences and other sentences it is.
    """
    own_starts, other_starts = (side.cumsum() - side for side in sizes)
    sums = _sums_of_runs(np.add.reduceat(odds, other_starts, 1).T)
    means = sums / _sums_of_runs(sizes[1]).clip(min=1)[..., None]  # (other ends, runs, own words)
    by_word = np.log((1 - _TRANSLATED_SHARE + _TRANSLATED_SHARE * means).astype(np.float32))
    by_sentence = np.add.reduceat(by_word, own_starts, 2).transpose(2, 0, 1)
    return _sums_of_runs(by_sentence)[ends[0], :, ends[1]]


def _sums_of_runs(values: np.ndarray) -> np.ndarray:
    """Return ``(len(values) + 1, LARGEST_GROUP, ...)``: the sums of the last 1, 2, ... values."""
    totals = np.concatenate([np.zeros_like(values[:1]), values]).cumsum(0, np.float64)
    return totals[:, None] - totals[(np.arange(len(totals))[:, None] - _SIZES).clip(min=0)]


def _length_costs(characters: list[Integers], band: Band, path: Integers) -> Floats:
    """Return ``(cells, LARGEST_GROUP, LARGEST_GROUP)``, for the ratio of lengths along `path`."""
    steps = np.stack([np.diff(np.cumsum([0, *characters[n]])[path[:, n]]) for n in (0, 1)], 1)
    totals = steps[steps.all(1)].sum(0) + [side.mean() + 1 for side in characters]
    source, target = (
        (_sums_of_runs(side)[ends] * totals.max() / total + 1).astype(np.float32)
        for side, ends, total in zip(characters, band.cells(), totals, strict=True)
    )
    source, target = source[:, :, None], target[:, None]
    variance = _LENGTH_VARIANCE * (source + target) / 2
    return _LENGTH_WEIGHT * np.log1p((source - target) ** 2 / variance)
