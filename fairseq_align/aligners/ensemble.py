"""The ensemble: it chooses which of a model's components to use, and combines their results."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, islice, repeat, tee
from typing import TYPE_CHECKING, cast

import numpy as np

from fairseq_align.aligners import ENCODER, HMM, NETWORKS, EncoderSpec
from fairseq_align.aligners.classifier.model import LinkClassifier
from fairseq_align.aligners.defaults import DEFAULT_WEIGHTS
from fairseq_align.aligners.hmm.comparison import HmmComparison
from fairseq_align.aligners.interface import (
    Aligner,
    Comparison,
    Document,
    Floats,
    LinkProbabilities,
    Posteriors,
)
from fairseq_align.aligners.sentences.groups import DocumentPair
from fairseq_align.aligners.sentences.long_pairs import Part, is_long, joined_links, split_pair
from fairseq_align.aligners.student.graph import Evidence
from fairseq_align.aligners.student.model import Student
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.errors import UsageError
from fairseq_align.links.link import FunctionWords, PairLinks
from fairseq_align.links.symmetrize import DIRECTIONS, ENSEMBLE
from fairseq_align.runtime.importing import heavy_imports
from fairseq_align.text.tokens import (
    Tokens,
    links_between_tokens,
    links_between_words,
    origins,
    token_pair,
    words_of,
)
from fairseq_align.text.words import Pair, split_words

if TYPE_CHECKING:
    from fairseq_align.aligners.encoder.aligner import Encoder
    from fairseq_align.aligners.hmm.model import Hmm
    from fairseq_align.aligners.nmt.networks import Networks

_NOTHING = Posteriors(np.zeros((2, 0, 0), np.float32))
_EVEN_ODDS = 2.0  # the HMM's odds for two words that it never saw
_DEFAULT_SYMMETRIZATION = Symmetrization()


def choose_components(
    stored: Collection[str], network_only: bool, encoder: bool | None
) -> set[str]:
    """Return the names of the components to load.

    Args:
        stored: the components that the model has.
        network_only: whether the user wants the networks without the HMM and the encoder.
        encoder: True adds an encoder, and False leaves out the model's own.
    """
    chosen = {NETWORKS} if network_only else set(stored)
    if encoder is None:
        return chosen
    return chosen | {ENCODER} if encoder else chosen - {ENCODER}


@dataclass(frozen=True)
class Ensemble:
    """A model's aligners. Their posteriors are averaged, and a classifier makes links of the mean.

    An encoder may have a classifier of its own. That one then makes the links, from the encoder's
    word vectors and the mean of the other components. Without the encoder, its student does that.

    Attributes:
        components: the aligners, by name.
        weights: each component's weight in the mean. They are scaled to sum to 1.
        splits_punctuation: whether the HMM and the encoder read "Paris," as two tokens. It is
            false for a model that was trained on words with their punctuation attached.
        student: a small network that has learned from the links of an encoder.
        is_flipped: whether the pairs come in the opposite order to the model's languages.
    """

    components: Mapping[str, Aligner]
    weights: Mapping[str, float] = field(default_factory=lambda: DEFAULT_WEIGHTS.weights)
    classifier: LinkClassifier = field(
        default_factory=lambda: LinkClassifier.of(DEFAULT_WEIGHTS.classifier)
    )
    splits_punctuation: bool = True
    student: Student | None = None
    is_flipped: bool = False

    @property
    def hmm(self) -> "Hmm | None":
        """The statistical component, if there is one."""
        return cast("Hmm | None", self.components.get(HMM))

    @property
    def networks(self) -> "Networks | None":
        """The component that also translates, if there is one."""
        return cast("Networks | None", self.components.get(NETWORKS))

    @property
    def encoder(self) -> "Encoder | None":
        """The pretrained component, if there is one."""
        return cast("Encoder | None", self.components.get(ENCODER))

    @property
    def uses_encoder_classifier(self) -> bool:
        """Whether the encoder's classifier makes the links. One that knows the user's gold wins."""
        if not (self.encoder and self.encoder.can_join):
            return False
        return self.encoder.knows_gold or not self.classifier.knows_gold

    @property
    def uses_student(self) -> bool:
        """Whether the student makes the links. It needs the HMM, and stands in for an encoder."""
        return bool(self.student and self.hmm and not self.encoder)

    @property
    def knows_kinds(self) -> bool:
        """Whether the classifier that makes the links can tell translations from attachments."""
        if self.student and self.uses_student:
            return self.student.knows_kinds
        return bool(self.encoder and self.encoder.knows_kinds and self.uses_encoder_classifier)

    def suits(self, names: Collection[str], style: FunctionWords) -> bool:
        """Return whether it can keep a `style` and a threshold chosen for the components `names`.

        The student has learned the confidences of the encoder, and so can have its settings.
        """
        own = set(self.components)
        if self.uses_student and (self.knows_kinds or style == "attach"):
            own |= {ENCODER} & set(names)
        return own == set(names) and not (self.encoder and self.encoder.pretrained.is_new)

    def require_kinds(self, options: Symmetrization) -> None:
        """Refuse `options` that skip attachments, if these components cannot recognize them."""
        if options.function_words == "attach":
            return
        if not (self.encoder or self.knows_kinds):
            remedy = "Add --encoder, or use labse as the model"
        elif not self.knows_kinds:
            remedy = "Use labse as the model, or train a new model with --encoder and no --from"
        elif self._reads_attention(options):
            remedy = f"This model uses them only with --symmetrize {ENSEMBLE} in both directions"
        else:
            return
        raise UsageError(f"--function-words skip needs our weights for LaBSE. {remedy}")

    def adding(self, components: Mapping[str, Aligner]) -> "Ensemble":
        """Return a copy with these components too. They replace any of the same names."""
        return replace(self, components={**self.components, **components})

    def adding_encoder(self, spec: EncoderSpec, device: str | None) -> "Ensemble":
        """Load an encoder, and return a copy that has it."""
        with heavy_imports():
            from fairseq_align.aligners.encoder.aligner import Encoder

            return self.adding({ENCODER: Encoder.load(spec, device)})

    def without(self, name: str) -> "Ensemble":
        """Return a copy that lacks one component."""
        return replace(self, components={n: c for n, c in self.components.items() if n != name})

    def directions(self, wanted: str | None = None) -> list[str]:
        """Return the directions that `wanted` names, by default all that the components have."""
        present = list(self.networks.directions if self.networks else DIRECTIONS)
        if wanted is None:
            return present
        directions = list(DIRECTIONS) if wanted == "both" else [wanted]
        for name in directions:
            if name not in present:
                raise UsageError(f"the model has no {name} direction, only {' and '.join(present)}")
        return directions

    def align(
        self,
        pairs: Sequence[Pair],
        options: Symmetrization = _DEFAULT_SYMMETRIZATION,
        hmm_posteriors: Iterator[Posteriors] | None = None,
    ) -> Iterator[PairLinks]:
        """Yield the links between the words of each pair. A pair with an empty side has none.

        Args:
            hmm_posteriors: the HMM's result for the tokens of each pair that has two sides, if it
                is known. Training passes results that leave out each pair's own counts.
        """
        if not (self.splits_punctuation and self._reads_tokens(options)):
            return self._links(pairs, options, hmm_posteriors)
        tokens = list(map(token_pair, pairs))
        return map(links_between_words, self._links(tokens, options, hmm_posteriors), tokens)

    def align_tokens(
        self,
        tokens: Sequence[Pair],
        options: Symmetrization,
        hmm_posteriors: Iterator[Posteriors] | None = None,
    ) -> Iterator[PairLinks]:
        """Yield the links between the tokens of each pair, which come from `token_pair`."""
        if self._reads_tokens(options):
            return self._links(tokens, options, hmm_posteriors)
        words = [(words_of(source), words_of(target)) for source, target in tokens]
        return map(links_between_tokens, self._links(words, options), tokens)

    def supported_links(
        self, tokens: Sequence[Pair], options: Symmetrization
    ) -> Iterator[tuple[PairLinks, Floats | None]]:
        """Yield the links of `align_tokens`, and for each pair any factor on their confidences.

        Posteriors must give each word some partner, however poor. The HMM also knows whether two
        words occur together more often than by chance. The encoder's classifier needs no factor.
        A factor is ``(source tokens, target tokens)``.
        """
        if self.hmm is None or self.uses_encoder_classifier:
            return zip(self.align_tokens(tokens, options), repeat(None))
        words = [(source.words, target.words) for source, target in tokens]
        found = list(
            self.hmm.matrices_and_odds([w[::-1] for w in words] if self.is_flipped else words)
        )
        posteriors = (Posteriors(matrices) for matrices, _ in found if matrices.size)
        supports = (_support(odds.T if self.is_flipped else odds) for _, odds in found)
        return zip(self.align_tokens(tokens, options, posteriors), supports, strict=True)

    def mean(
        self, pairs: Sequence[Pair], hmm_posteriors: Iterator[Posteriors] | None = None
    ) -> Iterator[Posteriors]:
        """Yield the weighted mean of all components' posteriors. No side of a pair is empty."""
        words = [(words_of(source), words_of(target)) for source, target in pairs]
        results = {
            name: hmm_posteriors
            if name == HMM and hmm_posteriors
            else iter(aligner.posteriors(words if name == NETWORKS else pairs))
            for name, aligner in self.components.items()
        }
        weights = [self.weights[name] for name in results]
        if not any(weights):  # all the weight was on a component that is left out
            weights = [1] * len(weights)
        shares = np.divide(weights, sum(weights), dtype=np.float32)
        for pair in pairs:
            found = {name: next(result) for name, result in results.items()}
            if len(found) == 1:
                yield from found.values()
                continue
            matrices = {name: posteriors.matrices for name, posteriors in found.items()}
            if NETWORKS in matrices and any(isinstance(side, Tokens) for side in pair):
                others = matrices[HMM if HMM in matrices else ENCODER]
                matrices[NETWORKS] = _spread_over_tokens(matrices[NETWORKS], pair, others)
            parts = [share * part for share, part in zip(shares, matrices.values(), strict=True)]
            yield Posteriors(sum(parts[1:], parts[0]))

    def compare(
        self, source: Document, target: Document, shows_progress: bool = False
    ) -> DocumentPair:
        """Let the HMM and the encoder read two documents, in the order of the model's languages."""
        comparisons: list[Comparison] = []
        if self.hmm:
            comparisons.append(HmmComparison(self.hmm, source, target))
        if self.encoder:
            comparisons.append(self.encoder.compare(source, target, shows_progress))
        return DocumentPair(source, target, comparisons)

    def can_fork(self) -> bool:
        """Return whether a process for each core would work, and be faster than threads."""
        return not self.encoder and (not self.networks or self.networks.on_cpu)

    def warm_up(self, options: Symmetrization) -> None:
        """Build the HMM's tables and load the compiled code now, so that forks share them."""
        pair = split_words("a"), split_words("a")
        if self.hmm and self._reads_tokens(options):
            list(self.estimates([pair]) if self.uses_student else self.hmm.posteriors([pair]))
        if options.method == ENSEMBLE:
            options.links(Posteriors(np.ones((2, 1, 1), np.float32)), pair, self.classifier)

    def _reads_tokens(self, options: Symmetrization) -> bool:
        """The networks always read words, so that they give the links of ``fairseq-generate``."""
        if not self.networks:
            return True
        return len(self.components) > 1 and options.method == ENSEMBLE

    def _reads_attention(self, options: Symmetrization) -> bool:
        """Whether the links come from the networks' attention alone, as in the paper."""
        return self.networks is not None and options.method != ENSEMBLE

    def _links(
        self,
        pairs: Sequence[Pair],
        options: Symmetrization,
        hmm_posteriors: Iterator[Posteriors] | None = None,
    ) -> Iterator[PairLinks]:
        if self.is_flipped:
            options = options.flipped() if len(self.directions()) == 2 else options
            swapped = [pair[::-1] for pair in pairs]
            found = replace(self, is_flipped=False)._links(swapped, options, hmm_posteriors)
            yield from map(PairLinks.flipped, found)
            return
        can_split = (self.hmm or self.encoder) and not self._reads_attention(options)
        if not (can_split and any(map(is_long, pairs))):
            yield from self._links_of_whole_pairs(pairs, options, hmm_posteriors)
            return
        parts = [split_pair(pair, self.compare) if is_long(pair) else [] for pair in pairs]
        if hmm_posteriors:
            hmm_posteriors = self._with_posteriors_of_parts(pairs, parts, hmm_posteriors)
        short_pairs = []
        for pair, own in zip(pairs, parts, strict=True):
            short_pairs += [part.pair for part in own] or [pair]
        found = self._links_of_whole_pairs(short_pairs, options, hmm_posteriors)
        for own in parts:
            yield joined_links(own, islice(found, len(own))) if own else next(found)

    def _with_posteriors_of_parts(
        self, pairs: Sequence[Pair], parts: list[list[Part]], given: Iterator[Posteriors]
    ) -> Iterator[Posteriors]:
        """Yield the HMM's `given` posteriors, with those of a long pair's parts in its place."""
        assert self.hmm
        for own in compress(parts, map(all, pairs)):
            whole = next(given)
            yield from self.hmm.posteriors([part.pair for part in own]) if own else [whole]

    def _links_of_whole_pairs(
        self,
        pairs: Sequence[Pair],
        options: Symmetrization,
        hmm_posteriors: Iterator[Posteriors] | None,
    ) -> Iterator[PairLinks]:
        estimates = self.estimates([pair for pair in pairs if all(pair)], options, hmm_posteriors)
        return self.links_from(pairs, estimates, options)

    def links_from(
        self,
        pairs: Sequence[Pair],
        estimates: Iterator[Posteriors | LinkProbabilities],
        options: Symmetrization,
    ) -> Iterator[PairLinks]:
        """Yield the links of each pair of tokens, from the `estimates` of those with two sides."""
        hmm = self.hmm if options.method == ENSEMBLE and not self.uses_encoder_classifier else None
        is_short = [hmm is not None and _has_one_word_side(pair) for pair in pairs]
        words = [(source.words, target.words) for source, target in compress(pairs, is_short)]
        of_short = hmm.matrices_and_odds(words) if hmm and words else iter(())
        for pair, needs_support in zip(pairs, is_short, strict=True):
            links = options.links(next(estimates) if all(pair) else _NOTHING, pair, self.classifier)
            if needs_support:
                links = _lowered(links, _support(next(of_short)[1])).above(options.threshold)
            yield links

    def estimates(
        self,
        pairs: Sequence[Pair],
        options: Symmetrization = _DEFAULT_SYMMETRIZATION,
        hmm_posteriors: Iterator[Posteriors] | None = None,
    ) -> Iterator[Posteriors | LinkProbabilities]:
        """Yield the probabilities of the links of each pair of tokens. None is long or empty."""
        if self.networks and self._reads_attention(options):
            return self.networks.posteriors(pairs, options.directions)
        if self.student and self.hmm and self.uses_student:
            words = [(source.words, target.words) for source, target in pairs]
            own, for_odds = tee(self.hmm.matrices_and_odds(words))
            mean = self.mean(pairs, hmm_posteriors or (Posteriors(found) for found, _ in own))
            parts = pairs, (found.matrices for found in mean), (odds for _, odds in for_odds)
            return self.student.join(map(Evidence, *parts), self.hmm, self.classifier)
        if not (self.encoder and self.uses_encoder_classifier):
            return self.mean(pairs, hmm_posteriors)
        others = self.without(ENCODER)
        if not others.components:
            return self.encoder.join(pairs, None)
        means = others.mean(pairs, hmm_posteriors)
        if not others.hmm:
            means = (
                Posteriors(_spread_over_tokens(found.matrices, pair, 0))
                for found, pair in zip(means, pairs, strict=True)
            )
        return self.encoder.join(pairs, means)


