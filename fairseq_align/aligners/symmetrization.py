"""From the results of two directions to links: by the link classifier, or by a heuristic."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np

from fairseq_align.aligners.classifier.model import LinkClassifier, rated_links
from fairseq_align.aligners.interface import Estimate, LinkProbabilities, Posteriors
from fairseq_align.errors import UsageError
from fairseq_align.links.confidence import DEFAULT_THRESHOLD
from fairseq_align.links.link import FunctionWords, PairLinks
from fairseq_align.links.symmetrize import DIRECTIONS, ENSEMBLE, METHODS, method_named
from fairseq_align.text.words import Pair

logger = logging.getLogger(__name__)

_DOUBTFUL = 0.1  # links under the threshold keep their confidences down to this one
_NEGLIGIBLE = 0.005


class Symmetrization(NamedTuple):
    """How to make links.

    Attributes:
        method: `ENSEMBLE`, the name of a heuristic, or None if there is only one direction.
        threshold: the lowest confidence of a link that is kept.
        function_words: "skip" leaves out the attachments. See `Ensemble.require_kinds`.
    """

    directions: Sequence[str] = DIRECTIONS
    method: str | None = ENSEMBLE
    threshold: float = DEFAULT_THRESHOLD
    function_words: FunctionWords = "attach"

    @classmethod
    def choose(
        cls,
        directions: Sequence[str],
        method: str | None,
        threshold: float | None,
        default_method: str,
        default_threshold: float = DEFAULT_THRESHOLD,
    ) -> "Symmetrization":
        """Check the user's `method` and `threshold`, and take the model's defaults for None."""
        if method is not None:
            method = method_named(method)
        if threshold is not None and not 0 <= threshold <= 1:
            raise UsageError(f"the threshold must be from 0 to 1, not {threshold}")
        if len(directions) < 2:
            if method is not None:
                logger.warning(f"there is only one direction, so {method} changes nothing")
            return cls(directions, None, threshold or 0)
        method = method or default_method
        if threshold is None:
            threshold = default_threshold if method == ENSEMBLE else 0
        return cls(directions, method, threshold)

    def with_function_words(self, style: FunctionWords) -> "Symmetrization":
        """Check the user's `style`, and return a copy that has it."""
        if style not in get_args(FunctionWords):
            raise UsageError(f"function_words must be 'attach' or 'skip', not {style!r}")
        return self._replace(function_words=style)

    def flipped(self) -> "Symmetrization":
        """Return the choice that gives the same links when source and target are swapped."""
        if len(self.directions) != 1:
            return self
        return self._replace(directions=[d for d in DIRECTIONS if d not in self.directions])

    def links(self, estimate: Estimate, pair: Pair, classifier: LinkClassifier) -> PairLinks:
        """Return the links of `pair`. Their confidences include some links under the threshold."""
        if not (all(pair) and self.directions):
            return PairLinks()
        if self.function_words == "skip":
            assert isinstance(estimate, LinkProbabilities)
            return self._links(estimate.without_attachments(), pair, classifier)
        found = self._links(estimate, pair, classifier)
        if isinstance(estimate, LinkProbabilities):
            return replace(found, attachments=estimate.attachments(found.sure))
        return found

    def _links(self, estimate: Estimate, pair: Pair, classifier: LinkClassifier) -> PairLinks:
        least = min(self.threshold, _DOUBTFUL)
        if self.method == ENSEMBLE and isinstance(estimate, Posteriors):
            words = pair[0].words, pair[1].words
            confidences = classifier.confidences(estimate.matrices, words, least)
        elif self.method == ENSEMBLE and isinstance(estimate, LinkProbabilities):
            is_candidate = estimate.matrix > _NEGLIGIBLE
            links = np.ascontiguousarray(np.argwhere(is_candidate))
            confidences = rated_links(links, estimate.matrix[is_candidate].astype(float), least)
        else:
            return self.heuristic_links(estimate)
        threshold = self.threshold
        kept = frozenset([link for link, rating in confidences.items() if rating >= threshold])
        return PairLinks(kept, confidences=confidences)

    def heuristic_links(self, estimate: Estimate) -> PairLinks:
        """Return the links of one direction, or those of both as a heuristic combines them."""
        found = {direction: estimate.links(direction) for direction in self.directions}
        confidences = estimate.confidences(found)
        joined = (METHODS[self.method] if self.method else frozenset)(*found.values())
        kept = frozenset(link for link in joined if confidences[link] >= self.threshold)
        return PairLinks(kept, confidences=confidences)
