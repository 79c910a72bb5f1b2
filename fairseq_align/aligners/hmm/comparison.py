"""Comparing the words and the sentences of two documents by the HMM's counts."""

from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from fairseq_align.aligners.hmm.spelling import LONG_PREFIX, find_rows, spell
from fairseq_align.aligners.interface import Document, Floats, Integers

if TYPE_CHECKING:
    from fairseq_align.aligners.hmm.model import Hmm

_DIMENSIONS = 1024


class HmmComparison:
    """A `Comparison` that uses only the HMM's odds for pairs of words, and not its jumps."""

    chance_affinity = 1.0

    def __init__(self, hmm: "Hmm", source: Document, target: Document) -> None:
        self._hmm, self._documents = hmm, (source, target)
        # Each document's different words, and for each of its tokens an index into those.
        words = (np.array(list(chain(*side)), object) for side in self._documents)
        self._vocabularies, self._tokens = zip(
            *(np.unique(side, return_inverse=True) for side in words), strict=True
        )

    def affinities(self, sources: Integers, targets: Integers) -> Floats:
        """Return ``(sources, targets)``: how much more often than by chance they were linked."""
        ours, rows = np.unique(self._tokens[0][sources], return_inverse=True)
        theirs, columns = np.unique(self._tokens[1][targets], return_inverse=True)
        odds = self._hmm.word_odds(self._vocabularies[0][ours], self._vocabularies[1][theirs])
        return odds[rows][:, columns]

    def sentence_vectors(self, side: int) -> Floats:
        """Return ``(sentences, dim)``: hashed bags of target words, in which rare words count most.

        A source word stands for its likeliest translation, or for itself if it is unknown.
        """
        hmm, document = self._hmm, self._documents[side]
        hashes = spell(self._vocabularies[side])[self._tokens[side], LONG_PREFIX]
        if side == 0:
            rows = find_rows(hmm.hashes, hashes)
            is_known = rows < len(hmm.hashes)
            hashes[is_known] = hmm.hashes[hmm.likeliest_targets[rows[is_known]]]
        _, kinds, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        sentences = np.repeat(np.arange(len(document)), list(map(len, document)))
        vectors = np.zeros((len(document), _DIMENSIONS), np.float32)
        weights = np.log1p(len(document) / counts[kinds]) * np.where(hashes >> 63, -1, 1)
        np.add.at(vectors, (sentences, hashes % _DIMENSIONS), weights)
        return vectors
