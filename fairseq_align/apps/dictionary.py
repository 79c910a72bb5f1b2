"""Making a bilingual dictionary from word links."""

import re
import string
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain, count, filterfalse, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_align.text.punctuation import without_edges
from fairseq_align.text.results import Alignment
from fairseq_align.text.words import Span

_INITIALS = re.compile(r"\.[^\W\d]\.\W*$")
_BRACKET = re.compile(r"[][(){}«»“”]")
_MARKS = frozenset(string.punctuation)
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


class Columns(NamedTuple):
    """Many entries, with a list for each field of `Entry`. Those are quicker to make and read."""

    sources: list[str]
    targets: list[str]
    counts: list[int]
    p_targets: list[float]
    p_sources: list[float]
    lines: list[int]
    examples: list[str]


class LinkedPhrases(NamedTuple):
    """A pair, and its phrases that are linked: each of `sources` to the same place in `targets`.

    Attributes:
        offsets: where each two linked phrases first begin. It is empty if the whole pair is short
            enough to be an example.
    """

    source: str
    target: str
    sources: list[str]
    targets: list[str]
    offsets: dict[tuple[str, str], tuple[int, int]]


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
    found = (linked_phrases(pair, max_words) for pair in alignments)
    columns = entries_of(found, min_count=min_count, min_probability=min_probability)
    return list(map(Entry, *columns))


def linked_phrases(pair: Alignment, max_words: int) -> LinkedPhrases:
    """Find the phrases of one pair for `entries_of`."""
    ours, theirs = pair.source_offsets, pair.target_offsets
    source_text = _phrases(pair.source, pair.source_words, ours)
    target_text = _phrases(pair.target, pair.target_words, theirs)
    is_long = max(len(pair.source), len(pair.target)) > _LONGEST_EXAMPLE
    sources, targets, offsets = [], [], {}
    for i, source_end, j, target_end in linked_spans(pair, max_words, max_words):
        if (source := source_text(i, source_end)) and (target := target_text(j, target_end)):
            sources.append(source)
            targets.append(target)
            if is_long and (source, target) not in offsets:
                offsets[source, target] = ours[i][0], theirs[j][0]
    return LinkedPhrases(pair.source, pair.target, sources, targets, offsets)


class _Spellings:
    """The different linked phrases of a text, in the order of their first use.

    Attributes:
        source_numbers, target_numbers: a number for each phrase of that side, in lower case.
        sources, targets: those numbers for each spelling.
        lines, examples: the pair in which each spelling was first used.
    """

    def __init__(self) -> None:
        self.uses: Counter[tuple[str, str]] = Counter()
        self.source_numbers: dict[str, int] = defaultdict(count().__next__)
        self.target_numbers: dict[str, int] = defaultdict(count().__next__)
        self.sources: list[int] = []
        self.targets: list[int] = []
        self.lines: list[int] = []
        self.examples: list[str] = []

    def add(self, line: int, pair: LinkedPhrases) -> None:
        """Count the phrases of one pair."""
        ours, theirs, sources, targets, offsets = pair
        self.uses.update(zip(sources, targets, strict=True))
        newest = list(islice(reversed(self.uses), len(self.uses) - len(self.lines)))
        whole = f"{ours} ||| {theirs}"  # the entries of a short pair share this
        for source, target in reversed(newest):
            self.sources.append(self.source_numbers[source.casefold()])
            self.targets.append(self.target_numbers[target.casefold()])
            self.lines.append(line)
            text = _example(ours, theirs, *offsets[source, target]) if offsets else whole
            self.examples.append(text)


def entries_of(
    pairs: Iterable[LinkedPhrases], *, min_count: int = 1, min_probability: float = 0.0
) -> Columns:
    """Count the `linked_phrases` of each pair of a text, as `lexicon` describes."""
    seen = _Spellings()
    for line, pair in enumerate(pairs, 1):
        seen.add(line, pair)
    spellings, uses = list(seen.uses), list(seen.uses.values())
    sources = _ranks(list(seen.source_numbers))[seen.sources]
    targets = np.array(seen.targets, np.int64)
    # An entry joins the spellings that differ only in case. `first` is its earliest spelling.
    _, first, entry_of = np.unique(sources << 32 | targets, return_index=True, return_inverse=True)
    commonest = first.copy()
    for later in np.setdiff1d(np.arange(len(spellings)), first, assume_unique=True):
        entry = entry_of[later]
        commonest[entry] = max(commonest[entry], later, key=lambda n: (uses[n], spellings[n]))

    sources, targets, counts = sources[first], targets[first], np.bincount(entry_of, uses)
    totals = np.bincount(sources, counts)[sources]
    p_target, p_source = counts / totals, counts / np.bincount(targets, counts)[targets]
    is_kept = (counts >= min_count) & (np.minimum(p_target, p_source) >= min_probability)
    order = np.lexsort((first, -counts, sources, -totals))  # the last key decides first
    order = order[is_kept[order]]
    phrases = np.fromiter(chain.from_iterable(spellings), object).reshape(-1, 2)
    columns = (
        *phrases[commonest[order]].T,
        *(figures[order] for figures in (counts.astype(int), p_target, p_source)),
        *(np.fromiter(items, object)[first[order]] for items in (seen.lines, seen.examples)),
    )
    return Columns(*(column.tolist() for column in columns))


