"""Links for given translations, without beam search or the vocabulary projection."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from fairseq.data import Dictionary
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fairseq_align.files.streaming import by_length
from fairseq_align.generation.extraction import (
    Matrix,
    Reading,
    read_attention,
    read_choices,
    uses_null,
)
from fairseq_align.generation.heads import is_usual
from fairseq_align.generation.windows import read_in_windows
from fairseq_align.links.choice import USUAL, HeadChoice
from fairseq_align.text.subwords import Pieces

_BATCH_TOKENS = 3000
_CPU_BATCH_TOKENS = 1500  # less padding, and it fits the cache
_WINDOW = 32  # where the lengths of the training pairs are not known


class Reach(NamedTuple):
    """Pairs with more than `longest` tokens on a side are read in windows of `window` tokens."""

    longest: int
    window: int


class ForcedAligner:
    """Reads the attention of one direction: one network, or an ensemble."""

    def __init__(
        self, models: Sequence[Any], reach: Reach | None = None, choice: HeadChoice = USUAL
    ) -> None:
        self.models, self.choice = models, choice
        for model in models:
            is_usual(choice, model)  # refuses heads that the network lacks
        self.source_dictionary: Dictionary = models[0].encoder.dictionary
        self.target_dictionary: Dictionary = models[0].decoder.dictionary
        self.max_tokens: int = int(min(min(model.max_positions()) for model in models)) - 1
        reach = reach or Reach(self.max_tokens, _WINDOW)
        self.reach = Reach(*(min(tokens, self.max_tokens) for tokens in reach))

    @property
    def device(self) -> torch.device:
        return next(self.models[0].parameters()).device

    def read(self, pairs: Sequence[tuple[Pieces, Pieces]]) -> list[Reading]:
        """Give a reading for each (source, target), in order. Neither side may be empty."""
        return [reading for (reading,) in self.read_each(pairs, [self.choice])]

    def read_each(
        self, pairs: Sequence[tuple[Pieces, Pieces]], choices: Sequence[HeadChoice]
    ) -> list[list[Reading]]:
        """Give for each pair a reading by each of `choices`."""
        sources = [self.source_ids(source) for source, _ in pairs]
        targets = [_ids(target.tokens, self.target_dictionary) for _, target in pairs]
        sizes = [max(len(source.tokens), len(target.tokens)) for source, target in pairs]
        on_cpu = self.device.type == "cpu"
        attention: dict[int, Sequence[Matrix]] = {}
        for batch in by_length(sizes, _CPU_BATCH_TOKENS if on_cpu else _BATCH_TOKENS):
            whole = [i for i in batch if sizes[i] <= self.reach.longest]
            if whole:
                padded = self.pad([sources[i] for i in whole])
                found = read_choices(self.models, padded, [targets[i] for i in whole], choices)
                attention.update(zip(whole, zip(*found, strict=True), strict=True))
            for i in set(batch) - set(whole):
                attention[i] = [self._read_long(sources[i], targets[i], c) for c in choices]
        nulls = [uses_null(self.models, choice) for choice in choices]
        return [
            [Reading(*read, s.words, t.words) for read in zip(attention[i], nulls, strict=True)]
            for i, (s, t) in enumerate(pairs)
        ]

    def source_ids(self, source: Pieces) -> Tensor:
        """``(tokens + 1,)``, with the end of the sentence."""
        return _ids(source.tokens, self.source_dictionary, self.source_dictionary.eos())

    def pad(self, sources: list[Tensor]) -> Tensor:
        """``(batch, source)``, on the networks' device."""
        side = "left" if getattr(self.models[0].encoder, "left_pad", True) else "right"
        return pad_sequence(sources, True, self.source_dictionary.pad(), side).to(self.device)

    def _read_long(self, source: Tensor, target: Tensor, choice: HeadChoice) -> Matrix:
        def read(columns: slice, rows: slice) -> Matrix:
            window = self.pad([torch.cat([source[columns], source[-1:]])])
            return read_attention(self.models, window, [target[rows]], choice=choice)[0]

        return read_in_windows(read, len(source) - 1, len(target), self.reach.window)


def _ids(tokens: list[str], dictionary: Dictionary, *end: int) -> Tensor:
    # A user's "<pad>" or "</s>" is only text.
    unknown, known = dictionary.unk(), dictionary.indices
    ids = [known.get(token, unknown) for token in tokens]
    return torch.from_numpy(np.array([*(i if i > unknown else unknown for i in ids), *end]))
