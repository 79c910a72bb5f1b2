"""fairseq's ``translation`` task, with checked links for training and right ones in its output."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from fairseq import metrics, utils
from fairseq.data import IndexedRawTextDataset
from fairseq.data.data_utils import post_process
from fairseq.data.encoders.sentencepiece_bpe import SentencepieceBPE
from fairseq.tasks import translation as stock
from fairseq.token_generation_constraints import pack_constraints, unpack_constraints
from omegaconf import OmegaConf
from torch import Tensor

from fairseq_align.criterions.label_smoothed_cross_entropy_with_alignment import (
    CRITERION_NAME,
    LabelSmoothedCrossEntropyCriterionWithAlignment,
)
from fairseq_align.errors import InputError, UsageError
from fairseq_align.generation.generator import LinkingGenerator
from fairseq_align.tasks.gold import GoldSet, add_gold_args
from fairseq_align.tasks.linked_dataset import LinkedDataset
from fairseq_align.tasks.supervision import Shard, load_links, shards

logger = logging.getLogger(__name__)

TASK_NAME = "translation"


class TranslationTask(stock.TranslationTask):
    """Adds no field to the task's saved config, which stock fairseq would refuse to load."""

    def __init__(self, cfg: Any, src_dict: Any, tgt_dict: Any) -> None:
        super().__init__(cfg, src_dict, tgt_dict)
        cfg.upsample_primary = max(cfg.upsample_primary, 1)  # shards crash on the default, -1
        # Both dictionaries grow during generation; these are the sizes that the networks know.
        self._source_size, self._target_size = len(src_dict), len(tgt_dict)
        self._criterion: Any = None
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
        add_gold_args(parser)

    def _option(self, key: str) -> Any:
        """An option of the running command that fairseq does not hand to the task."""
        return (
            OmegaConf.select(self.cfg._get_root(), key) if OmegaConf.is_config(self.cfg) else None
        )

    # Training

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

    # Generation

    def build_generator(self, models: Any, args: Any, *more: Any, **options: Any) -> Any:
        if not _needs_links(args):
            return super().build_generator(models, args, *more, **options)
        settings = dict(args) if OmegaConf.is_config(args) else vars(args)
        plain = Namespace(**{**settings, "print_alignment": None})
        remove_bpe = settings.get("remove_bpe", self._option("common_eval.post_process"))
        if settings.get("replace_unk") is not None:
            self._spell_raw_text(remove_bpe)
        return LinkingGenerator(
            super().build_generator(models, plain, *more, **options),
            self.src_dict,
            self._source_size,
            self.tgt_dict,
            nbest=settings.get("nbest", 1),
            soft=settings.get("print_alignment") == "soft",
            remove_bpe=remove_bpe,
        )

    def spelled_source_ids(self, line: str) -> Tensor:
        """Encode a line so that unknown tokens keep their spelling, and with it their word."""
        return self.src_dict.encode_line(line, add_if_not_exist=True).long()

    def _spell_raw_text(self, remove_bpe: str | None) -> None:
        """--replace-unk copies from the raw lines, so they must hold the words that links count."""
        for dataset in self.datasets.values():
            if isinstance(dataset.src, IndexedRawTextDataset):
                dataset.src.tokens_list = list(map(self.spelled_source_ids, dataset.src.lines))
                for side in filter(None, (dataset.src, dataset.tgt)):
                    side.lines = [post_process(line, remove_bpe) for line in side.lines]

    def get_interactive_tokens_and_lengths(
        self, lines: list[str], encode_fn: Callable[[str], str]
    ) -> tuple[list[Tensor], list[int]]:
        generation = self._option("generation")
        if not _needs_links(generation):
            return super().get_interactive_tokens_and_lengths(lines, encode_fn)
        if generation.print_alignment == "soft":
            raise UsageError(
                "fairseq-interactive cannot print --print-alignment soft. "
                "Use fairseq-generate, or --print-alignment hard"
            )
        tokens = [self.spelled_source_ids(encode_fn(line)) for line in lines]
        return tokens, [len(ids) for ids in tokens]

    def build_dataset_for_inference(
        self, src_tokens: Any, src_lengths: Any, constraints: Tensor | None = None
    ) -> Any:
        if constraints is not None:
            constraints = pack_constraints(
                [list(filter(self._can_spell, unpack_constraints(row))) for row in constraints]
            )
        dataset = super().build_dataset_for_inference(src_tokens, src_lengths, constraints)
        dataset.left_pad_source = self.cfg.left_pad_source
        return dataset

    def _can_spell(self, constraint: Tensor) -> bool:
        unknown = constraint.eq(self.tgt_dict.unk()) | constraint.ge(self._target_size)
        if unknown.any():
            logger.warning(
                f"ignoring the constraint '{self.tgt_dict.string(constraint)}': "
                "it has a token that is outside the target vocabulary"
            )
        return not unknown.any()

    def build_bpe(self, args: Any) -> Any:
        bpe = super().build_bpe(args)
        merged = self._option("common_eval.post_process") == "sentencepiece"
        if merged and isinstance(bpe, SentencepieceBPE):
            bpe.decode = str  # decoding the words a second time would remove their spaces
        return bpe


def _needs_links(generation: Any) -> bool:
    replaces = getattr(generation, "replace_unk", None) is not None
    return replaces or bool(getattr(generation, "print_alignment", None))


def _boolean(text: str) -> bool:
    return ["false", "true"].index(text.lower()) == 1
