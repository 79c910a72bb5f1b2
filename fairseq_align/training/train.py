"""Carrying out a `Plan`. Without networks that is one pass of the labeller, and needs no torch."""

import logging
import time
from contextlib import ExitStack

from fairseq_align.aligners import CLASSIFIER_FILE, HMM, HMM_FILE
from fairseq_align.aligners.defaults import USUAL
from fairseq_align.data.labels import labels_of
from fairseq_align.files.progress import progress
from fairseq_align.files.writing import atomically, require_vacant, write_lines
from fairseq_align.importing import heavy_imports
from fairseq_align.inference.loading import load_folder
from fairseq_align.inference.manifest import Manifest
from fairseq_align.links.score import score
from fairseq_align.links.symmetrize import ENSEMBLE
from fairseq_align.text.results import links_of
from fairseq_align.training.folder import pinned_encoder, with_corrections
from fairseq_align.training.parent import hmm_entry
from fairseq_align.training.plan import Plan
from fairseq_align.training.workspace import Workspace

logger = logging.getLogger(__name__)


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
    weights = USUAL.weights
    if parent and parent.manifest.networks:
        logger.warning(f"the new model will not have the networks of {parent.folder}")
    elif parent:
        weights = parent.manifest.weights or weights
    corpus, encoder = sources.train, pinned_encoder(sources.encoder)
    with atomically(places.model) as draft, ExitStack() as stack:
        draft.mkdir()
        start = parent.start(sources) if parent else None
        # An HMM that the parent has is kept up, even where only the encoder makes the links.
        with_hmm = sources.labels == HMM or bool(parent and parent.manifest.hmm)
        found, _ = labels_of(sources, draft, start, stack, with_hmm)
        Manifest(
            *sources.languages,
            corpus.tokenize,
            hmm=hmm_entry(parent, sources) if (draft / HMM_FILE).exists() else None,
            encoder=encoder,
            weights=weights,
            classifier=CLASSIFIER_FILE,
            symmetrize=ENSEMBLE,
        ).save(draft)
        links = with_corrections(found, corpus, sources.gold)
        write_lines(map(str, progress(links, "Aligning", corpus.size)), places.links)
    if plan.gold:
        pairs = [(pair.source, pair.target) for pair in plan.gold]
        aligned = load_folder(places.model, plan.device).align([pairs])
        made = map(links_of, aligned)
        logger.info(f"--gold: {score(zip(made, (p.links for p in plan.gold), strict=True))}")
    return places
