"""Forced alignment: the links of given translations, computed without beam search."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from fairseq.data import Dictionary
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fairseq_align.generation.extraction import (
    Matrix,
    PairAttention,
    read_choices,
    uses_null,
)
from fairseq_align.generation.frame import Frame
from fairseq_align.generation.heads import is_default
from fairseq_align.generation.windows import Window, read_in_windows
from fairseq_align.links.choice import DEFAULT_HEADS, HeadChoice
from fairseq_align.runtime.streaming import by_lengths
from fairseq_align.text.subwords import Pieces

_BATCH_TOKENS = 3000
_CPU_BATCH_TOKENS = 1500  # a smaller batch has less padding, and fits the CPU's cache
_DEFAULT_WINDOW = 32  # used when the lengths of the training pairs are not known

_IdPair = tuple[list[int], list[int]]  # without their frame


class WindowLimits(NamedTuple):
    """Pairs with more than `longest` tokens on a side are read in windows of `window` tokens."""

    longest: int
    window: int


class ForcedAligner:
    """Reads the attention of one network, or of an ensemble, for one translation direction.

    Args:
        reach: when and how long pairs are read in windows. By default, only those that exceed
            the networks' positions are.
        choice: the attention heads to read.
        frame: the special tokens around the text. By default, only the end of each sentence.
    """

    def __init__(
        self,
        models: Sequence[Any],
        reach: WindowLimits | None = None,
        choice: HeadChoice = DEFAULT_HEADS,
        frame: Frame | None = None,
    ) -> None:
        self.models, self.choice = models, choice
        for model in models:
            is_default(choice, model)  # refuses heads that the network lacks
        self.source_dictionary: Dictionary = models[0].encoder.dictionary
        self.target_dictionary: Dictionary = models[0].decoder.dictionary
        self.frame = frame = frame or Frame.plain(self.target_dictionary)
        marks = frame.before_source + frame.after_source, frame.before_target + frame.after_target
        positions = int(min(min(model.max_positions()) for model in models))
        self.max_tokens: int = positions - max(map(len, marks))
        reach = reach or WindowLimits(self.max_tokens, _DEFAULT_WINDOW)
        self.reach = WindowLimits(*(min(tokens, self.max_tokens) for tokens in reach))

    @property
    def device(self) -> torch.device:
        """The device that the networks are on."""
        return next(self.models[0].parameters()).device

    def read(self, pairs: Sequence[tuple[Pieces, Pieces]]) -> list[PairAttention]:
        """Return the attention of each (source, target) pair, in order. Neither may be empty."""
        return [found for (found,) in self.read_each(pairs, [self.choice])]

    def read_each(
        self, pairs: Sequence[tuple[Pieces, Pieces]], choices: Sequence[HeadChoice]
    ) -> list[list[PairAttention]]:
        """Return each pair's attention for each of `choices`."""
        short: dict[int, _IdPair] = {}
        long: dict[int, _IdPair] = {}
        for n, (source, target) in enumerate(pairs):
            ids = self.source_ids(source), _ids(target.tokens, self.target_dictionary)
            if max(map(len, ids)) <= self.reach.longest:
                short[n] = ids
            else:
                long[n] = ids
        attention = dict(zip(short, self._read_whole(list(short.values()), choices), strict=True))
        by_choice = [self._read_long(long, choice) for choice in choices]
        attention |= {n: [found[n] for found in by_choice] for n in long}
        nulls = [uses_null(self.models, choice) for choice in choices]
        return [
            [
                PairAttention(*read, s.words, t.words)
                for read in zip(attention[n], nulls, strict=True)
            ]
            for n, (s, t) in enumerate(pairs)
        ]

    def source_ids(self, source: Pieces) -> list[int]:
        """Return the id of each subword, without the frame."""
        return _ids(source.tokens, self.source_dictionary)

    def pad(self, sources: Sequence[list[int]]) -> Tensor:
        """Add the frame to each source. Return a ``(batch, source)`` tensor on the device."""
        pad, frame = self.source_dictionary.pad(), self.frame
        side = "left" if getattr(self.models[0].encoder, "left_pad", True) else "right"
        framed = [_tensor([*frame.before_source, *ids, *frame.after_source]) for ids in sources]
        return pad_sequence(framed, True, pad, side).to(self.device)

    def _read_whole(
        self, pairs: Sequence[_IdPair], choices: Sequence[HeadChoice]
    ) -> list[Sequence[Matrix]]:
        budget = _CPU_BATCH_TOKENS if self.device.type == "cpu" else _BATCH_TOKENS
        attention: dict[int, Sequence[Matrix]] = {}
        for batch in by_lengths([(len(s), len(t)) for s, t in pairs], budget):
            sources, targets = zip(*(pairs[n] for n in batch), strict=True)
            found = read_choices(
                self.models,
                self.pad(sources),
                list(map(_tensor, targets)),
                choices,
                frame=self.frame,
            )
            attention.update(zip(batch, zip(*found, strict=True), strict=True))
        return [attention[n] for n in range(len(pairs))]

    def _read_long(self, pairs: dict[int, _IdPair], choice: HeadChoice) -> dict[int, Matrix]:
        def read(windows: dict[int, Window]) -> list[Matrix]:
            parts = [(pairs[n][0][at.columns], pairs[n][1][at.rows]) for n, at in windows.items()]
            return [attention for (attention,) in self._read_whole(parts, [choice])]

        lengths = {n: (len(source), len(target)) for n, (source, target) in pairs.items()}
        return read_in_windows(read, lengths, self.reach.window)


def _ids(tokens: list[str], dictionary: Dictionary) -> list[int]:
    # A "<pad>" or "</s>" in the user's text is an unknown word, and not a special token.
    unknown, known = dictionary.unk(), dictionary.indices
    ids = [known.get(token, unknown) for token in tokens]
    return [i if i > unknown else unknown for i in ids]


def _tensor(ids: list[int]) -> Tensor:
    return torch.from_numpy(np.array(ids))
