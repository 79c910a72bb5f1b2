"""The parts of a new model folder besides its networks, and the links that go with it."""

import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from fairseq_align.aligners import (
    CLASSIFIER_FILE,
    ENCODER,
    ENCODER_FILE,
    FORMAT_2_CLASSIFIER_FILE,
    HMM,
    HMM_FILE,
    NETWORKS,
    EncoderSpec,
)
from fairseq_align.aligners.defaults import DEFAULT_WEIGHTS, FORMAT_2
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.inference.engine import Engine
from fairseq_align.inference.loading import load_folder
from fairseq_align.inference.manifest import Manifest
from fairseq_align.links.link import PairLinks
from fairseq_align.links.score import score
from fairseq_align.links.symmetrize import ENSEMBLE
from fairseq_align.runtime.importing import heavy_imports
from fairseq_align.text.gold import GoldPair
from fairseq_align.text.parallel import Corpus
from fairseq_align.text.results import links_of
from fairseq_align.text.words import word_pair
from fairseq_align.training.parent import hmm_entry
from fairseq_align.training.plan import Plan
from fairseq_align.training.sources import NO_LABELS, OWN_LABELS

logger = logging.getLogger(__name__)

_SAMPLE_PAIRS = 200
_NO_WEIGHT, _FULL_WEIGHT = 40, 80  # F1 against the links of the other components


def encoder_entry(spec: EncoderSpec | None, folder: Path) -> EncoderSpec | None:
    """Describe the encoder, if there is one, whose weights a labeller has left in `folder`."""
    if spec is None:
        return None
    with heavy_imports():
        from fairseq_align.aligners.encoder.pretrained import Pretrained

        weights = folder / ENCODER_FILE
        return Pretrained(spec).spec._replace(weights=weights if weights.exists() else None)


def add_components(
    manifest: Manifest, folder: Path, plan: Plan, labels: object, data: Path, device: str
) -> Manifest:
    """Put the HMM, the encoder and the classifier beside the networks, if `folder` is to have them.

    Args:
        labels: what the networks learned from.
        data: their data folder, where a labeller has left what it learned.
    """
    parent = plan.parent.manifest if plan.parent else None
    is_older = (data / FORMAT_2_CLASSIFIER_FILE).exists()  # such a run ends as it began
    # An HMM of the new text alone might know far less than the parent's networks.
    if parent and parent.networks and not (parent.hmm or parent.encoder):
        return manifest
    if labels in (HMM, ENCODER):
        origin, hmm = data, hmm_entry(plan.parent, plan.sources)
        classifier: str | None = FORMAT_2_CLASSIFIER_FILE if is_older else CLASSIFIER_FILE
        manifest = replace(manifest, hmm=hmm, encoder=encoder_entry(plan.sources.encoder, data))
    elif plan.parent and parent and (labels in (NO_LABELS, OWN_LABELS) or not parent.networks):
        origin, classifier = plan.parent.folder, parent.classifier
        manifest = replace(manifest, hmm=parent.hmm, encoder=parent.encoder)
    else:
        return manifest
    if manifest.hmm:
        shutil.copyfile(origin / HMM_FILE, folder / HMM_FILE)
    if (encoder := manifest.encoder) and encoder.weights:
        shutil.copyfile(encoder.weights, folder / ENCODER_FILE)
        manifest = replace(manifest, encoder=encoder._replace(weights=folder / ENCODER_FILE))
    if classifier:
        shutil.copyfile(origin / classifier, folder / CLASSIFIER_FILE)
    manifest = replace(manifest, classifier=classifier and CLASSIFIER_FILE, symmetrize=ENSEMBLE)
    if parent and parent.networks and labels == NO_LABELS:  # its links are to be made as they were
        return replace(manifest, symmetrize=parent.symmetrize, weights=parent.weights)
    manifest.save(folder)
    engine = load_folder(folder, device, encoder=False if manifest.hmm else None)
    weights = (FORMAT_2 if is_older else DEFAULT_WEIGHTS).weights
    weight = round(weights[NETWORKS] * _share_earned(engine, plan.sources.train), 3)
    return replace(manifest, weights={**weights, NETWORKS: weight})


def _share_earned(engine: Engine, corpus: Corpus) -> float:
    """From 0 to 1. Networks that had too little time to learn their labels would only blur them."""
    sample, others = corpus.sample(_SAMPLE_PAIRS), engine.ensemble.without(NETWORKS)
    if not (sample and others.components):
        return 1
    ours, theirs = (
        list(map(links_of, replace(engine, ensemble=ensemble).align([sample])))
        for ensemble in (Ensemble({NETWORKS: engine.networks("weighing")}), others)
    )
    agreement = score(zip(ours, theirs, strict=True)).f1
    if agreement < (_NO_WEIGHT + _FULL_WEIGHT) / 2:
        logger.warning(
            "the networks have learned little: links will come mostly from the other components, "
            "and translations will be poor. They need more time or more text"
        )
    return min(max((agreement - _NO_WEIGHT) / (_FULL_WEIGHT - _NO_WEIGHT), 0), 1)


def with_corrections(
    found: Iterable[PairLinks], corpus: Corpus, gold: Mapping[int, GoldPair]
) -> Iterator[PairLinks]:
    """Give the links of each pair of `corpus`: its `gold` ones if it has any, or those `found`."""
    if not gold:
        yield from found
        return
    by_words = {pair.words: pair for pair in gold.values()}
    for index, (links, pair) in enumerate(zip(found, corpus, strict=True)):
        words = word_pair(*pair)
        # A pair that the corpus repeats may have been corrected in more than one way.
        right = gold[index] if index in gold and gold[index].words == words else by_words.get(words)
        yield right.links if right else links