def _has_one_word_side(pair: Pair) -> bool:
    """Such a side leaves no other partner, so its posterior is high for any word."""
    if not 0 < min(len(pair[0]), len(pair[1])) <= 3:  # the word may have punctuation around it
        return False
    return any(sum(any(map(str.isalnum, word)) for word in side.words) == 1 for side in pair)


def _support(odds: Floats) -> Floats:
    return odds / (odds + _EVEN_ODDS)


def _lowered(links: PairLinks, support: Floats) -> PairLinks:
    """Two unknown words have a support of 0.5, and keep their confidence."""
    factors = np.minimum(2 * support, 1)
    lowered = {link: round(c * float(factors[link]), 4) for link, c in links.confidences.items()}
    return replace(links, confidences=lowered)


def _spread_over_tokens(matrices: Floats, tokens: Pair, for_marks: Floats | float) -> Floats:
    """Turn ``(2, source words, target words)`` into ``(2, source tokens, target tokens)``.

    A word's probability goes to its letters. Attached punctuation gets `for_marks` instead.
    """
    (sources, source_marks), (targets, target_marks) = map(origins, tokens)
    is_mark = np.logical_or.outer(source_marks, target_marks)
    return np.where(is_mark, for_marks, matrices[:, sources][:, :, targets]).astype(np.float32)
