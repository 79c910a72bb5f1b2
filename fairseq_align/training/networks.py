"""Training a model with networks. Each step is skipped if its result is there."""

import logging
import shutil
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fairseq_align.aligners import EFLOMAL, ENCODER, HMM
from fairseq_align.aligners.nmt.checkpoints import load_network, save_average
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.progress import progress
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import atomically, write_lines
from fairseq_align.inference.loading import load_folder
from fairseq_align.inference.manifest import MANIFEST, CheckpointEntry, Manifest, NetworksEntry
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.symmetrize import DIRECTIONS
from fairseq_align.models.architectures import LSTM_NAME, MODEL_NAME
from fairseq_align.models.lstm_align import HAS_NO_LINKS, NO_ATTENTION
from fairseq_align.runtime.devices import training_device
from fairseq_align.runtime.streaming import line_batches
from fairseq_align.text.preparation import Preparation, dictionary_path
from fairseq_align.text.results import links_of
from fairseq_align.text.subwords import FILE_NAME
from fairseq_align.training import budget, commands
from fairseq_align.training.checkpoints import best_checkpoints, lacks_refiner, require_whole
from fairseq_align.training.folder import add_components, with_corrections
from fairseq_align.training.plan import Plan, fingerprint
from fairseq_align.training.prepare import Prepared, prepare
from fairseq_align.training.presets import PRESETS, default_preset
from fairseq_align.training.runner import Job, run_jobs
from fairseq_align.training.sources import NO_LABELS, OWN_LABELS
from fairseq_align.training.threshold import save_with_threshold
from fairseq_align.training.workspace import Workspace

logger = logging.getLogger(__name__)


def train_networks(plan: Plan, importing: float) -> Workspace:
    """`importing` is the seconds that importing fairseq took; each direction will take as long."""
    run = _Run(plan, importing)
    with run.workspace.claim(fingerprint(plan)):
        if not (run.workspace.model / MANIFEST).exists():
            prepared = run.prepare()
            run.train(prepared)
            run.write_folder(prepared.record)
        if run.has_attention and not run.workspace.links.exists():
            run.write_links(run.workspace.model, run.workspace.links)
    return run.workspace


