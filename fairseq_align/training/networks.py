"""Training a model with networks. Each step is skipped if its result is there."""

import logging
import shutil
import time
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from fairseq_align.aligners import ENCODER, HMM
from fairseq_align.aligners.defaults import NETWORKS_ALONE
from fairseq_align.aligners.nmt.checkpoints import load_network, save_average
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import remove, write_lines
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.symmetrize import DEFAULT_METHOD, DIRECTIONS, ENSEMBLE
from fairseq_align.model import Model
from fairseq_align.models.architectures import HF_NAME, LSTM_NAME
from fairseq_align.models.lstm_align import HAS_NO_LINKS, NO_ATTENTION
from fairseq_align.runtime.devices import training_device
from fairseq_align.storage.folder import Folder
from fairseq_align.storage.manifest import MANIFEST, CheckpointEntry, Components, NetworksEntry
from fairseq_align.storage.networks import folder_networks
from fairseq_align.storage.options import LoadOptions
from fairseq_align.storage.translators import store_translator
from fairseq_align.text.preparation import Preparation, dictionary_path
from fairseq_align.text.subwords import FILE_NAME
from fairseq_align.training import budget, commands
from fairseq_align.training.assembling import assemble
from fairseq_align.training.checkpoints import best_checkpoints, require_whole
from fairseq_align.training.config import NO_LABELS, OWN_LABELS
from fairseq_align.training.corpus_links import model_links, write_corpus_links
from fairseq_align.training.kept_labels import kept, read_kept
from fairseq_align.training.labels import make_labels
from fairseq_align.training.parent import hmm_entry, inherited_vocabulary, warm_start
from fairseq_align.training.plan import Plan
from fairseq_align.training.prepare import Prepared, held_out_pairs, write_data
from fairseq_align.training.presets import (
    PRESETS,
    PRETRAINED,
    PRETRAINED_NAME,
    Preset,
    default_preset,
)
from fairseq_align.training.runner import Job, run_jobs
from fairseq_align.training.threshold import with_threshold
from fairseq_align.training.workspace import Workspace

logger = logging.getLogger(__name__)


def train_networks(plan: Plan, workspace: Workspace, import_seconds: float) -> Model:
    """Train or resume, and write the model and its links.

    Args:
        import_seconds: how long importing fairseq took. Each direction's process takes as long.
    """
    run = _Run(plan, workspace, import_seconds)
    with workspace.claim(plan.fingerprint()):
        if (workspace.model / MANIFEST).exists():
            model = run.load(workspace.model)
        else:
            prepared = run.prepare()
            run.train(prepared)
            model = run.save_model(prepared.record)
        # A pretrained translator would take longer to align a large corpus than it took to train.
        if run.has_attention and not (plan.translator or workspace.links.exists()):
            if model.ensemble.encoder and workspace.labels.exists():  # no time to read it again
                links = read_kept(workspace.labels, model.symmetrization())
                found = zip(plan.sources.train, links, strict=True)
                write_corpus_links(found, plan.sources, workspace.links)
            else:
                write_corpus_links(model_links(model, plan.sources), plan.sources, workspace.links)
    return model


