"""The word links that the networks learn from: a labeller's, or those of a file."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_align.aligners import PROGRAMS
from fairseq_align.errors import UsageError
from fairseq_align.links.link import PairLinks
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.parallel import Corpus, open_corpus
from fairseq_align.training.sources import NO_LABELS, OWN_LABELS, Sources

if TYPE_CHECKING:
    from fairseq_align.aligners.labeller import Start

Labels = Iterator[PairLinks]


def labels_of(
    sources: Sources, folder: Path, start: "Start | None", stack: ExitStack, with_hmm: bool = True
) -> tuple[Labels, Labels]:
    """Do the labeller's work, or check the files of labels.

    Args:
        folder: where to save what the labeller learns.
        start, with_hmm: as for a `Labeller`.

    Returns:
        The links of each training pair, and those of each validation pair, to be read in turn.
    """
    corpus, labels = sources.train, sources.labels
    if labels == OWN_LABELS:
        raise UsageError(
            f"--labels {OWN_LABELS} needs a trained model. Use `fairseq-align train`, or give the "
            "links of `fairseq-align align` as a file"
        )
    given = _checked(sources.valid_labels, sources.valid) if sources.valid_labels else None
    if labels == NO_LABELS:
        return repeat(PairLinks()), given or repeat(PairLinks())
    if not isinstance(labels, str):
        return _checked(labels, corpus), given or repeat(PairLinks())

    from fairseq_align.aligners.labeller import Labeller, symmetrization_for  # imports numba

    # A labeller learns from a word list as from more pairs. A program labels no others.
    terms = sources.terms.terms if sources.terms else []
    valid = list(sources.valid.texts()) if sources.valid and not given else []
    if more := [*valid, *terms] if labels in PROGRAMS else terms:
        both = chain(corpus.texts(), more)
        corpus = stack.enter_context(open_corpus(both, corpus.tokenize, corpus.name, warn=False))
    gold = sources.gold.values()
    labeller = Labeller(
        corpus, labels, sources.encoder, sources.device, gold, start, with_hmm, sources.deadline
    )
    found = (labelled.links for labelled in labeller.label(symmetrization_for(labels)))
    if labels in PROGRAMS:
        return islice(found, sources.train.size), given or found
    labeller.save(folder)
    return islice(found, sources.train.size), given or labeller.align(sources.valid or ())


def _checked(file: LinkFile, text: Corpus | None) -> Labels:
    file = replace(file, text=text)
    if not file.file.is_stream:
        deque(file, maxlen=0)
    return iter(file)
