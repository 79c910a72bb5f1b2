"""The Transformers or LSTMs of both directions, as an aligner."""

import logging
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import torch

from fairseq_align.aligners.int8 import round_linear_layers
from fairseq_align.aligners.interface import Floats, Posteriors
from fairseq_align.generation.exported import ExportedSearch
from fairseq_align.generation.extraction import PairAttention
from fairseq_align.generation.forced import ForcedAligner, WindowLimits
from fairseq_align.generation.heads import has_attention, require_attention
from fairseq_align.generation.reverse import ReverseAligner
from fairseq_align.generation.unsplit_text import SubwordCheck
from fairseq_align.links.choice import DEFAULT_HEADS, HeadChoice
from fairseq_align.links.link import Link, Links, flip
from fairseq_align.links.symmetrize import DIRECTIONS
from fairseq_align.models.hf.model import HfAlignModel
from fairseq_align.models.kernels import QuickLinear
from fairseq_align.runtime.matmul import has_quick_int8
from fairseq_align.runtime.streaming import runs
from fairseq_align.text.subwords import Pieces, Segmented, Splitter, split_pieces
from fairseq_align.text.words import Pair, Sentence

logger = logging.getLogger(__name__)

_CELLS_AT_ONCE = 10_000_000  # of attention; a batch of paragraphs would take gigabytes


class AttentionPosteriors(Posteriors):
    """One pair's attention, by direction. Links come from its subwords, as in the paper."""

    def __init__(self, attention: Mapping[str, PairAttention]) -> None:
        self._attention = attention

    @property
    def matrices(self) -> Floats:
        """``(directions, source words, target words)``."""
        found = ((name, pair.word_attention()) for name, pair in self._attention.items())
        return np.stack([matrix if name == "reverse" else matrix.T for name, matrix in found])

    def links(self, direction: str) -> Links:
        """Link each subword to the one that it attends to most, and so their words."""
        links = self._attention[direction].links()
        return flip(links) if direction == "reverse" else links

    def confidences(self, found: Mapping[str, Links]) -> dict[Link, float]:
        """Return for each link the mean of the directions' attention on it."""
        mean = self.matrices.mean(0).clip(max=1)
        return {link: float(mean[link]) for link in frozenset.union(*found.values())}


