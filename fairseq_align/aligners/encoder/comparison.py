"""Comparing the words and the sentences of two documents by an encoder's vectors."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from fairseq_align.aligners.encoder.batching import in_batches
from fairseq_align.aligners.encoder.states import WordStates
from fairseq_align.aligners.interface import Document, Floats, Integers
from fairseq_align.files.progress import progress

_TEMPERATURE = 0.05
_BATCH_WORDS = 500


class EncoderComparison:
    """A `Comparison` that encodes each sentence once, and keeps its words' vectors."""

    chance_affinity = 50.0

    def __init__(
        self, states: WordStates, documents: tuple[Document, Document], shows_progress: bool
    ) -> None:
        width = states.model.config.hidden_size
        self._words = [
            torch.empty(sum(map(len, side)), width, dtype=torch.half) for side in documents
        ]
        self._sentences = [np.empty((len(side), width), np.float32) for side in documents]
        for document, words, means in zip(documents, self._words, self._sentences, strict=True):
            encoded = _encoded(states, document)
            if shows_progress:
                encoded = iter(progress(encoded, "Encoding", len(document)))
            start = 0
            for number, (vectors, mean) in enumerate(encoded):
                words[start : start + len(vectors)], means[number] = vectors, mean
                start += len(vectors)

    def affinities(self, sources: Integers, targets: Integers) -> Floats:
        """Return ``(sources, targets)``, which grow exponentially with the words' cosines."""
        cosines = self._words[0][sources].float() @ self._words[1][targets].float().T
        return cosines.div_(_TEMPERATURE).exp_().numpy()

    def sentence_vectors(self, side: int) -> Floats:
        """Return ``(sentences, dim)``, the mean of each sentence's word vectors."""
        return self._sentences[side]


def _encoded(states: WordStates, document: Document) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield for each sentence its words' vectors, and the mean of their states."""

    def encode(sentences: list[Sequence[str]]) -> list[tuple[Tensor, Tensor]]:
        return [(side.vectors[-1].half(), side.context.mean(0)) for side in states(sentences)]

    return in_batches(encode, document, list(map(len, document)), _BATCH_WORDS, states.model.device)
