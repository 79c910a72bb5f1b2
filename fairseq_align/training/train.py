"""Carrying out a `Plan`. Without networks that is one pass of the labeller, and needs no torch."""

import logging
import time
from contextlib import ExitStack

from fairseq_align.aligners import CLASSIFIER_FILE, HMM, HMM_FILE
from fairseq_align.aligners.defaults import DEFAULT_WEIGHTS
from fairseq_align.files.progress import progress
from fairseq_align.files.writing import atomically, require_vacant, write_lines
from fairseq_align.inference.manifest import Manifest
from fairseq_align.links.symmetrize import ENSEMBLE
from fairseq_align.runtime.importing import heavy_imports
from fairseq_align.training.folder import encoder_entry, with_corrections
from fairseq_align.training.labels import labels_of
from fairseq_align.training.parent import hmm_entry
from fairseq_align.training.plan import Plan
from fairseq_align.training.threshold import save_with_threshold
from fairseq_align.training.workspace import Workspace

logger = logging.getLogger(__name__)

_LABELLING_SHARE = 0.9  # of --minutes; the time that it takes is only reckoned


def train(plan: Plan) -> Workspace:
    """Make the model folder and the links of the corpus, and say where they are."""
    plan.check()
    if not plan.networks:
        return _without_networks(plan)
    before = time.monotonic()
    with heavy_imports():
        from fairseq_align.training.networks import train_networks

    return train_networks(plan, importing=time.monotonic() - before)


def _without_networks(plan: Plan) -> Workspace:
    places, sources, parent = Workspace(plan.out), plan.sources, plan.parent
    for path in (places.model, places.links, places.folder):  # the last is a run with networks
        require_vacant(path)
    weights = DEFAULT_WEIGHTS.weights
    if parent and parent.manifest.networks:
        logger.warning(f"the new model will not have the networks of {parent.folder}")
    elif parent:
        weights = parent.manifest.weights or weights
    corpus = sources.train
    with atomically(places.model) as draft, ExitStack() as stack:
        draft.mkdir()
        start = parent.start(sources) if parent else None
        # An HMM that the parent has is kept up, even where only the encoder makes the links.
        with_hmm = sources.labels == HMM or bool(parent and parent.manifest.hmm)
        found, _ = labels_of(plan.sources_until(_LABELLING_SHARE), draft, start, stack, with_hmm)
        manifest = Manifest(
            *sources.languages,
            corpus.tokenize,
            hmm=hmm_entry(parent, sources) if (draft / HMM_FILE).exists() else None,
            encoder=encoder_entry(sources.encoder, draft),
            weights=weights,
            classifier=CLASSIFIER_FILE,
            symmetrize=ENSEMBLE,
        )
        if (threshold := save_with_threshold(manifest, draft, plan).threshold) is not None:
            found = (links.above(threshold) for links in found)
        links = with_corrections(found, corpus, sources.gold)
        write_lines(map(str, progress(links, "Aligning", corpus.size)), places.links)
    return places
