"""Loading the training links of a binarised split, and checking that they fit its text."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from fairseq.data import indexed_dataset
from numpy.typing import NDArray

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.links.reader import LinkFile

Integers = NDArray[Any]

_REMEDY = "Make it with `fairseq-align prepare`, or with `fairseq-preprocess --align-suffix`"
_PAIRS_CHECKED_AT_ONCE = 50_000


@dataclass(frozen=True)
class LinkTable:
    """The (source, target) links of many pairs. Pair n has ``links[starts[n] : starts[n + 1]]``."""

    links: Integers
    starts: Integers

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, pair: int) -> Integers:
        return self.links[self.starts[pair] : self.starts[pair + 1]]


@dataclass(frozen=True)
class Shard:
    """One part of a split in a data folder, such as ``train`` or ``train1``, for one direction."""

    folder: str
    name: str
    source: str
    target: str

    def path(self, kind: str = "", suffix: str = "", flipped: bool = False) -> str:
        """Return the path of one of the shard's files. `flipped` reverses the language pair."""
        pair = f"{self.target}-{self.source}" if flipped else f"{self.source}-{self.target}"
        return os.path.join(self.folder, f"{self.name}.{kind}{pair}{suffix}")

    def text_path(self, language: str) -> str | None:
        """Return the path of one language's text, under either order of the language pair."""
        paths = (self.path(suffix=f".{language}", flipped=f) for f in (False, True))
        return next(filter(_exists, paths), None)

    def lengths(self, language: str) -> Integers:
        """Return the number of tokens in each sentence, not counting the end of the sentence."""
        path = str(self.text_path(language))
        if os.path.isfile(path):
            with open(path, encoding="utf-8") as lines:
                return np.array([len(line.split()) for line in lines])
        dataset = indexed_dataset.make_dataset(path, indexed_dataset.infer_dataset_impl(path))
        return dataset.sizes - 1  # copied here, since `sizes` is valid only while `dataset` lives


def shards(folder: str, split: str, source: str, target: str) -> Iterator[Shard]:
    """Yield the shards ``train``, ``train1``, ``train2`` and so on, until one is missing."""
    for number in count():
        shard = Shard(folder, f"{split}{number or ''}", source, target)
        if shard.text_path(source) is None:
            return
        yield shard


def load_links(shard: Shard, required: bool) -> LinkTable:
    """Read a shard's links. If only the opposite direction has links, flip those."""
    flipped = not _exists(shard.path("align.")) and _exists(shard.path("align.", flipped=True))
    path = shard.path("align.", flipped=flipped)
    if not _exists(path):
        if required:
            raise InputError(f"{path} is missing, so no pair has links to learn from. {_REMEDY}")
        return _table(np.zeros(0, np.int64), np.zeros_like(shard.lengths(shard.source)))
    table = _read(path)
    if flipped:
        table = LinkTable(table.links[:, ::-1], table.starts)
    _check(table, path, shard.lengths(shard.source), shard.lengths(shard.target))
    return table


def _exists(path: str) -> bool:
    return os.path.isfile(path) or os.path.isfile(f"{path}.idx")


def _read(path: str) -> LinkTable:
    if os.path.isfile(path):  # Pharaoh text, beside raw data
        pairs = [np.array(sorted(p.all), np.int64) for p in LinkFile(TextFile(path), base=0)]
    elif indexed_dataset.infer_dataset_impl(path) == "mmap":
        index = indexed_dataset.MMapIndexedDataset.Index(f"{path}.idx")
        sizes = np.array(index.sizes)
        expected = sizes.sum(dtype=np.int64) * np.dtype(index.dtype).itemsize
        if not os.path.isfile(f"{path}.bin") or os.path.getsize(f"{path}.bin") != expected:
            raise InputError(f"{path}.bin is missing or cut short. {_REMEDY}")
        flat = np.memmap(f"{path}.bin", index.dtype, "r") if expected else np.zeros(0, np.int64)
        return _table(np.asarray(flat), sizes)
    else:
        dataset = indexed_dataset.IndexedDataset(path, fix_lua_indexing=True)
        pairs = [dataset[n].numpy() for n in range(len(dataset))]
    flat = np.concatenate([np.zeros(0, np.int64), *(pair.ravel() for pair in pairs)])
    return _table(flat, np.array([pair.size for pair in pairs], np.int64))


def _table(flat: Integers, sizes: Integers) -> LinkTable:
    return LinkTable(flat.reshape(-1, 2), np.concatenate([[0], np.cumsum(sizes // 2)]))


def _check(table: LinkTable, path: str, sources: Integers, targets: Integers) -> None:
    if len(table) != len(sources):
        raise InputError(
            f"{path} has links for {len(table)} pairs but the text has {len(sources)}, so they "
            f"stop matching at pair {min(len(table), len(sources)) + 1} or before. Give every pair "
            "one line of links, an empty one if it has none, and binarise again"
        )
    limits = np.stack([sources, targets], axis=1)
    for first in range(0, len(table), _PAIRS_CHECKED_AT_ONCE):
        starts = table.starts[first : first + _PAIRS_CHECKED_AT_ONCE + 1]
        links = table.links[starts[0] : starts[-1]]
        owners = first + np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        outside = np.flatnonzero((links >= limits[owners]).any(1))
        if len(outside):
            (i, j), pair = links[outside[0]], owners[outside[0]]
            raise InputError(
                f"{path}, pair {pair + 1}: link {i}-{j} is outside its {sources[pair]} source and "
                f"{targets[pair]} target tokens. Links must count the binarised tokens from 0, "
                "source first; `fairseq-align prepare --labels FILE` makes them from word links"
            )
