"""Documents that are made from sentence pairs, with merges, splits and omissions, and their F1."""

from collections.abc import Sequence
from random import Random

Group = tuple[tuple[int, ...], tuple[int, ...]]

# How many lines a group has on each side, and how often. Its text is that of 1 to 3 pairs.
_SHAPES = {(1, 1): 74, (2, 1): 8, (1, 2): 8, (3, 1): 1, (1, 3): 1, (1, 0): 4, (0, 1): 4}


def made_documents(
    pairs: Sequence[tuple[str, str]], missing: range = range(0)
) -> tuple[list[str], list[str], list[Group]]:
    """Return the lines of two documents, and their groups. The target lacks the `missing` pairs."""
    random, start, groups = Random(0), 0, []
    documents: tuple[list[str], list[str]] = [], []
    while start < len(pairs):
        (shape,) = random.choices(list(_SHAPES), list(_SHAPES.values()))
        if start in missing:
            shape = 1, 0
        taken, start, indices = pairs[start : start + max(shape)], start + max(shape), []
        for side, document in enumerate(documents):
            texts = [pair[side] for pair in taken if shape[side]]
            lines = [" ".join(texts)] if shape[side] == 1 else texts
            indices.append(tuple(range(len(document), len(document) + len(lines))))
            document += lines
        groups.append((indices[0], indices[1]))
    return *documents, groups


def strict_f1(found: Sequence[Group], gold: Sequence[Group]) -> float:
    """Return the F1 of exact groups. As in Vecalign's scorer, only precision counts omissions."""
    precision = len(set(found) & set(gold)) / len(found)
    matches = set(filter(all, gold))
    recall = len(matches & set(found)) / len(matches)
    return 2 * precision * recall / (precision + recall or 1)
