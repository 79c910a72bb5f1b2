"""A pretrained encoder as a component of a model. Its classifier can also combine the others."""

import gc
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import TypeVar

import numpy as np
import torch

from fairseq_align.aligners import EncoderSpec
from fairseq_align.aligners.classifier.model import SUREST_MARKS
from fairseq_align.aligners.encoder.batching import in_batches
from fairseq_align.aligners.encoder.comparison import EncoderComparison
from fairseq_align.aligners.encoder.features import batched, features, with_others
from fairseq_align.aligners.encoder.layers import use_int8
from fairseq_align.aligners.encoder.pretrained import Pretrained
from fairseq_align.aligners.encoder.states import Side, WordStates
from fairseq_align.aligners.encoder.weights import Weights
from fairseq_align.aligners.interface import (
    Comparison,
    Document,
    Floats,
    LinkProbabilities,
    Posteriors,
)
from fairseq_align.errors import InputError
from fairseq_align.runtime.devices import choose_device
from fairseq_align.runtime.matmul import has_quick_int8
from fairseq_align.runtime.memory import release_memory
from fairseq_align.text.words import Pair

logger = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

_TEMPERATURE = 0.05
_BATCH_WORDS, _BATCH_TOKENS = 250, 1000  # words on each side, and subwords on both


class Encoder:
    """An `Aligner` that compares word vectors, as SimAlign does (Jalili Sabet et al., 2020)."""

    def __init__(self, pretrained: Pretrained, weights: Weights, device: str) -> None:
        self.pretrained, self.weights, self.device = pretrained, weights, device
        gc.collect()  # a model that was tuned is in a reference cycle, and holds much memory
        release_memory()
        tokenizer, model = pretrained.tokenizer, pretrained.model()
        try:
            weights.merge_into(model)
            self._classifier = weights.new_classifier(model.config.hidden_size)
            self._kind_classifier = weights.new_kind_classifier(model.config.hidden_size)
        except (AttributeError, KeyError, RuntimeError):
            name, path = pretrained.spec.name, pretrained.spec.weights
            raise InputError(f"{path} was not made for {name}. Copy the folder again") from None
        # Only an encoder with a classifier is rounded, so that stored models keep their links.
        if self._classifier and device == "cpu" and has_quick_int8():
            use_int8(model)
        self.states = WordStates(
            tokenizer, model.to(device), self.can_join, _BATCH_TOKENS, weights.joins_thai
        )

    @classmethod
    def load(cls, spec: EncoderSpec, device: str | None) -> "Encoder":
        """Load an encoder and its adapters and classifier. Download the encoder if needed."""
        logger.info(f"Loading the encoder {spec.name}")
        device, pretrained = choose_device(device), Pretrained(spec)
        return cls(pretrained, Weights.of(pretrained), device)

    def with_weights(self, weights: Weights) -> "Encoder":
        """Return a copy of this encoder with other adapter and classifier weights."""
        return Encoder(self.pretrained, weights, self.device)

    @property
    def can_join(self) -> bool:
        """Whether the encoder has a classifier, which `join` needs."""
        return self._classifier is not None

    @property
    def knows_gold(self) -> bool:
        """Whether the encoder's classifier has learned a user's annotation style."""
        return self._classifier is not None and bool(self._classifier.knows_gold)

    @property
    def knows_kinds(self) -> bool:
        """Whether the encoder can tell translations from attachments."""
        return self._kind_classifier is not None

    def posteriors(self, pairs: Sequence[Pair]) -> Iterator[Posteriors]:
        """Yield for each pair a softmax of the last layer's cosines, in each direction."""
        return self._in_batches(self._softmaxes, pairs, pairs)

    def join(
        self, pairs: Sequence[Pair], others: Iterator[Posteriors] | None
    ) -> Iterator[LinkProbabilities]:
        """Yield the classifier's link probabilities for each pair.

        Args:
            others: the mean posteriors of the model's other components, if it has any.
        """
        given = repeat(None) if others is None else (found.matrices for found in others)
        return self._in_batches(self._classified, zip(pairs, given, strict=False), pairs)

    def compare(self, source: Document, target: Document, shows_progress: bool) -> Comparison:
        """Encode two documents, for aligning their sentences."""
        return EncoderComparison(self.states, (source, target), shows_progress)

    def _in_batches(
        self, work: Callable[[list[T]], list[R]], items: Iterable[T], pairs: Sequence[Pair]
    ) -> Iterator[R]:
        lengths = [max(map(len, pair)) for pair in pairs]
        return in_batches(work, items, lengths, _BATCH_WORDS, self.states.model.device)

    def _sides(self, pairs: Sequence[Pair]) -> list[tuple[Side, Side]]:
        sides = self.states([side.words for pair in pairs for side in pair])
        return list(zip(sides[::2], sides[1::2], strict=True))

    def _softmaxes(self, pairs: list[Pair]) -> list[Posteriors]:
        likenesses = (s.vectors[-1] @ t.vectors[-1].T / _TEMPERATURE for s, t in self._sides(pairs))
        return [Posteriors(np.stack([each.softmax(0), each.softmax(1)])) for each in likenesses]

    def _classified(self, batch: list[tuple[Pair, Floats | None]]) -> list[LinkProbabilities]:
        assert self._classifier
        pairs, others = zip(*batch, strict=True)
        alone = [features(*sides) for sides in self._sides(pairs)]
        seen = batched(list(map(with_others, alone, others)))
        chances = self._classifier(seen).sigmoid()
        if not self.knows_gold:
            both_marks = seen.source[:, :, None, 0] * seen.target[:, None, :, 0]
            chances = chances.minimum(torch.where(both_marks > 0, SUREST_MARKS, 1))
        results = [chances.numpy()]
        if self._kind_classifier:
            seen = seen if others[0] is None else batched(alone)
            results.append(self._kind_classifier(seen).sigmoid().numpy())
        return [
            LinkProbabilities(*(each[row, : len(source), : len(target)] for each in results))
            for row, (source, target) in enumerate(pairs)
        ]