def _ranks(texts: list[str]) -> NDArray[np.int64]:
    """Return the place of each text once they are sorted."""
    return np.argsort(sorted(range(len(texts)), key=texts.__getitem__)).astype(np.int64)


def example(pair: Alignment, source_word: int, target_word: int) -> str:
    """Return the text of a pair. A long side is cut to the part around the word with that index."""
    i, j = pair.source_offsets[source_word][0], pair.target_offsets[target_word][0]
    return _example(pair.source, pair.target, i, j)


def _example(source: str, target: str, source_offset: int, target_offset: int) -> str:
    return f"{_excerpt(source, source_offset)} ||| {_excerpt(target, target_offset)}"


def _excerpt(text: str, middle: int) -> str:
    start = max(min(middle - _LONGEST_EXAMPLE // 2, len(text) - _LONGEST_EXAMPLE), 0)
    end = start + _LONGEST_EXAMPLE
    before = "…" if start else ""
    after = "…" if end < len(text) else ""
    return before + text[start:end] + after


def linked_spans(
    pair: Alignment, source_words: int, target_words: int
) -> Iterator[tuple[int, int, int, int]]:
    """Yield the pairs of spans that begin and end with linked words, and link to nothing else.

    Each is the start and the end of the source's span and of the target's, counted in words. The
    two arguments are the most words that a span may have on each side. Attachments do not count:
    with them, "the roof" would have a translation in Czech, and "roof" would have none.
    """
    rows: dict[int, tuple[int, int, int, int]] = {}  # word, span of its partners, and their number
    per_target = [0] * len(pair.target_words)
    skipped = set(pair.attachments)
    for i, j in filterfalse(skipped.__contains__, pair.links):  # they are sorted
        rows[i] = (i, rows[i][1], j + 1, rows[i][3] + 1) if i in rows else (i, j, j + 1, 1)
        per_target[j] += 1
    linked, links_before = list(rows.values()), list(accumulate(per_target, initial=0))
    for n, (first, low, high, _) in enumerate(linked):
        links = 0
        for last, start, end, own_links in linked[n : n + source_words]:
            if start < low:
                low = start
            if end > high:
                high = end
            if last - first >= source_words or high - low > target_words:
                break
            links += own_links
            if links == links_before[high] - links_before[low]:  # no other word links into it
                yield first, last + 1, low, high


def _phrases(text: str, words: list[str], offsets: list[Span]) -> Callable[[int, int], str]:
    """Return a function that does what `_phrase` does, and is quicker for plain words."""
    is_spaced = "".join(words) == text.replace(" ", "") and "  " not in text
    is_plain = is_spaced and unicodedata.is_normalized("NFC", text) and not _BRACKET.search(text)

    def phrase(start: int, end: int) -> str:
        first, last = words[start], words[end - 1]
        if is_plain and first.isalnum() and last.isalnum():
            return first if end - start == 1 else text[offsets[start][0] : offsets[end - 1][1]]
        if first in _MARKS or last in _MARKS:
            return ""
        return _phrase(words, offsets, start, end)

    return phrase


def _phrase(words: list[str], offsets: list[Span], start: int, end: int) -> str:
    """Return the text of some words without the punctuation around it.

    The result is empty if the first or the last word is only punctuation.
    """
    text = words[start]
    if not (any(map(str.isalnum, text)) and any(map(str.isalnum, words[end - 1]))):
        return ""
    for n in range(start + 1, end):
        if offsets[n - 1][1] < offsets[n][0]:
            text += " "
        text += words[n]
    if not (text[0].isalnum() and text[-1].isalnum()):
        # Marks that belong to words stay, as in ".NET", "C#", "50%" and "U.S."
        closing = "'’#%." if _INITIALS.search(text) else "'’#%"
        text = text[slice(*without_edges(text, (0, len(text)), (".-#@", closing)))]
    return "" if end - start > 1 and _BRACKET.search(text) else unicodedata.normalize("NFC", text)