class _Run:
    def __init__(self, plan: Plan, importing: float) -> None:
        self.plan, self.importing = plan, importing
        self.workspace = Workspace(plan.out)
        self.device = training_device(plan.device)
        self.inherited = plan.parent.manifest.networks if plan.parent else None
        self.starts = self._starting_networks()
        default = default_preset(plan.sources.train.size, self.device != "cpu")
        if self.workspace.settings() and self.workspace.preset.exists():  # perhaps on a GPU
            default = self.workspace.preset.read_text().strip()
        self.preset = plan.preset or (self.inherited.preset if self.inherited else default)
        if self.preset not in PRESETS:
            raise InputError(f"the model of --from has the unknown preset {self.preset!r}")
        self.labels = plan.sources.labels
        arch = self.starts["forward"][1].arch if self.starts else None
        self.family = commands.choose_family(plan.fairseq_flags, arch)

        # Find a mistyped flag now, and not after the corpus has been labelled.
        commands.check_user_flags(plan.fairseq_flags)
        start = time.monotonic()
        args = commands.parse(self._commands(subwords=0).arguments("forward"))
        self.startup = importing + time.monotonic() - start

        if self.labels == NO_LABELS and args.alignment_lambda:
            raise UsageError(f"--labels {NO_LABELS} gives --alignment-lambda nothing to weigh")
        self.has_attention = getattr(args, "decoder_attention", None) != NO_ATTENTION
        if not self.has_attention:
            unused = plan.gold or plan.sources.gold or plan.sources.encoder
            if unused or self.labels not in (HMM, EFLOMAL, NO_LABELS):
                raise UsageError(f"{HAS_NO_LINKS}. Drop --labels, --encoder and any gold")
            self.labels = NO_LABELS

    def _starting_networks(self) -> dict[str, tuple[Path, Namespace]]:
        if self.plan.parent is None or self.inherited is None:
            return {}
        folder = self.plan.parent.folder
        files = {entry.direction: folder / entry.file for entry in self.inherited.checkpoints}
        if files.keys() != set(DIRECTIONS):
            raise InputError(f"{folder} needs a network for each direction to be fine-tuned")
        return {
            direction: (file, load_network(file, folder, "cpu", ours_only=True).model.args)
            for direction, file in files.items()
        }

    def _commands(self, subwords: int) -> commands.Commands:
        plan = self.plan
        return commands.Commands(
            self.workspace,
            plan.sources.languages,
            PRESETS[self.preset].flags(
                subwords,
                bool(self.starts),
                self.family == LSTM_NAME,
                cpu_minutes=plan.minutes if self.device == "cpu" else None,
            ),
            plan.fairseq_flags,
            self.starts,
            bool(plan.gold),
            plan.choose_by_gold,
            self.device,
            self.family,
            labelled=self.labels != NO_LABELS,
        )

    def prepare(self) -> Prepared:
        plan, workspace = self.plan, self.workspace
        logger.info(
            f"{plan.sources.train.size:,} pairs, the {self.preset} preset, on {self.device}"
        )
        write_lines([self.preset], workspace.preset)
        if plan.gold:
            columns = zip(*((s.text, t.text, str(links)) for s, t, links in plan.gold), strict=True)
            for lines, path in zip(columns, workspace.gold, strict=True):
                write_lines(lines, path)
        if workspace.data.exists():
            logger.info(f"Resuming from {workspace.folder}")
            return Prepared(Preparation.load(workspace.data))
        inherited = plan.parent and plan.parent.vocabulary()
        size = plan.vocabulary or PRESETS[self.preset].vocabulary
        labels = self._own_labels() if self.labels == OWN_LABELS else self.labels
        start = (
            plan.parent.start(plan.sources) if plan.parent and labels in (HMM, ENCODER) else None
        )
        sources = replace(plan.sources_until(budget.LABELLING_SHARE), labels=labels)
        return prepare(sources, workspace.data, inherited or size, start)

    def _own_labels(self) -> LinkFile:
        """The links of the model being fine-tuned, or else of a first one that only translates."""
        plan, path = self.plan, self.workspace.own_labels
        if plan.parent and not path.exists():
            self.write_links(plan.parent.folder, path)
        elif not path.exists():
            logger.info("First, a model that only translates. Its links will be the labels")
            teacher = replace(
                plan,
                sources=replace(plan.sources, labels=NO_LABELS, gold={}),
                out=self.workspace.teacher,
                minutes=plan.minutes and plan.minutes / 2,
                fairseq_flags=commands.teacher_flags(plan.fairseq_flags, self.family),
            )
            train_networks(teacher, self.importing)
            logger.info("Now the model that learns from those links")
        return LinkFile(TextFile(str(path)), base=0)

    def train(self, prepared: Prepared) -> None:
        workspace, lines = self.workspace, self._commands(prepared.record.subwords)
        args = commands.parse(lines.arguments("forward"))
        for direction in DIRECTIONS:
            if not workspace.checkpoints(direction).exists():
                workspace.trained(direction).unlink(missing_ok=True)
            require_whole(workspace.checkpoints(direction))
        if self.family == MODEL_NAME and any(
            map(lacks_refiner, map(workspace.checkpoints, DIRECTIONS))
        ):
            # A run that began before the presets had one resumes as it began.
            lines = replace(lines, preset_flags=[*lines.preset_flags, "--no-alignment-refiner"])
        seconds = self._allowance(prepared.seconds if self.has_attention else 0)
        # Several workers take all the hardware for one direction, and then for the other.
        in_turn = args.distributed_world_size > 1
        seconds = seconds / len(DIRECTIONS) if seconds and in_turn else seconds
        batch = (args.max_tokens or 0) * args.update_freq[0] * args.distributed_world_size
        aligns = self.has_attention and batch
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
                for direction in DIRECTIONS
                if not workspace.trained(direction).exists()
            ]
            for together in [[job] for job in jobs] if in_turn else [jobs]:
                run_jobs(together)

    def _allowance(self, labelling: float) -> float | None:
        """The seconds for training. A resumed run keeps them, and goes on along its schedule."""
        plan, path = self.plan, self.workspace.allowance
        if plan.minutes is None:
            return None
        if not path.exists():
            spent = time.monotonic() - plan.started
            if self.workspace.teacher.exists():  # it had its half, if perhaps in an earlier run
                spent = max(spent, 60 * plan.minutes / 2)
            seconds = budget.training_seconds(plan.minutes, spent, self.startup, labelling)
            write_lines([f"{seconds:.1f}"], path)
        return float(path.read_text())

    def write_folder(self, prepared: Preparation) -> None:
        workspace = self.workspace
        maximize = "--maximize-best-checkpoint-metric" in self.plan.fairseq_flags
        with atomically(workspace.model) as draft:
            draft.mkdir()
            languages = prepared.source_lang, prepared.target_lang
            dictionaries = (dictionary_path(draft, language).name for language in languages)
            for name in (FILE_NAME, *dictionaries):
                shutil.copyfile(workspace.data / name, draft / name)
            checkpoints = []
            for direction in DIRECTIONS:
                best = best_checkpoints(workspace.checkpoints(direction), maximize)
                logger.info(f"Averaging, {direction}: {', '.join(path.name for path in best)}")
                args = save_average(best, draft / f"{direction}.pt")
                checkpoints.append(CheckpointEntry.of(f"{direction}.pt", direction, args))
            longest = max(prepared.longest, self.inherited.longest if self.inherited else 0)
            networks = NetworksEntry(self.preset, longest, prepared.window, checkpoints)
            manifest = Manifest(*languages, prepared.tokenize, networks=networks)
            if self.has_attention:
                manifest = add_components(
                    manifest, draft, self.plan, self.labels, workspace.data, self.device
                )
            save_with_threshold(manifest, draft, self.plan)

    def write_links(self, model: Path, destination: Path) -> None:
        corpus = self.plan.sources.train
        logger.info("Aligning the training text")
        engine = load_folder(model, self.device, corpus.tokenize)
        aligned = engine.align(line_batches(corpus.texts()), lines=corpus.size)
        links = with_corrections(map(links_of, aligned), corpus, self.plan.sources.gold)
        write_lines(map(str, progress(links, "Aligning", corpus.size)), destination)