@dataclass(frozen=True)
class Networks:
    """The translation models of the "forward" direction, the "reverse" direction, or both.

    Attributes:
        files: the checkpoints of each direction.
        searches: CTranslate2's copies, which translate instead if the model was exported.
        unlearned: the directions that had too little training to translate.
    """

    directions: dict[str, ForcedAligner]
    subwords: Splitter | None
    files: Mapping[str, Sequence[Path]]
    searches: dict[str, ExportedSearch] = field(default_factory=dict)
    unlearned: Set[str] = frozenset()

    @classmethod
    def of_pretrained(
        cls,
        model: HfAlignModel,
        heads: HeadChoice,
        reach: WindowLimits | None = None,
        files: Sequence[Path] = (),
    ) -> "Networks":
        """Wrap a pretrained translator. Its refiner, if that is read, adds a reverse direction."""
        directions = {"forward": ForcedAligner([model], reach, heads)}
        if model.refiner and heads == DEFAULT_HEADS:
            directions["reverse"] = ReverseAligner([model], reach)
        return cls(directions, model.subwords[0], {"forward": files} if files else {})

    @property
    def pretrained(self) -> HfAlignModel | None:
        """The network, if it is a translator from transformers."""
        model = next(iter(self.directions.values())).models[0]
        return model if isinstance(model, HfAlignModel) else None

    @property
    def on_cpu(self) -> bool:
        """Whether all the networks are on the CPU."""
        return all(aligner.device.type == "cpu" for aligner in self.directions.values())

    def with_attention(self) -> list[str]:
        """Return the directions that can give links."""
        aligners = self.directions.items()
        return [name for name, aligner in aligners if all(map(has_attention, aligner.models))]

    def require_attention(self, directions: Sequence[str]) -> None:
        """Refuse directions that cannot give links."""
        for name in directions:
            require_attention(self.directions[name].models)

    def pieces(self, sentence: Sentence) -> Pieces:
        """Return the subwords of a sentence."""
        if isinstance(sentence, Segmented):
            return sentence.pieces
        return split_pieces(sentence, self.subwords)

    def _pair_pieces(self, pairs: Sequence[Pair]) -> list[tuple[Pieces, Pieces]]:
        own = self.pretrained.subwords[1] if self.pretrained else self.subwords
        split = self.pieces if own is self.subwords else partial(split_pieces, subwords=own)
        return [(self.pieces(source), split(target)) for source, target in pairs]

    def posteriors(
        self, pairs: Sequence[Pair], directions: Sequence[str] = DIRECTIONS
    ) -> Iterator[Posteriors]:
        """Yield the attention between the words of each pair. Only the `directions` named run."""
        pieces = self._pair_pieces(pairs)
        reverse = self.directions.get("reverse")
        for run in runs([len(s.tokens) * len(t.tokens) for s, t in pieces], _CELLS_AT_ONCE):
            if len(directions) == 2 and isinstance(reverse, ReverseAligner):
                found = reverse.read_both(pieces[run])
            else:
                found = {
                    name: self.directions[name].read(_in_order_of(pieces[run], name))
                    for name in directions
                }
            for n in range(len(pieces[run])):
                yield AttentionPosteriors({name: found[name][n] for name in directions})

    def by_head(
        self, direction: str, pairs: Sequence[Pair], choices: Sequence[HeadChoice]
    ) -> list[list[Posteriors]]:
        """For each pair, return one direction's posteriors under each of `choices`."""
        pieces = self._pair_pieces(pairs)
        found = self.directions[direction].read_each(_in_order_of(pieces, direction), choices)
        return [[AttentionPosteriors({direction: one}) for one in each] for each in found]

    def require_subwords(self, pairs: Sequence[Pair]) -> None:
        """Refuse whole words for networks whose dictionary has subwords that we cannot make."""
        if self.subwords is not None:
            return
        direction, aligner = next(iter(self.directions.items()))
        lines = [" ".join(pair[direction == "reverse"].words) for pair in pairs]
        remedy = "Pass its --sentencepiece-model or its --bpe-codes"
        SubwordCheck(aligner.source_dictionary).require_split(lines, remedy)

    @torch.no_grad()
    def translation_loss(self, pairs: Sequence[Pair]) -> float:
        """Return the mean loss of a token, if each pair's target is its source's translation."""
        direction, aligner = next(iter(self.directions.items()))
        model, frame, losses = aligner.models[0], aligner.frame, []
        pieces = self._pair_pieces(pairs)
        for source, target in _in_order_of(pieces, direction):
            source_ids = aligner.pad([aligner.source_ids(source)[: aligner.max_tokens]])
            ids = map(aligner.target_dictionary.index, target.tokens[: aligner.max_tokens])
            target_ids = source_ids.new_tensor([[*frame.before_target, *ids]])
            output = model(source_ids, source_ids.new_tensor([source_ids.shape[1]]), target_ids)
            log_probs = model.get_normalized_probs(output, log_probs=True)[0, :-1]
            losses.append(-log_probs.gather(1, target_ids[0, 1:, None]))
        return float(torch.cat(losses).mean())

    def use_int8(self) -> None:
        """Round the weights to 8-bit integers in place, if that is faster on this CPU."""
        if not (self.on_cpu and has_quick_int8()):
            logger.warning("--precision int8 changes nothing, as it needs an x86 CPU with AVX2")
            return
        if self.pretrained:
            round_linear_layers(self.pretrained.translator.modules())
        for aligner in self.directions.values():
            for model in aligner.models:
                for part in (model.encoder, model.decoder):  # a refiner is too narrow to gain
                    round_linear_layers(part.modules(), QuickLinear)


def _in_order_of(pairs: list[tuple[Pieces, Pieces]], direction: str) -> list[tuple[Pieces, Pieces]]:
    return [(target, source) for source, target in pairs] if direction == "reverse" else pairs
