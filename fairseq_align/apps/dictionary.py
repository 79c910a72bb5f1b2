"""Making a bilingual dictionary from word links."""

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
_LONGEST_EXAMPLE = 200  # characters of each side


class Entry(NamedTuple):
    """A word or phrase, and one of its translations.

    Attributes:
        count: how often the two were linked.
        p_target: p(target|source), the share of the linked uses of `source` that have this target.
        p_source: p(source|target).
        line: the first pair that has the entry, counted from 1.
        example: the text of that pair. Of a long side, it has only the part around the entry.
    """

    source: str
    target: str
    count: int  # type: ignore[assignment]  # it hides tuple.count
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
    """Count the phrases that are linked only to each other. Upper and lower case count as one.

    The commonest source comes first. The entries of one source begin with its commonest target.

    Args:
        max_words: the most words on each side of an entry.
        min_count: the lowest `Entry.count` of an entry that is kept.
        min_probability: the lowest value of both of its probabilities.
    """
    spellings: Counter[tuple[str, str]] = Counter()
    first_seen: dict[tuple[str, str], tuple[int, str]] = {}
    for line, pair in enumerate(alignments, 1):
        whole = f"{pair.source} ||| {pair.target}"  # the entries of a short pair share this string
        is_short = max(len(pair.source), len(pair.target)) <= _LONGEST_EXAMPLE
        for source_span, target_span in linked_spans(pair, max_words, max_words):
            source = _phrase(pair.source_words, pair.source_offsets, source_span)
            target = _phrase(pair.target_words, pair.target_offsets, target_span)
            if not (source and target):
                continue
            if (source, target) not in first_seen:
                text = whole if is_short else example(pair, source_span[0], target_span[0])
                first_seen[source, target] = line, text
            spellings[source, target] += 1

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


def example(pair: Alignment, source_word: int, target_word: int) -> str:
    """Return the text of a pair. A long side is cut to the part around the word with that index."""
    source = _excerpt(pair.source, pair.source_offsets[source_word][0])
    target = _excerpt(pair.target, pair.target_offsets[target_word][0])
    return f"{source} ||| {target}"


def _excerpt(text: str, middle: int) -> str:
    start = max(min(middle - _LONGEST_EXAMPLE // 2, len(text) - _LONGEST_EXAMPLE), 0)
    end = start + _LONGEST_EXAMPLE
    before = "…" if start else ""
    after = "…" if end < len(text) else ""
    return before + text[start:end] + after


def linked_spans(
    pair: Alignment, source_words: int, target_words: int
) -> Iterator[tuple[range, range]]:
    """Yield the pairs of spans that begin and end with linked words, and link to nothing else.

    The two numbers are the most words that a span may have on each side.
    """
    sources, targets = partners(pair.links), partners(flip(pair.links))
    for first in sorted(targets):
        reached: set[int] = set()
        for last in filter(targets.__contains__, range(first, first + source_words)):
            reached |= targets[last]
            span = range(min(reached), max(reached) + 1)
            if len(span) > target_words:
                break
            if all(first <= i <= last for j in span for i in sources.get(j, ())):
                yield range(first, last + 1), span


def _phrase(words: list[str], offsets: list[Span], span: range) -> str:
    """Return the text of a span without the punctuation around it.

    The result is empty if the first or the last word is only punctuation.
    """
    if not all(any(map(str.isalnum, words[n])) for n in (span[0], span[-1])):
        return ""
    text = words[span[0]]
    for n in span[1:]:
        if offsets[n - 1][1] < offsets[n][0]:
            text += " "
        text += words[n]
    # Marks that belong to words stay, as in ".NET", "C#", "50%" and "U.S."
    closing = "'’#%." if _INITIALS.search(text) else "'’#%"
    text = text[slice(*without_edges(text, (0, len(text)), (".-#@", closing)))]
    return "" if len(span) > 1 and _BRACKET.search(text) else unicodedata.normalize("NFC", text)
