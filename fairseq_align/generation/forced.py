"""Links for given translations, without beam search or the vocabulary projection."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from fairseq.data import Dictionary
from fairseq.data.data_utils import collate_tokens
from torch import Tensor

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
        attention: dict[int, Sequence[Matrix]] = {}
        for batch in by_length(sizes, _BATCH_TOKENS):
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
        ids = _ids(source.tokens, self.source_dictionary)
        return torch.nn.functional.pad(ids, (0, 1), value=self.source_dictionary.eos())

    def pad(self, sources: list[Tensor]) -> Tensor:
        """``(batch, source)``, on the networks' device."""
        encoder = self.models[0].encoder
        left = getattr(encoder, "left_pad", True)
        padded = collate_tokens(sources, self.source_dictionary.pad(), left_pad=left)
        return padded.to(next(encoder.parameters()).device)

    def _read_long(self, source: Tensor, target: Tensor, choice: HeadChoice) -> Matrix:
        def read(columns: slice, rows: slice) -> Matrix:
            window = self.pad([torch.cat([source[columns], source[-1:]])])
            return read_attention(self.models, window, [target[rows]], choice=choice)[0]

        return read_in_windows(read, len(source) - 1, len(target), self.reach.window)


def _ids(tokens: list[str], dictionary: Dictionary) -> Tensor:
    # A user's "<pad>" or "</s>" is only text.
    unknown, known = dictionary.unk(), dictionary.indices
    return torch.tensor([max(known.get(token, unknown), unknown) for token in tokens])
