"""The sentence pairs, links and corrections that a page or a figure shows."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from fairseq_align.links.corrections import Correction, Corrections
from fairseq_align.links.link import PairLinks, WordPair
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.linked import with_links
from fairseq_align.text.words import Pair, word_pair

# For each direction, an array of shape ``(layers, heads, source words, target words)``.
Attention = dict[str, NDArray[np.float32]]


@dataclass
class ShownPair:
    """One sentence pair, with everything that is known about its links.

    Attributes:
        occurrence: 1 for the first pair of the text with these words, 2 for the second, and so on.
        systems: the links of each system, with their confidences.
        gold: the gold links, if the pair has been reviewed.
        correction: the user's own links, from a corrections file.
        score: the score that `check` gives the pair. `flags` are the faults that it found.
    """

    line: int
    source: list[str]
    target: list[str]
    occurrence: int
    systems: list[PairLinks]
    gold: PairLinks | None = None
    correction: Correction | None = None
    attention: Attention = field(default_factory=dict)
    score: float | None = None
    flags: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Scene:
    """Some or all of the pairs of a text, as several systems have aligned them.

    Attributes:
        names: the names of the systems.
        size: the number of pairs in the whole text.
        digest: identifies the whole text in a browser's storage.
        other_corrections: corrections of pairs that the text does not have. The page saves them
            again, so that they are not lost.
    """

    names: list[str]
    pairs: list[ShownPair]
    size: int
    digest: str
    other_corrections: list[Correction]

    @classmethod
    def of(
        cls,
        text: Sequence[Pair],
        systems: Mapping[str, Iterable[PairLinks]],
        gold: LinkFile | None = None,
        corrections: Sequence[Corrections] = (),
    ) -> "Scene":
        """Gather the links of each pair. Of two corrections of a pair, the later edit is kept."""
        words = [word_pair(*pair) for pair in text]
        seen: Counter[WordPair] = Counter()
        pairs = []
        for line, (sides, *links) in enumerate(zip(text, *systems.values(), strict=True), 1):
            seen[words[line - 1]] += 1
            source, target = sides
            pairs.append(ShownPair(line, source.words, target.words, seen[words[line - 1]], links))
        if gold:
            for pair, (_, right) in zip(pairs, with_links(text, gold, "the text"), strict=True):
                pair.gold = right if right.is_reviewed else None

        others = []
        for file in corrections:
            placed = set()
            for pair, found in zip(pairs, file.by_words(words, "the text"), strict=True):
                if found is None:
                    continue
                placed |= {(found.words, found.occurrence), (found.words[::-1], found.occurrence)}
                if pair.correction is None or found.edited >= pair.correction.edited:
                    pair.correction = found
            others += [c for c in file.pairs if (c.words, c.occurrence) not in placed]
        others = [replace(c, line=None) for c in sorted(others, key=lambda c: c.edited)]
        return cls(list(systems), pairs, len(pairs), short_hash(words), others)


def short_hash(words: object) -> str:
    """Return a hash of nested lists of words. Browsers store work under it, so it cannot change."""
    return hashlib.sha256(json.dumps(words).encode()).hexdigest()[:16]
