"""The word links that the networks learn from: an aligner's, or those of a file."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice, repeat
from typing import TYPE_CHECKING, NamedTuple

from fairseq_align.aligners import ENCODER, HMM
from fairseq_align.aligners.external import external_links
from fairseq_align.errors import UsageError
from fairseq_align.links.link import PairLinks
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.symmetrize import DEFAULT_METHOD, METHODS
from fairseq_align.runtime.streaming import line_batches
from fairseq_align.text.parallel import Corpus, open_corpus
from fairseq_align.text.words import NO_WORDS
from fairseq_align.training.config import NO_LABELS, OWN_LABELS
from fairseq_align.training.sources import Sources

if TYPE_CHECKING:
    from fairseq_align.aligners.ensemble import Ensemble
    from fairseq_align.training.learning import WarmStart


class Labels(NamedTuple):
    """The links of each training pair and of each validation pair, to be read in that order.

    Attributes:
        ensemble: the components that made them, if they are ours.
        is_divided: whether an encoder had a time limit for the training pairs.
    """

    train: Iterator[PairLinks]
    valid: Iterator[PairLinks]
    ensemble: "Ensemble | None" = None
    is_divided: bool = False


def make_labels(
    sources: Sources,
    stack: ExitStack,
    start: "WarmStart | None" = None,
    deadline: float | None = None,
) -> Labels:
    """Run the aligner that `sources` names, or check its files of labels.

    Args:
        start: is given if the components will be a part of a model.
        deadline: for the labels of the training pairs, by ``time.monotonic``.
    """
    if sources.labels == OWN_LABELS:
        raise UsageError(
            f"--labels {OWN_LABELS} needs a trained model. Use `fairseq-align train`, or give the "
            "links of `fairseq-align align` as a file"
        )
    given = _checked(sources.valid_labels, sources.valid) if sources.valid_labels else None
    if sources.labels == NO_LABELS:
        labels = Labels(repeat(PairLinks()), repeat(PairLinks()))
    elif isinstance(sources.labels, LinkFile):
        labels = Labels(_checked(sources.labels, sources.train), repeat(PairLinks()))
    elif sources.labels in (HMM, ENCODER):
        labels = _our_labels(sources, start, deadline)
    else:
        labels = _external_labels(
            sources.labels, sources.train, None if given else sources.valid, stack
        )
    return labels._replace(valid=given) if given else labels


def _our_labels(sources: Sources, start: "WarmStart | None", deadline: float | None) -> Labels:
    from fairseq_align.aligners.symmetrization import Symmetrization  # imports numba
    from fairseq_align.training.learning import WarmStart, fits, learn
    from fairseq_align.training.teaching import with_student

    learned = learn(sources, start or WarmStart(), deadline=deadline)
    labeller = learned
    if sources.labels == ENCODER:  # the model still gets an HMM, but the encoder does not see it
        labeller = replace(learned, ensemble=learned.ensemble.without(HMM))
    if start or deadline:  # otherwise a student would be neither stored nor used
        labeller = with_student(labeller, deadline, learned.corpus_ensemble.hmm)
    train = (links for _, links in labeller.corpus_links(Symmetrization()))
    stored = replace(learned.ensemble, student=labeller.ensemble.student)
    is_divided = bool(deadline and labeller.division)
    ensemble = stored.without(ENCODER) if is_divided else labeller.ensemble
    valid = chain.from_iterable(
        ensemble.align([pair if fits(pair) else (NO_WORDS, NO_WORDS) for pair in batch])
        for batch in line_batches(sources.valid or ())
    )
    return Labels(train, valid, stored, is_divided)


def _external_labels(name: str, train: Corpus, valid: Corpus | None, stack: ExitStack) -> Labels:
    corpus = train
    if valid:  # an external aligner labels only the text that it learns from
        both = open_corpus(chain(train.texts(), valid.texts()), name=train.name, warn=False)
        corpus = replace(stack.enter_context(both), splitting=train.splitting)
    found = (PairLinks(METHODS[DEFAULT_METHOD](*both)) for both in external_links(name, corpus))
    return Labels(islice(found, train.size), found)


def _checked(file: LinkFile, text: Corpus | None) -> Iterator[PairLinks]:
    file = replace(file, text=text)
    if not file.file.is_stream:
        deque(file, maxlen=0)
    return iter(file)
