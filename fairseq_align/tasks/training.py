"""The part of our tasks that serves training: checking the links, and adding them to batches."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fairseq.tasks import FairseqTask

from fairseq_align.criterions.label_smoothed_cross_entropy_with_alignment import (
    CRITERION_NAME,
    LabelSmoothedCrossEntropyCriterionWithAlignment,
)
from fairseq_align.errors import InputError, UsageError
from fairseq_align.generation.frame import Frame
from fairseq_align.models.served_tasks import Served
from fairseq_align.tasks.fine_tuning import DIGESTS, dictionary_digests
from fairseq_align.tasks.linked_dataset import LinkedDataset
from fairseq_align.tasks.supervision import Shard, load_links, shards
from fairseq_align.tasks.word_links import refuse_word_links

logger = logging.getLogger(__name__)


class TrainingTask(Served, FairseqTask):
    """The base class that loads links for training.

    It adds no field to the task's saved config, since stock fairseq would then refuse the
    checkpoint.
    """

    _criterion: Any = None

    def build_criterion(self, cfg: Any) -> Any:
        """Build the criterion and remember it, since it decides whether links are needed."""
        self._criterion = super().build_criterion(cfg)
        return self._criterion

    def state_dict(self) -> dict[str, Any]:
        """Return the state to save, which includes hashes of the dictionaries."""
        return {**super().state_dict(), DIGESTS: dictionary_digests(self)}

    def is_training(self, split: str) -> bool:
        """Return whether `split` is loaded for training. Only a trainer has a criterion by now."""
        return split == getattr(self.cfg, "train_subset", None) and self._criterion is not None

    @contextmanager
    def without_stock_links(self) -> Iterator[None]:
        """Stop fairseq's own code from loading links, inside the ``with`` block."""
        wanted, self.cfg.load_alignments = self.cfg.load_alignments, False
        try:
            yield
        finally:
            self.cfg.load_alignments = wanted

    def with_links(
        self,
        dataset: Any,
        split: str,
        folder: str,
        languages: tuple[str, str],
        frame: Frame,
        combine: bool,
        training: bool | None = None,
    ) -> Any:
        """Return `dataset` with its links added, if ``--load-alignments`` asks for them.

        `dataset` holds the sentence pairs of `split` in `folder`.
        """
        training = self.is_training(split) if training is None else training
        parts = list(shards(folder, split, *languages))
        if not combine:
            parts = parts[:1]
        if training:
            self._check_criterion(parts[0])
        if not self.cfg.load_alignments or dataset.tgt is None:
            return dataset
        tables = [load_links(part, required=training) for part in parts]
        path = parts[0].path("align.")
        if not any(len(table.links) for table in tables):
            if training:
                raise InputError(
                    f"{path} has no link for any pair. Make links with `fairseq-align prepare`"
                )
            if self._criterion is not None:
                logger.info(f"{path} has no links, so its alignment_loss will be 0")
        linked = LinkedDataset(dataset, tables, self.cfg.upsample_primary, frame)
        if training:
            refuse_word_links(linked, path)
        return linked

    def _check_criterion(self, shard: Shard) -> None:
        criterion, path = self._criterion, shard.path("align.")
        if isinstance(criterion, LabelSmoothedCrossEntropyCriterionWithAlignment):
            if criterion.alignment_lambda and not self.cfg.load_alignments:
                raise UsageError(
                    f"{path} is not loaded, so no pair has links. Add --load-alignments"
                )
        # A criterion from another plugin may use the links, so only fairseq's are refused.
        elif self.cfg.load_alignments and type(criterion).__module__.startswith("fairseq."):
            raise UsageError(
                f"{path} would be ignored for every pair by this criterion. "
                f"Use --criterion {CRITERION_NAME}, or drop --load-alignments"
            )
