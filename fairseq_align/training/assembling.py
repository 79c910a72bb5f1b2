"""Making one model of newly trained networks and the other components."""

import logging
from dataclasses import replace
from pathlib import Path

import msgspec

from fairseq_align.aligners import ENCODER, HMM, NETWORKS
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.nmt.networks import Networks
from fairseq_align.links.score import score
from fairseq_align.links.symmetrize import ENSEMBLE
from fairseq_align.model import Model
from fairseq_align.storage.folder import Folder
from fairseq_align.storage.loading import load_components
from fairseq_align.storage.manifest import Components
from fairseq_align.storage.options import LoadOptions
from fairseq_align.text.parallel import Corpus
from fairseq_align.training.config import NO_LABELS, OWN_LABELS
from fairseq_align.training.plan import Plan

logger = logging.getLogger(__name__)

_SAMPLE_PAIRS = 200
_NO_WEIGHT, _FULL_WEIGHT = 40, 80  # the F1 of the networks' links against the other components'


def assemble(
    plan: Plan, staged: Folder, networks: Networks, labels: object, labeller: Path
) -> Model:
    """Return the new model, which has not been saved yet.

    Args:
        staged: a folder with only the new `networks`.
        labels: what the networks learned from.
        labeller: the model folder of the components that made the labels, if they are ours.
    """
    classifier = staged.classifier(networks_alone=True)
    assert classifier
    alone = Ensemble({NETWORKS: networks}, classifier=classifier)
    options = LoadOptions(plan.config.data.device)
    origin = _origin_of_components(plan, labels, labeller) if networks.with_attention() else None
    if origin is None:
        return Model(str(plan.config.out), staged.manifest, alone, options, staged)

    names = set(origin.manifest.components.names) - {NETWORKS}
    if origin is plan.parent:
        names &= set(plan.inherited.names)
    others = load_components(origin, names, options)
    ensemble, symmetrize = others.adding(alone.components), ENSEMBLE
    if plan.parent and plan.inherited.networks and labels == NO_LABELS:
        symmetrize = plan.parent.manifest.symmetrize  # its links are to be made as they were
    else:
        weights = Ensemble({}).weights
        share = _share_earned(alone, others, plan.sources.train)
        ensemble = replace(
            ensemble, weights={**weights, NETWORKS: round(weights[NETWORKS] * share, 3)}
        )
    components = Components(origin.manifest.components.hmm, staged.manifest.components.networks)
    manifest = msgspec.structs.replace(
        staged.manifest, symmetrize=symmetrize, components=components
    )
    return Model(str(plan.config.out), manifest, ensemble, options, staged)


def _origin_of_components(plan: Plan, labels: object, labeller: Path) -> Folder | None:
    """Return the folder whose HMM and encoder go beside the new networks, if any do."""
    inherited = plan.inherited
    if plan.parent and not (inherited.hmm or inherited.encoder):
        if inherited.networks:  # an HMM of the new text alone might know far less than they do
            return None
    elif labels not in (HMM, ENCODER) and plan.parent:
        is_kept = labels in (NO_LABELS, OWN_LABELS) or not inherited.networks
        return plan.parent if is_kept else None
    return Folder.open(labeller) if labels in (HMM, ENCODER) else None


def _share_earned(networks: Ensemble, others: Ensemble, corpus: Corpus) -> float:
    """Return the share of their full weight that the networks get, from 0 to 1.

    Networks that had too little time to learn their labels would only make the links worse.
    """
    sample = list(map(corpus.splitting.split_pair, corpus.sample(_SAMPLE_PAIRS)))
    if not sample:
        return 1
    teacher = others.without(ENCODER) if others.hmm else others  # the HMM is much faster
    agreement = score(zip(networks.align(sample), teacher.align(sample), strict=True)).f1
    if agreement < (_NO_WEIGHT + _FULL_WEIGHT) / 2:
        logger.warning(
            "the networks have learned little: links will come mostly from the other components, "
            "and translations will be poor. They need more time or more text"
        )
    return min(max((agreement - _NO_WEIGHT) / (_FULL_WEIGHT - _NO_WEIGHT), 0), 1)
