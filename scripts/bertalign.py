"""Bertalign's method of sentence alignment (Liu and Zhu, 2022), as a baseline.

It embeds every run of up to four sentences with all of LaBSE. A first pass finds one-to-one anchors
among each sentence's nearest neighbours, and a second pass finds groups near those anchors.
"""

from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from itertools import pairwise, product
from math import log2
from pathlib import Path
from typing import NamedTuple

import numpy as np
from made_documents import Group

Cell = tuple[int, int]

_LONGEST_RUN, _MOST_SUBWORDS, _BATCH = 4, 256, 8


class Settings(NamedTuple):
    """The defaults are the published ones. `largest_group` counts the sentences of both sides."""

    largest_group: int = 5
    neighbours: int = 3
    window: int = 5
    omission: float = -0.1
    has_margin: bool = True
    has_length_penalty: bool = True


class Embedded(NamedTuple):
    """A document. Index ``[k, i]`` is the run of ``k + 1`` sentences that ends with sentence i."""

    vectors: np.ndarray
    sizes: np.ndarray  # in bytes


def settings_to_try() -> list[Settings]:
    """Return the settings among which the best are chosen."""
    changes = {"has_margin": False}, {"has_length_penalty": False}, {"neighbours": 1}, {"window": 8}
    tried = [
        Settings(largest_group=size, omission=omission)
        for size, omission in product((5, 6, 8), (-0.2, -0.1, 0, 0.05, 0.1))
    ]
    return tried + [Settings(size)._replace(**change) for size in (5, 8) for change in changes]


def embed(sentences: Sequence[str], cache: Path) -> Embedded:
    """Embed the runs of a document. That is slow, so the vectors are kept in the folder `cache`."""
    texts = [
        " ".join(sentences[max(end - size, 0) : end])
        for size in range(1, _LONGEST_RUN + 1)
        for end in range(1, len(sentences) + 1)
    ]
    file = cache / f"{sha256(repr(texts).encode()).hexdigest()[:16]}.npy"
    if not file.exists():
        np.save(file, _labse(texts))
    shape = _LONGEST_RUN, len(sentences)
    sizes = np.reshape([len(text.encode()) for text in texts], shape)
    return Embedded(np.load(file).reshape(*shape, -1), sizes)


def _labse(texts: list[str]) -> np.ndarray:
    import torch
    from transformers import AutoModel, AutoTokenizer

    from fairseq_align.aligners import DEFAULT_ENCODER, EncoderSpec
    from fairseq_align.aligners.encoder.pretrained import Pretrained

    revision = Pretrained(EncoderSpec(DEFAULT_ENCODER)).spec.revision
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_ENCODER, revision=revision)
    model = AutoModel.from_pretrained(DEFAULT_ENCODER, revision=revision).eval()
    ids = tokenizer(texts, truncation=True, max_length=_MOST_SUBWORDS)["input_ids"]
    order = np.argsort([len(row) for row in ids])
    vectors = np.zeros((len(texts), model.config.hidden_size), np.float32)
    for batch in np.split(order, range(_BATCH, len(order), _BATCH)):
        inputs = tokenizer.pad({"input_ids": [ids[n] for n in batch]}, return_tensors="pt")
        with torch.inference_mode():
            vectors[batch] = torch.nn.functional.normalize(model(**inputs).pooler_output)
    return vectors


def align(source: Embedded, target: Embedded, settings: Settings) -> list[Group]:
    """Return the groups of two documents, as the indices of their sentences."""
    rows, columns = source.sizes.shape[1], target.sizes.shape[1]
    ratio = source.sizes[0].sum() / target.sizes[0].sum()

    def score(i: int, j: int, a: int, b: int) -> float:
        if not (a and b):
            return settings.omission
        ours, theirs = source.vectors[a - 1, i - 1], target.vectors[b - 1, j - 1]
        value = float(ours @ theirs)
        if settings.has_margin:
            value -= (_with_adjacent(ours, target, j, b) + _with_adjacent(theirs, source, i, a)) / 2
        if settings.has_length_penalty:
            sizes = source.sizes[a - 1, i - 1], target.sizes[b - 1, j - 1] * ratio
            value *= log2(1 + min(sizes) / max(sizes))
        return value

    anchors = [(0, 0), *_anchors(source, target, settings.neighbours), (rows, columns)]
    cells = {
        (i, j)
        for (top, left), (bottom, right) in pairwise(anchors)
        for i in range(top, bottom + 1)
        for j in range(max(left - settings.window, 0), min(right + settings.window, columns) + 1)
    }
    runs = product(range(1, _LONGEST_RUN + 1), repeat=2)
    shapes = [(0, 1), (1, 0), *((a, b) for a, b in runs if a + b <= settings.largest_group)]
    path = _best_path(sorted(cells), shapes, score)
    return [(tuple(range(i, k)), tuple(range(j, m))) for (i, j), (k, m) in pairwise(path)]


def _anchors(source: Embedded, target: Embedded, neighbours: int) -> list[Cell]:
    cosines = source.vectors[0] @ target.vectors[0].T
    cosines[cosines < np.sort(cosines)[:, [-neighbours]]] = -np.inf
    cells = product(range(cosines.shape[0] + 1), range(cosines.shape[1] + 1))
    shapes = (0, 1), (1, 0), (1, 1)
    path = _best_path(cells, shapes, lambda i, j, a, b: cosines[i - 1, j - 1] if a and b else 0)
    return [(k, m) for (i, j), (k, m) in pairwise(path) if k > i and m > j]


def _with_adjacent(vector: np.ndarray, other: Embedded, end: int, size: int) -> float:
    """Return the mean cosine of `vector` with the sentences before and after a run of `other`."""
    adjacent = [n for n in (end - size - 1, end) if 0 <= n < other.sizes.shape[1]]
    return sum(float(other.vectors[0, n] @ vector) for n in adjacent) / max(len(adjacent), 1)


def _best_path(
    cells: Iterable[Cell], shapes: Sequence[Cell], score: Callable[[int, int, int, int], float]
) -> list[Cell]:
    totals, previous = {(0, 0): 0.0}, {}
    for i, j in cells:
        steps = [
            (totals[i - a, j - b] + score(i, j, a, b), (i - a, j - b))
            for a, b in shapes
            if (i - a, j - b) in totals
        ]
        if steps:
            totals[i, j], previous[i, j] = max(steps)
    path = [max(totals)]
    while path[-1] in previous:
        path.append(previous[path[-1]])
    return path[::-1]