class _Run:
    def __init__(self, plan: Plan, workspace: Workspace, import_seconds: float) -> None:
        self.plan, self.config, self.workspace = plan, plan.config, workspace
        self.import_seconds = import_seconds
        self.device = training_device(plan.sources.device)
        self.inherited = plan.inherited.networks
        self.directions = DIRECTIONS[:1] if plan.translator else DIRECTIONS
        self.starts = self._starting_networks()
        self.preset_name, self.preset = self._choose_preset()
        self.labels = plan.sources.labels
        arch = self.starts["forward"][1].arch if self.starts else None
        arch = HF_NAME if plan.translator else arch
        self.family = commands.choose_family(self.config.fairseq_flags, arch)

        # Find a mistyped flag now, and not after the corpus has been labelled.
        commands.check_user_flags(self.config.fairseq_flags)
        start = time.monotonic()
        args = commands.parse(self._commands(subwords=0).arguments("forward"))
        self.startup = import_seconds + time.monotonic() - start

        if plan.translator and args.full_context_alignment:
            plan.translator.files.require_full_context()
        if self.labels == NO_LABELS and args.alignment_lambda:
            raise UsageError(f"--labels {NO_LABELS} gives --alignment-lambda nothing to weigh")
        self.has_attention = getattr(args, "decoder_attention", None) != NO_ATTENTION
        if not self.has_attention:
            has_gold = plan.gold or plan.sources.gold
            if has_gold or plan.sources.encoder or self.labels not in (HMM, NO_LABELS):
                raise UsageError(f"{HAS_NO_LINKS}. Drop --labels, --encoder and any gold")
            self.labels = NO_LABELS

    def load(self, folder: Path) -> Model:
        return Model.load(str(folder), LoadOptions(self.device))

    def _choose_preset(self) -> tuple[str, Preset]:
        if self.plan.translator:
            return PRETRAINED_NAME, PRETRAINED
        default = default_preset(self.plan.sources.train.size, self.device != "cpu")
        if self.workspace.settings() and self.workspace.preset.exists():  # perhaps begun on a GPU
            default = self.workspace.preset.read_text().strip()
        name = self.config.preset or (self.inherited.preset if self.inherited else default)
        if name not in PRESETS:
            raise InputError(f"unknown preset {name!r}. Choose from {', '.join(PRESETS)}")
        return name, PRESETS[name]

    def _starting_networks(self) -> dict[str, tuple[Path, Namespace]]:
        if self.plan.parent is None or self.inherited is None:
            return {}
        folder = self.plan.parent.path
        files = {str(entry.direction): folder / entry.file for entry in self.inherited.checkpoints}
        if files.keys() != set(self.directions):
            raise InputError(f"{folder} needs a network for each direction to be fine-tuned")
        translator = self.plan.parent.translator()
        return {
            direction: (file, load_network(file, folder, "cpu", True, None, translator).model.args)
            for direction, file in files.items()
        }

    def _commands(self, subwords: int) -> commands.Commands:
        plan = self.plan
        flags = self.preset.flags(
            subwords,
            bool(self.starts),
            self.family == LSTM_NAME,
            cpu_minutes=self.config.minutes if self.device == "cpu" else None,
        )
        return commands.Commands(
            self.workspace,
            plan.sources.languages,
            flags + (plan.translator.flags(self.config.fine_tune) if plan.translator else []),
            self.config.fairseq_flags,
            self.starts,
            bool(plan.gold),
            self.config.choose_by_gold,
            self.device,
            self.family,
            labelled=self.labels != NO_LABELS,
        )

    def prepare(self) -> Prepared:
        plan, workspace = self.plan, self.workspace
        logger.info(
            f"{plan.sources.train.size:,} pairs, the {self.preset_name} preset, on {self.device}"
        )
        write_lines([self.preset_name], workspace.preset)
        if plan.gold:
            columns = zip(*((s.text, t.text, str(links)) for s, t, links in plan.gold), strict=True)
            for lines, path in zip(columns, workspace.gold, strict=True):
                write_lines(lines, path)
        if workspace.data.exists():
            logger.info(f"Resuming from {workspace.folder}")
            return Prepared(Preparation.load(workspace.data))
        held_out = held_out_pairs(plan.sources, self.preset.held_out)
        chosen = self._own_labels() if self.labels == OWN_LABELS else self.labels
        sources = replace(plan.sources, labels=chosen)
        start = warm_start(plan.parent, sources) if chosen in (HMM, ENCODER) else None
        with ExitStack() as stack:
            labels = make_labels(sources, stack, start, plan.deadline(budget.LABELLING_SHARE))
            remove(workspace.labeller)  # an interrupted run may have left one
            if labels.is_divided and not plan.translator:
                labels = labels._replace(train=kept(labels.train, workspace.labels))
            if labels.ensemble:
                manifest = plan.manifest(ENSEMBLE, Components(hmm_entry(plan.parent, sources)))
                Model("the labeller", manifest, labels.ensemble).save(workspace.labeller)
            given = plan.translator.vocabulary if plan.translator else None
            size = self.config.vocab_size or self.preset.vocabulary
            vocabulary = given or inherited_vocabulary(plan.parent) or size
            return write_data(sources, labels, held_out, workspace.data, vocabulary)

    def _own_labels(self) -> LinkFile:
        """Return the links of the parent, or else of a first model that only translates."""
        plan, path = self.plan, self.workspace.own_labels
        if plan.parent and not path.exists():
            write_corpus_links(
                model_links(self.load(plan.parent.path), plan.sources), plan.sources, path
            )
        elif not path.exists():
            logger.info("First, a model that only translates. Its links will be the labels")
            config = replace(
                self.config,
                out=self.workspace.teacher,
                minutes=self.config.minutes and self.config.minutes / 2,
                fairseq_flags=commands.teacher_flags(self.config.fairseq_flags, self.family),
            )
            sources = replace(plan.sources, labels=NO_LABELS, gold={})
            teacher = replace(plan, config=config, sources=sources)
            train_networks(teacher, Workspace(self.workspace.teacher), self.import_seconds)
            logger.info("Now the model that learns from those links")
        return LinkFile(TextFile(str(path)), base=0)

    def train(self, prepared: Prepared) -> None:
        workspace, lines = self.workspace, self._commands(prepared.record.subwords)
        args = commands.parse(lines.arguments("forward"))
        for direction in self.directions:
            if not workspace.checkpoints(direction).exists():
                workspace.trained(direction).unlink(missing_ok=True)
            require_whole(workspace.checkpoints(direction))
        aligns = self.has_attention and not workspace.labels.exists()
        seconds = self._allowance(prepared.seconds if aligns else 0)
        # Several workers take all the hardware for one direction, and then for the other.
        in_turn = args.distributed_world_size > 1
        seconds = seconds / len(self.directions) if seconds and in_turn else seconds
        batch = (args.max_tokens or 0) * args.update_freq[0] * args.distributed_world_size
        aligns = aligns and batch and not self.plan.translator
        reserve = round(budget.EPOCHS_TO_ALIGN * prepared.record.subwords / batch) if aligns else 0
        with TemporaryDirectory(prefix="fairseq-align-") as meeting:
            jobs = [
                Job(
                    "-".join(lines.language_pair(direction)),
                    lines.arguments(direction, seconds, reserve),
                    commands.local_workers(args, Path(meeting, direction)),
                    workspace.log(direction),
                    workspace.trained(direction),
                    args.max_update,
                    3600 * args.stop_time_hours or seconds or 0,
                )
                for direction in self.directions
                if not workspace.trained(direction).exists()
            ]
            for together in [[job] for job in jobs] if in_turn else [jobs]:
                run_jobs(together)

    def _allowance(self, labelling: float) -> float | None:
        """Return the seconds for training. A resumed run keeps them, and so keeps its schedule."""
        plan, path = self.plan, self.workspace.allowance
        if self.config.minutes is None:
            return None
        if not path.exists():
            spent = time.monotonic() - plan.started
            if self.workspace.teacher.exists():  # it had its half, if perhaps in an earlier run
                spent = max(spent, 60 * self.config.minutes / 2)
            seconds = budget.training_seconds(self.config.minutes, spent, self.startup, labelling)
            write_lines([f"{seconds:.1f}"], path)
        return float(path.read_text())

    def save_model(self, prepared: Preparation) -> Model:
        workspace, staged = self.workspace, self._average_networks(prepared)
        networks = folder_networks(staged, self.device)
        model = assemble(self.plan, staged, networks, self.labels, workspace.labeller)
        model = with_threshold(model, self.plan).save(workspace.model)
        remove(workspace.staged)
        return model

    def _average_networks(self, prepared: Preparation) -> Folder:
        workspace, folder = self.workspace, self.workspace.staged
        folder.mkdir(exist_ok=True)
        names = (dictionary_path(folder, name).name for name in self.plan.sources.languages)
        pretrained = self.plan.translator
        for name in names if pretrained else (FILE_NAME, *names):
            shutil.copyfile(workspace.data / name, folder / name)
        maximize = "--maximize-best-checkpoint-metric" in self.config.fairseq_flags
        checkpoints = []
        for direction in self.directions:
            best = best_checkpoints(workspace.checkpoints(direction), maximize)
            logger.info(f"Averaging, {direction}: {', '.join(path.name for path in best)}")
            args = save_average(best, folder / f"{direction}.pt")
            checkpoints.append(CheckpointEntry.of(f"{direction}.pt", direction, args))
        longest = max(prepared.longest, self.inherited.longest if self.inherited else 0)
        classifier = list(NETWORKS_ALONE.classifier)
        entry = NetworksEntry(self.preset_name, longest, prepared.window, checkpoints, classifier)
        if pretrained:
            stored = store_translator(folder / checkpoints[0].file, pretrained.files.spec)
            entry = msgspec.structs.replace(entry, translator=stored)
        return Folder(folder, self.plan.manifest(DEFAULT_METHOD, Components(networks=entry)))
