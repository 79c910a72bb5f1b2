"""A bilingual dictionary from links."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fairseq_align.apps.spans import partners
from fairseq_align.links.link import flip
from fairseq_align.text.punctuation import without_edges
from fairseq_align.text.results import Alignment
from fairseq_align.text.words import Span

_INITIALS = re.compile(r"\.[^\W\d]\.\W*$")
_BRACKET = re.compile(r"[][(){}«»“”]")


class Entry(NamedTuple):
    """A word or phrase and one of its translations.

    Attributes:
        p_target: the share of the linked uses of `source` that have this target: p(target|source).
        p_source: p(source|target).
        line: the first pair that has the entry, counted from 1. `example` is its text.
    """

    source: str
    target: str
    count: int  # type: ignore[assignment]  # which hides tuple.count
    p_target: float
    p_source: float
    line: int
    example: str


def lexicon(
    alignments: Iterable[Alignment],
    *,
    max_words: int = 3,
    min_count: int = 1,
    min_probability: float = 0.0,
) -> list[Entry]:
    """Count the phrases that are linked only to each other, whatever their case.

    The commonest source comes first, and each source's commonest target.

    Args:
        max_words: on each side of an entry.
        min_probability: that both of an entry's probabilities must reach.
    """
    spellings: Counter[tuple[str, str]] = Counter()
    first_seen: dict[tuple[str, str], tuple[int, str]] = {}
    for line, pair in enumerate(alignments, 1):
        example = line, f"{pair.source} ||| {pair.target}"
        for phrases in _phrases(pair, max_words):
            spellings[phrases] += 1
            first_seen.setdefault(phrases, example)

    variants = defaultdict(list)
    sources: Counter[str] = Counter()
    targets: Counter[str] = Counter()
    for (source, target), count in spellings.items():
        variants[source.casefold(), target.casefold()].append((source, target))
        sources[source.casefold()] += count
        targets[target.casefold()] += count
    entries = []
    for (source, target), spelled in variants.items():
        count = sum(spellings[phrases] for phrases in spelled)
        shares = count / sources[source], count / targets[target]
        if count >= min_count and min(shares) >= min_probability:
            commonest = max(spelled, key=lambda phrases: (spellings[phrases], phrases))
            entries.append(Entry(*commonest, count, *shares, *first_seen[spelled[0]]))
    return sorted(
        entries,
        key=lambda e: (-sources[e.source.casefold()], e.source.casefold(), -e.count, e.line),
    )


def _phrases(pair: Alignment, max_words: int) -> Iterator[tuple[str, str]]:
    """Stretches that begin and end with linked words, and that no link leaves."""
    sources, targets = partners(pair.links), partners(flip(pair.links))
    for first in sorted(targets):
        reached: set[int] = set()
        for last in filter(targets.__contains__, range(first, first + max_words)):
            reached |= targets[last]
            span = range(min(reached), max(reached) + 1)
            if len(span) > max_words:
                break
            if all(first <= i <= last for j in span for i in sources.get(j, ())):
                source = _text(pair.source_words, pair.source_offsets, range(first, last + 1))
                target = _text(pair.target_words, pair.target_offsets, span)
                if source and target:
                    yield source, target


def _text(words: list[str], offsets: list[Span], span: range) -> str:
    """A phrase without the punctuation around it; none if a word at its edge is only that."""
    if not all(any(map(str.isalnum, words[n])) for n in (span[0], span[-1])):
        return ""
    text = words[span[0]]
    for n in span[1:]:
        text += " " * (offsets[n - 1][1] < offsets[n][0]) + words[n]
    # Marks that belong to words stay, as in ".NET", "C#", "50%" and "U.S."
    closing = "'’#%" + "." * bool(_INITIALS.search(text))
    text = text[slice(*without_edges(text, (0, len(text)), (".-#@", closing)))]
    return "" if len(span) > 1 and _BRACKET.search(text) else unicodedata.normalize("NFC", text)
