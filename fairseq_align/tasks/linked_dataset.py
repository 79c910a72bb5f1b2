"""A dataset of sentence pairs that adds their links to each batch."""

from bisect import bisect_right
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from fairseq.data import BaseWrapperDataset, LanguagePairDataset

from fairseq_align.generation.frame import Frame
from fairseq_align.tasks.supervision import Integers, LinkTable


class LinkedDataset(BaseWrapperDataset):
    """Adds ``alignments`` and ``align_weights`` to batches, laid out as in stock fairseq.

    Args:
        tables: the links of each shard of `dataset`.
        upsample: how many times `dataset` repeats the first shard.
        frame: the tokens that `dataset` adds to the text, and that `tables` do not count.
    """

    def __init__(
        self, dataset: LanguagePairDataset, tables: list[LinkTable], upsample: int, frame: Frame
    ) -> None:
        super().__init__(dataset)
        self._tables = tables[:1] * upsample + tables[1:] if len(tables) > 1 else tables
        self._frame = frame
        self._shard_starts = [0, *accumulate(map(len, self._tables))]

    def __getattr__(self, name: str) -> Any:
        return getattr(super().__getattribute__("dataset"), name)

    def num_tokens_vec(self, indices: Integers) -> Integers:
        """Return the wrapped dataset's token counts, which fairseq's wrapper does not do."""
        return self.dataset.num_tokens_vec(indices)

    def filter_indices_by_size(self, indices: Integers, max_sizes: Any) -> Any:
        """Drop the pairs that are too long, as the wrapped dataset does."""
        return self.dataset.filter_indices_by_size(indices, max_sizes)

    def links(self, pair: int) -> Integers:
        """Return the ``(links, 2)`` array of one pair, from the shard that holds it."""
        shard = bisect_right(self._shard_starts, pair) - 1
        return self._tables[shard][pair - self._shard_starts[shard]]

    def text(self, pair: int) -> tuple[list[int], list[int]]:
        """Return a pair's source and target ids without special tokens. `links` index these."""
        source, target = (self.dataset[pair][side].tolist() for side in ("source", "target"))
        return source[self._frame.source_text(len(source))], target[self._frame.target_text(target)]

    def __getitem__(self, pair: int) -> dict[str, Any]:
        # Each item carries its links, since a multilingual task has one collater for all datasets.
        shift = len(self._frame.before_source), len(self._frame.before_target) - 1
        return {**self.dataset[pair], "links": self.links(pair).astype(np.int64) + shift}

    def collater(self, samples: list[dict[str, Any]], **options: Any) -> dict[str, Any]:
        """Make a batch as the wrapped dataset does, and add the links in that batch's order."""
        numbered = [{**sample, "id": n} for n, sample in enumerate(samples)]
        batch: dict[str, Any] = self.dataset.collater(numbered, **options)
        if not batch:
            return batch
        samples = [samples[n] for n in batch["id"].tolist()]  # in the order of the batch
        batch["id"] = torch.tensor([sample["id"] for sample in samples])
        by_pair = [sample["links"] for sample in samples]
        pairs = torch.from_numpy(np.repeat(np.arange(len(by_pair)), list(map(len, by_pair))))
        columns, rows = torch.from_numpy(np.concatenate(by_pair)).unbind(1)

        pad = self.dataset.src_dict.pad()
        source, target = batch["net_input"]["src_tokens"].ne(pad), batch["target"].ne(pad)
        kept = columns < source.sum(1)[pairs] - 1  # --truncate-source may have cut the rest
        columns = (columns + source.int().argmax(1)[pairs])[kept]
        rows = (rows + target.int().argmax(1)[pairs] + pairs * target.size(1))[kept]
        batch["alignments"] = torch.stack([columns, rows], dim=1)
        batch["align_weights"] = 1 / torch.bincount(rows)[rows]
        return batch
