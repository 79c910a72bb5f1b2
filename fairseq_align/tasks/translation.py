"""fairseq's ``translation`` task, with checked links to train on and AER at validation."""

from argparse import ArgumentParser
from typing import Any

from fairseq import metrics, utils

from fairseq_align.criterions.label_smoothed_cross_entropy_with_alignment import (
    CRITERION_NAME,
    LabelSmoothedCrossEntropyCriterionWithAlignment,
)
from fairseq_align.errors import InputError, UsageError
from fairseq_align.tasks.gold import GoldSet, add_gold_args
from fairseq_align.tasks.inference import InferenceTask
from fairseq_align.tasks.linked_dataset import LinkedDataset
from fairseq_align.tasks.supervision import Shard, load_links, shards

TASK_NAME = "translation"


class TranslationTask(InferenceTask):
    """Adds no field to the task's saved config, which stock fairseq would refuse to load."""

    def __init__(self, cfg: Any, src_dict: Any, tgt_dict: Any) -> None:
        super().__init__(cfg, src_dict, tgt_dict)
        cfg.upsample_primary = max(cfg.upsample_primary, 1)  # shards crash on the default, -1
        self._criterion: Any = None
        self._checked_all_folders = False
        self._gold: GoldSet | None = None
        self._aer: float | None = None

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        # fairseq skips options that exist already. Bare, each still turns its default round.
        for side, default in (("source", True), ("target", False)):
            parser.add_argument(
                f"--left-pad-{side}",
                nargs="?",
                type=_boolean,
                default=default,
                const=not default,
                metavar="BOOL",
                help=f"pad the {side} on the left (default: {default})",
            )
        super().add_args(parser)
        if parser.get_default("max_update") is not None:  # only fairseq-train has this
            add_gold_args(parser)

    def build_criterion(self, cfg: Any) -> Any:
        self._criterion = super().build_criterion(cfg)
        return self._criterion

    def load_dataset(
        self, split: str, epoch: int = 1, combine: bool = False, **kwargs: Any
    ) -> None:
        cfg = self.cfg
        wants_links, cfg.load_alignments = cfg.load_alignments, False
        try:
            super().load_dataset(split, epoch, combine, **kwargs)
        finally:
            cfg.load_alignments = wants_links

        folders = utils.split_paths(cfg.data)
        folder = folders[(epoch - 1) % len(folders) if split == cfg.train_subset else 0]
        parts = list(shards(folder, split, cfg.source_lang, cfg.target_lang))
        parts = parts if combine else parts[:1]
        # fairseq-validate passes task_cfg, and fairseq-generate builds no criterion.
        training = split == cfg.train_subset and self._criterion and "task_cfg" not in kwargs
        if training:
            self._check_criterion(parts[0])
            self._load_gold()
        if training and wants_links:
            self._check_other_folders(split, [other for other in folders if other != folder])
        if wants_links and self.datasets[split].tgt is not None:
            tables = [load_links(part, required=bool(training)) for part in parts]
            if training and not any(len(table.links) for table in tables):
                raise InputError(
                    f"{parts[0].path('align.')} has no link for any pair. "
                    "Make links with `fairseq-align prepare`"
                )
            self.datasets[split] = LinkedDataset(self.datasets[split], tables, cfg.upsample_primary)

    def _check_criterion(self, shard: Shard) -> None:
        criterion, path = self._criterion, shard.path("align.")
        if isinstance(criterion, LabelSmoothedCrossEntropyCriterionWithAlignment):
            if criterion.alignment_lambda and not self.cfg.load_alignments:
                raise UsageError(
                    f"{path} is not loaded, so no pair has links. Add --load-alignments"
                )
        # A criterion from another plugin may well read links.
        elif self.cfg.load_alignments and type(criterion).__module__.startswith("fairseq."):
            raise UsageError(
                f"{path} would be ignored for every pair by this criterion. "
                f"Use --criterion {CRITERION_NAME}, or drop --load-alignments"
            )

    def _check_other_folders(self, split: str, folders: list[str]) -> None:
        """Each epoch reads one folder of ``a:b``. Find a fault in the others now."""
        if not self._checked_all_folders:
            for folder in folders:
                for part in shards(folder, split, self.cfg.source_lang, self.cfg.target_lang):
                    load_links(part, required=True)
        self._checked_all_folders = True

    def _load_gold(self) -> None:
        args = self._option("model")  # where fairseq keeps options that belong to no dataclass
        if self._gold is None and getattr(args, "gold", None):
            self._gold = GoldSet(args, self.cfg.data)
        if self._gold is None and self._option("checkpoint.best_checkpoint_metric") == "aer":
            raise UsageError("--best-checkpoint-metric aer needs --gold SRC TGT LINKS")

    def begin_valid_epoch(self, epoch: int, model: Any) -> None:
        super().begin_valid_epoch(epoch, model)
        self._aer = self._gold.aer(model) if self._gold else None

    def valid_step(self, sample: dict[str, Any], model: Any, criterion: Any) -> Any:
        loss, sample_size, log = super().valid_step(sample, model, criterion)
        if self._aer is not None:
            log["_has_aer"] = 1
        return loss, sample_size, log

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        if any("_has_aer" in log for log in logging_outputs):
            metrics.log_scalar("aer", self._aer, round=2)


def _boolean(text: str) -> bool:
    return ["false", "true"].index(text.lower()) == 1
