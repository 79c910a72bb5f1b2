"""fairseq's ``translation`` task, with checked links to train on and AER at validation."""

from argparse import ArgumentParser
from typing import Any

from fairseq import metrics, utils
from fairseq.data import IndexedRawTextDataset
from fairseq.tasks import translation as stock

from fairseq_align.errors import UsageError
from fairseq_align.generation.frame import Frame
from fairseq_align.generation.unsplit_text import SubwordCheck
from fairseq_align.tasks.gold import GoldSet, add_gold_args
from fairseq_align.tasks.inference import InferenceTask
from fairseq_align.tasks.supervision import load_links, shards
from fairseq_align.tasks.training import TrainingTask


class SinglePairTask(TrainingTask, InferenceTask):
    """The base class of our tasks that translate one language pair."""

    def __init__(self, cfg: Any, src_dict: Any, tgt_dict: Any) -> None:
        super().__init__(cfg, src_dict, tgt_dict)
        self.set_up_inference()
        cfg.upsample_primary = max(cfg.upsample_primary, 1)  # shards crash on the default, -1
        self._checked_all_folders = False
        self._gold: GoldSet | None = None
        self._aer: float | None = None

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        """Add fairseq's options and ours. The padding flags may also take True or False."""
        # fairseq skips options that exist already. Without a value, each inverts its default.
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
        cls.add_inference_args(parser)
        if parser.get_default("max_update") is not None:  # only fairseq-train has this
            add_gold_args(parser)

    @property
    def target_marks(self) -> list[int]:
        """The ids of the special tokens that surround a target sentence."""
        return [*self.frame.before_target, *self.frame.after_target]

    def load_dataset(
        self, split: str, epoch: int = 1, combine: bool = False, **kwargs: Any
    ) -> None:
        """Load the text as fairseq does, and then load and check its links."""
        cfg = self.cfg
        with self.without_stock_links():
            super().load_dataset(split, epoch, combine, **kwargs)

        self._require_split_text(split)

        folders = utils.split_paths(cfg.data)
        is_train = split == getattr(cfg, "train_subset", None)
        folder = folders[(epoch - 1) % len(folders) if is_train else 0]
        training = self.is_training(split) and "task_cfg" not in kwargs  # fairseq-validate sets it
        languages = cfg.source_lang, cfg.target_lang
        self.datasets[split] = self.with_links(
            self.datasets[split], split, folder, languages, self.frame, combine, training
        )
        if training:
            self._load_gold()
        if training and cfg.load_alignments:
            self._check_other_folders(split, [other for other in folders if other != folder])

    def build_dataset_for_inference(self, *args: Any, **options: Any) -> Any:
        """Build the dataset, and pad its sources on the same side as in training."""
        dataset = super().build_dataset_for_inference(*args, **options)
        dataset.left_pad_source = self.cfg.left_pad_source
        return dataset

    def _require_split_text(self, split: str) -> None:
        """Refuse ``--dataset-impl raw`` text that lacks the subwords of the dictionaries."""
        pairs = self.datasets[split]
        for text, dictionary in ((pairs.src, pairs.src_dict), (pairs.tgt, pairs.tgt_dict)):
            if isinstance(text, IndexedRawTextDataset):
                remedy = f"Split the {split} text first, as `fairseq-align prepare` does"
                SubwordCheck(dictionary).require_split(text.lines, remedy)

    def _check_other_folders(self, split: str, folders: list[str]) -> None:
        """Check the links of all folders in ``a:b`` now, although each epoch reads only one."""
        if not self._checked_all_folders:
            for folder in folders:
                for part in shards(folder, split, self.cfg.source_lang, self.cfg.target_lang):
                    load_links(part, required=True)
        self._checked_all_folders = True

    def _load_gold(self) -> None:
        args = self._option("model")  # where fairseq keeps options that belong to no dataclass
        if self._gold is None and getattr(args, "gold", None):
            self._gold = GoldSet(args, self)
        if self._gold is None and self._option("checkpoint.best_checkpoint_metric") == "aer":
            raise UsageError("--best-checkpoint-metric aer needs --gold SRC TGT LINKS")

    def begin_valid_epoch(self, epoch: int, model: Any) -> None:
        """Compute the AER on the pairs of ``--gold``, if it was given."""
        super().begin_valid_epoch(epoch, model)
        self._aer = self._gold.aer(model) if self._gold else None

    def valid_step(self, sample: dict[str, Any], model: Any, criterion: Any) -> Any:
        """Validate a batch, and mark its log so that `reduce_metrics` adds the AER."""
        loss, sample_size, log = super().valid_step(sample, model, criterion)
        if self._aer is not None:
            log["_has_aer"] = 1
        return loss, sample_size, log

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        """Log fairseq's usual metrics, and ``aer`` at validation."""
        super().reduce_metrics(logging_outputs, criterion)
        if any("_has_aer" in log for log in logging_outputs):
            metrics.log_scalar("aer", self._aer, round=2)


class TranslationTask(SinglePairTask, stock.TranslationTask):
    """fairseq's default task, with checked links."""

    @property
    def frame(self) -> Frame:
        """The only special token is the end of each sentence."""
        return Frame.plain(self.target_dictionary)


def _boolean(text: str) -> bool:
    return ["false", "true"].index(text.lower()) == 1
