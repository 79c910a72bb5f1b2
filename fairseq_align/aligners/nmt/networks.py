"""The Transformers or LSTMs of both directions, as an aligner."""

import logging
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

import numpy as np

from fairseq_align.aligners.interface import Floats, Posteriors
from fairseq_align.generation.exported import ExportedSearch
from fairseq_align.generation.extraction import PairAttention
from fairseq_align.generation.forced import ForcedAligner
from fairseq_align.generation.heads import has_attention, require_attention
from fairseq_align.links.choice import HeadChoice
from fairseq_align.links.link import Link, Links, flip
from fairseq_align.links.symmetrize import DIRECTIONS
from fairseq_align.models.kernels import QuickLinear
from fairseq_align.runtime.int8 import round_linear_layers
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
        """Rate each link by the directions' mean attention on it."""
        mean = self.matrices.mean(0).clip(max=1)
        return {link: float(mean[link]) for link in frozenset.union(*found.values())}


@dataclass(frozen=True)
class Networks:
    """`directions` has the networks of the "forward" direction, the "reverse" one, or both.

    Args:
        searches: translate in their place, if the model was exported.
        unlearned: the directions that had too little training to translate.
    """

    directions: dict[str, ForcedAligner]
    subwords: Splitter | None
    searches: dict[str, ExportedSearch] = field(default_factory=dict)
    unlearned: Set[str] = frozenset()

    @property
    def on_cpu(self) -> bool:
        """Whether none is on a GPU."""
        return all(aligner.device.type == "cpu" for aligner in self.directions.values())

    @property
    def have_refiner(self) -> bool:
        """Whether all were trained with ``--alignment-refiner``."""
        models = (model for aligner in self.directions.values() for model in aligner.models)
        return all(getattr(model, "refiner", None) for model in models)

    def with_attention(self) -> list[str]:
        """Name the directions that can give links."""
        aligners = self.directions.items()
        return [name for name, aligner in aligners if all(map(has_attention, aligner.models))]

    def require_attention(self, directions: Sequence[str]) -> None:
        """Refuse directions that cannot give links."""
        for name in directions:
            require_attention(self.directions[name].models)

    def pieces(self, sentence: Sentence) -> Pieces:
        """Give its subwords."""
        if isinstance(sentence, Segmented):
            return sentence.pieces
        return split_pieces(sentence, self.subwords)

    def posteriors(
        self, pairs: Sequence[Pair], directions: Sequence[str] = DIRECTIONS
    ) -> Iterator[Posteriors]:
        """Give the attention between the words of each pair. Only the `directions` named run."""
        pieces = [(self.pieces(source), self.pieces(target)) for source, target in pairs]
        for run in runs([len(s.tokens) * len(t.tokens) for s, t in pieces], _CELLS_AT_ONCE):
            found = {
                name: self.directions[name].read(_turned(pieces[run], name)) for name in directions
            }
            for n in range(len(pieces[run])):
                yield AttentionPosteriors({name: found[name][n] for name in directions})

    def by_head(
        self, direction: str, pairs: Sequence[Pair], choices: Sequence[HeadChoice]
    ) -> list[list[Posteriors]]:
        """For each pair, give one direction's posteriors under each of `choices`."""
        pieces = [(self.pieces(source), self.pieces(target)) for source, target in pairs]
        found = self.directions[direction].read_each(_turned(pieces, direction), choices)
        return [[AttentionPosteriors({direction: one}) for one in each] for each in found]

    def use_int8(self) -> None:
        """Round the networks in place, if that makes them quicker here."""
        if not (self.on_cpu and has_quick_int8()):
            logger.warning("--precision int8 changes nothing, as it needs a CPU with AVX-512 VNNI")
            return
        for aligner in self.directions.values():
            for model in aligner.models:
                for part in (model.encoder, model.decoder):  # a refiner is too narrow to gain
                    round_linear_layers(part.modules(), QuickLinear)


def _turned(pairs: list[tuple[Pieces, Pieces]], direction: str) -> list[tuple[Pieces, Pieces]]:
    return [(target, source) for source, target in pairs] if direction == "reverse" else pairs
