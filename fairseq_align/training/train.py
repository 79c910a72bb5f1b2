"""From a `TrainingConfig` to a model. Without networks, that needs no torch."""

import time
from dataclasses import replace

from fairseq_align.aligners import HMM
from fairseq_align.files.writing import atomically
from fairseq_align.links.symmetrize import ENSEMBLE
from fairseq_align.model import Model
from fairseq_align.runtime.importing import heavy_imports
from fairseq_align.storage.folder import Folder
from fairseq_align.storage.manifest import Components
from fairseq_align.storage.options import LoadOptions
from fairseq_align.text.gold import pairs_to_score
from fairseq_align.training import budget
from fairseq_align.training.config import TrainingConfig
from fairseq_align.training.corpus_links import write_corpus_links
from fairseq_align.training.learning import Learned, learn
from fairseq_align.training.parent import hmm_entry, warm_start
from fairseq_align.training.plan import Plan
from fairseq_align.training.sources import open_sources
from fairseq_align.training.teaching import with_student
from fairseq_align.training.threshold import with_threshold
from fairseq_align.training.translator import open_translator
from fairseq_align.training.workspace import Workspace


def run_training(config: TrainingConfig) -> Model:
    """Train a model. With ``config.out``, save it, and write the links of the corpus beside it."""
    started = time.monotonic()
    parent = Folder.open(config.start_from) if config.start_from else None
    with open_sources(config.data, parent, copies_all=config.networks) as sources:
        if translator := open_translator(config, parent, sources.languages):
            sources = replace(sources, languages=translator.languages)
        gold = pairs_to_score(sources.read_gold(config.gold))
        plan = Plan(config, sources, gold, parent, started, translator)
        plan.check()
        if config.out is None:
            return _learn_model(plan)[0]
        workspace = Workspace(config.out)
        with workspace.locked():
            if not config.networks:
                return _train_without_networks(plan, workspace)
            before = time.monotonic()
            with heavy_imports():
                from fairseq_align.training.networks import train_networks

            return train_networks(plan, workspace, import_seconds=time.monotonic() - before)


def _learn_model(plan: Plan) -> tuple[Model, Learned]:
    sources, parent = plan.sources, plan.parent
    # An HMM that the parent has is kept up to date, even if the user asks for an encoder alone.
    with_hmm = sources.labels == HMM or bool(plan.inherited.hmm)
    deadline = plan.deadline(budget.LINKING_SHARE)
    learned = learn(sources, warm_start(parent, sources), with_hmm, deadline)
    if parent and parent.manifest.weights and not plan.inherited.networks:
        learned = replace(
            learned, ensemble=replace(learned.ensemble, weights=parent.manifest.weights)
        )
    manifest = plan.manifest(ENSEMBLE, Components(hmm_entry(parent, sources)))
    name, options = str(plan.config.out or "the new model"), LoadOptions(sources.device)
    model = with_threshold(Model(name, manifest, learned.ensemble, options), plan)
    if plan.config.out or (deadline and with_hmm):  # otherwise nothing would use a student
        learned = with_student(learned, deadline)
    return replace(model, ensemble=learned.ensemble), learned


def _train_without_networks(plan: Plan, workspace: Workspace) -> Model:
    workspace.require_unused()
    model, learned = _learn_model(plan)
    with atomically(workspace.links) as draft:  # so that there are no links without a model
        found = learned.corpus_links(model.symmetrization())
        write_corpus_links(found, plan.sources, draft)
        return model.save(workspace.model)
