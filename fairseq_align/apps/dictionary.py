"""Making a bilingual dictionary from word links."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, filterfalse
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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


class LinkedPhrases(NamedTuple):
    """A pair, and each two of its phrases that are linked, with the offsets at which they begin."""

    source: str
    target: str
    phrases: list[tuple[str, str, int, int]]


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
    return entries_of(found, min_count=min_count, min_probability=min_probability)


def linked_phrases(pair: Alignment, max_words: int) -> LinkedPhrases:
    """Find the phrases of one pair for `entries_of`."""
    ours, theirs = pair.source_offsets, pair.target_offsets
    source_text = _phrases(pair.source, pair.source_words, ours)
    target_text = _phrases(pair.target, pair.target_words, theirs)
    found = [
        (source, target, ours[i][0], theirs[j][0])
        for i, source_end, j, target_end in linked_spans(pair, max_words, max_words)
        if (source := source_text(i, source_end)) and (target := target_text(j, target_end))
    ]
    return LinkedPhrases(pair.source, pair.target, found)


def entries_of(
    pairs: Iterable[LinkedPhrases], *, min_count: int = 1, min_probability: float = 0.0
) -> list[Entry]:
    """Count the `linked_phrases` of each pair of a text, as `lexicon` describes."""
    spellings, uses, first_seen = _count_spellings(pairs)
    sources, targets = (_ranks([each[side].casefold() for each in spellings]) for side in (0, 1))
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
    columns = commonest, first, counts.astype(int), p_target, p_source
    rows = zip(*(column[order[is_kept[order]]].tolist() for column in columns), strict=True)
    return [Entry(*spellings[usual], *figures, *first_seen[n]) for usual, n, *figures in rows]


def _count_spellings(
    pairs: Iterable[LinkedPhrases],
) -> tuple[list[tuple[str, str]], list[int], list[tuple[int, str]]]:
    """Return the different linked phrases, their counts, and the line and example of each."""
    counts: dict[tuple[str, str], int] = {}
    first_seen = []
    for line, (ours, theirs, found) in enumerate(pairs, 1):
        whole = line, f"{ours} ||| {theirs}"  # the entries of a short pair share this
        is_short = max(len(ours), len(theirs)) <= _LONGEST_EXAMPLE
        for source, target, i, j in found:
            counts[source, target] = count = counts.get((source, target), 0) + 1
            if count == 1:
                first_seen.append(whole if is_short else (line, _example(ours, theirs, i, j)))
    return list(counts), list(counts.values()), first_seen


def _ranks(texts: list[str]) -> NDArray[np.int64]:
    """Return the place of each text among the different ones, once they are sorted."""
    places = {text: place for place, text in enumerate(sorted(dict.fromkeys(texts)))}
    return np.fromiter(map(places.__getitem__, texts), np.int64)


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
        if is_plain and words[start].isalnum() and words[end - 1].isalnum():
            return text[offsets[start][0] : offsets[end - 1][1]]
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
