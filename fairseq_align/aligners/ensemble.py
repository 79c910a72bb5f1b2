"""The one place that picks among a model's components, and joins what they find."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from fairseq_align.aligners import ENCODER, HMM, NETWORKS, EncoderSpec, defaults
from fairseq_align.aligners.classifier.model import LinkClassifier
from fairseq_align.aligners.interface import Aligner, Floats, Posteriors
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.links.link import PairLinks
from fairseq_align.links.symmetrize import ENSEMBLE
from fairseq_align.runtime.importing import heavy_imports
from fairseq_align.text.words import Pair, split_words

if TYPE_CHECKING:
    from fairseq_align.aligners.encoder.aligner import Encoder
    from fairseq_align.aligners.hmm.model import Hmm
    from fairseq_align.aligners.nmt.networks import Networks

_NOTHING = Posteriors(np.zeros((2, 0, 0), np.float32))
_EVEN_ODDS = 2.0  # those of two words that it never saw
_USUAL = Symmetrization()


@dataclass(frozen=True)
class Ensemble:
    """Aligners by name. Their posteriors are averaged, and a classifier makes links of the mean.

    If the encoder has a classifier of its own, that one sees its states and the others' mean.

    Args:
        weights: by name. Those of the `components` are scaled to sum to 1.
        own_classifier: one that was saved or fitted. Like `weights`, it has a default.
    """

    components: Mapping[str, Aligner]
    weights: Mapping[str, float] | None = None
    own_classifier: LinkClassifier | None = None

    @property
    def networks(self) -> "Networks | None":
        """The component that also translates, if there is one."""
        return cast("Networks | None", self.components.get(NETWORKS))

    @property
    def encoder(self) -> "Encoder | None":
        """The pretrained component, if there is one."""
        return cast("Encoder | None", self.components.get(ENCODER))

    @property
    def _encoder_joins(self) -> bool:
        """Its classifier gives way to one that has learned an annotation style that it has not."""
        if not (self.encoder and self.encoder.can_join):
            return False
        return self.encoder.knows_gold or not self.classifier.knows_gold

    @cached_property
    def classifier(self) -> LinkClassifier:
        """Its own, or else the one that was fitted to such components."""
        return self.own_classifier or LinkClassifier.of(self._defaults.classifier)

    @property
    def _defaults(self) -> defaults.Defaults:
        if self.networks and not self.networks.have_refiner:
            return defaults.FORMAT_2
        return (
            defaults.NETWORKS_ALONE
            if list(self.components) == [NETWORKS]
            else defaults.DEFAULT_WEIGHTS
        )

    def adding(self, components: Mapping[str, Aligner]) -> "Ensemble":
        """Give a copy with more components, or with others in the place of some."""
        return replace(self, components={**self.components, **components})

    def adding_encoder(self, spec: EncoderSpec, device: str | None) -> "Ensemble":
        """Load an encoder, and give a copy that has it."""
        with heavy_imports():
            from fairseq_align.aligners.encoder.aligner import Encoder

            return self.adding({ENCODER: Encoder.load(spec, device)})

    def without(self, name: str) -> "Ensemble":
        """Give a copy that lacks one component."""
        return replace(self, components={n: c for n, c in self.components.items() if n != name})

    def align(self, pairs: Sequence[Pair], how: Symmetrization = _USUAL) -> Iterator[PairLinks]:
        """Give each pair's links. One with an empty side has none."""
        for posteriors, pair in zip(self.posteriors(pairs, how), pairs, strict=True):
            yield how.links(posteriors, pair, self.classifier)

    def posteriors(
        self, pairs: Sequence[Pair], how: Symmetrization = _USUAL
    ) -> Iterator[Posteriors]:
        """Give each pair's, from the components that `how` needs."""
        filled = [pair for pair in pairs if all(pair)]
        if self.networks and how.method != ENSEMBLE:  # as in the paper
            found = self.networks.posteriors(filled, how.directions)
        elif self.encoder and self._encoder_joins:
            others = self.without(ENCODER)
            found = self.encoder.join(filled, others.mean(filled) if others.components else None)
        else:
            found = self.mean(filled)
        return (next(found) if all(pair) else _NOTHING for pair in pairs)

    def support(self, pairs: Sequence[Pair]) -> Iterable[Floats | None]:
        """Give for each pair a factor on its confidences, ``(source words, target words)``.

        Posteriors must give each word to some partner, however poor. The HMM knows whether two
        words have met more often than by chance. The encoder's classifier needs no such help.
        """
        if HMM not in self.components or self._encoder_joins:
            return [None] * len(pairs)
        odds = cast("Hmm", self.components[HMM]).odds([(s.words, t.words) for s, t in pairs])
        return (matrix / (matrix + _EVEN_ODDS) for matrix in odds)

    def mean(self, pairs: Sequence[Pair]) -> Iterator[Posteriors]:
        """Give the weighted mean of all components' posteriors. No side is empty."""
        first, *others = (aligner.posteriors(pairs) for aligner in self.components.values())
        if not others:
            yield from first
            return
        weights = [(self.weights or self._defaults.weights)[name] for name in self.components]
        weights = weights if any(weights) else [1] * len(weights)  # the encoder had it all
        shares = np.divide(weights, sum(weights), dtype=np.float32)
        for each in zip(first, *others, strict=True):
            parts = [share * found.matrices for share, found in zip(shares, each, strict=True)]
            yield Posteriors(sum(parts[1:], parts[0]))

    def can_fork(self) -> bool:
        """Whether a process for each core would work, and use a CPU better than threads."""
        return ENCODER not in self.components and (not self.networks or self.networks.on_cpu)

    def warm_up(self, how: Symmetrization) -> None:
        """Build the HMM's tables and load the compiled code now, so that forks share them."""
        pair = split_words("a"), split_words("a")
        if HMM in self.components and (how.method == ENSEMBLE or not self.networks):
            list(self.components[HMM].posteriors([pair]))
        if how.method == ENSEMBLE:
            how.links(Posteriors(np.ones((2, 1, 1), np.float32)), pair, self.classifier)
