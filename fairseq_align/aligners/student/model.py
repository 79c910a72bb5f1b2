"""A trained student. It needs neither the encoder nor torch."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from fairseq_align.aligners.classifier.model import SUREST_MARKS, LinkClassifier
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.interface import Floats, LinkProbabilities
from fairseq_align.aligners.student.graph import MARK, VECTOR_PART, Evidence, Vocabulary, graph_of
from fairseq_align.aligners.student.network import EMBEDDINGS, compiled_layer, logits, shapes
from fairseq_align.files.arrays import load_arrays

_PAIRS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Student:
    """Makes links like its teacher's, from the results of the components that are faster.

    Args:
        weights: of its network, by name.
        knows_kinds: whether it has learned to tell translations from attachments.
    """

    vocabulary: Vocabulary
    weights: dict[str, Floats]
    knows_kinds: bool

    def join(
        self, evidence: Iterable[Evidence], hmm: Hmm, classifier: LinkClassifier
    ) -> Iterator[LinkProbabilities]:
        """Yield the link probabilities of each pair."""
        remaining = iter(evidence)
        while batch := list(islice(remaining, _PAIRS_AT_ONCE)):
            graph, cells = graph_of(batch, self.vocabulary, hmm, classifier)
            words = np.hstack([graph.words, self.weights[EMBEDDINGS][graph.embedded].sum(1)])
            found = np.array(logits(graph, words, self.weights, compiled_layer))
            chances = (1 + np.tanh(found / 2)) / 2
            if not classifier.knows_gold:
                both_marks = graph.words[graph.ends, MARK].all(0)
                chances[0, both_marks] = chances[0, both_marks].clip(max=SUREST_MARKS)
            first = 0
            for (_, _, odds), own in zip(batch, cells, strict=True):
                matrices = np.zeros((2, *odds.shape), np.float32)
                matrices.reshape(2, -1)[:, own] = chances[:, first : first + len(own)]
                first += len(own)
                yield LinkProbabilities(matrices[0], matrices[1] if self.knows_kinds else None)

    def save(self, path: Path) -> None:
        """Write the student as a numpy archive."""
        arrays: dict[str, Any] = self.vocabulary._asdict() | self.weights
        np.savez(path, knows_kinds=self.knows_kinds, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Student":
        """Read what `save` wrote, or refuse a damaged file. Compiled code checks no shapes."""
        with load_arrays(path) as arrays:
            words, vectors, frequent = (arrays.pop(name) for name in Vocabulary._fields)
            knows_kinds = bool(arrays.pop("knows_kinds"))
            layout = {name: (shape, "f4") for name, shape in shapes(len(frequent)).items()}
            if (
                {name: (array.shape, array.dtype) for name, array in arrays.items()} != layout
                or not (len(words) and len(frequent))
                or vectors[:, :VECTOR_PART].shape != (len(words) + 1, VECTOR_PART)
            ):
                raise ValueError("its weights do not fit")
        return cls(Vocabulary(words, vectors, frequent), arrays, knows_kinds)
