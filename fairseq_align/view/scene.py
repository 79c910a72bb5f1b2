"""What a page or a figure shows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fairseq_align.errors import InputError
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.linked import with_links
from fairseq_align.text.results import Alignment
from fairseq_align.text.words import Sentence

# By direction, each ``(layers, heads, source words, target words)``.
Attention = dict[str, NDArray[np.float32]]


@dataclass
class ShownPair:
    """`systems` has each system's links, with their confidences."""

    line: int
    source: list[str]
    target: list[str]
    systems: list[dict[Link, float]]
    gold: PairLinks | None = None
    attention: Attention = field(default_factory=dict)


@dataclass(frozen=True)
class Scene:
    names: list[str]
    pairs: list[ShownPair]

    @classmethod
    def of(cls, systems: Mapping[str, Iterable[Alignment]], gold: LinkFile | None) -> "Scene":
        names, (first, *others) = list(systems), map(list, systems.values())
        for name, other in zip(names[1:], others, strict=True):
            if list(map(_words, other)) != list(map(_words, first)):
                raise InputError(f"{name} and {names[0]} do not link the same words")
        pairs = [
            ShownPair(
                line,
                *_words(views[0]),
                [dict(zip(view.links, view.confidences, strict=True)) for view in views],
            )
            for line, views in enumerate(zip(first, *others, strict=True), 1)
        ]
        if gold:
            text = (
                (Sentence(a.source, a.source_offsets), Sentence(a.target, a.target_offsets))
                for a in first
            )
            for pair, (_, links) in zip(pairs, with_links(text, gold, "the text"), strict=True):
                pair.gold = links
        return cls(names, pairs)


def _words(alignment: Alignment) -> tuple[list[str], list[str]]:
    return alignment.source_words, alignment.target_words
