"""Making a bilingual dictionary from word links."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from fairseq_align.text.punctuation import without_edges
from fairseq_align.text.results import Alignment
from fairseq_align.text.words import Span

_INITIALS = re.compile(r"\.[^\W\d]\.\W*$")
_BRACKET = re.compile(r"[][(){}«»“”]")
_LONGEST_EXAMPLE = 200  # characters of each side

_Counted = tuple[tuple[int, tuple[str, str]], int, tuple[int, str]]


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
        whole = line, f"{pair.source} ||| {pair.target}"  # the entries of a short pair share this
        is_short = max(len(pair.source), len(pair.target)) <= _LONGEST_EXAMPLE
        source_text = _phrases(pair.source, pair.source_words, pair.source_offsets)
        target_text = _phrases(pair.target, pair.target_words, pair.target_offsets)
        found = []
        for first, end, target_first, target_end in linked_spans(pair, max_words, max_words):
            phrases = source_text(first, end), target_text(target_first, target_end)
            if phrases[0] and phrases[1]:
                found.append(phrases)
                if phrases not in first_seen:
                    seen = whole if is_short else (line, example(pair, first, target_first))
                    first_seen[phrases] = seen
        spellings.update(found)

    # For each source in lower case, and each of its targets: the commonest spelling with its own
    # count, the count of all spellings, and the first use.
    groups: dict[str, dict[str, _Counted]] = defaultdict(dict)
    targets: dict[str, int] = defaultdict(int)
    for (phrases, count), seen in zip(spellings.items(), first_seen.values(), strict=True):
        group, target = groups[phrases[0].casefold()], phrases[1].casefold()
        targets[target] += count
        if other := group.get(target):
            group[target] = max(other[0], (count, phrases)), other[1] + count, other[2]
        else:
            group[target] = (count, phrases), count, seen
    totals = {source: sum(each[1] for each in group.values()) for source, group in groups.items()}
    entries = []
    for source in sorted(sorted(groups), key=totals.__getitem__, reverse=True):
        own = []
        for target, ((_, phrases), count, seen) in groups[source].items():
            shares = count / totals[source], count / targets[target]
            if count >= min_count and min(shares) >= min_probability:
                own.append(Entry(*phrases, count, *shares, *seen))
        own.sort(key=attrgetter("count"), reverse=True)  # ties stay in the order of their lines
        entries += own
    return entries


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
) -> Iterator[tuple[int, int, int, int]]:
    """Yield the pairs of spans that begin and end with linked words, and link to nothing else.

    Each is the start and the end of the source's span and of the target's, counted in words. The
    two arguments are the most words that a span may have on each side.
    """
    # The first and the last partner of each word. The links are sorted.
    first_target, last_target = dict(reversed(pair.links)), dict(pair.links)
    size = len(pair.target_words)
    first_source, last_source = [len(pair.source_words)] * size, [-1] * size
    for i, j in pair.links:
        last_source[j] = i
    for i, j in reversed(pair.links):
        first_source[j] = i
    for first in last_target:
        low, high = size, 0
        for last in range(first, first + source_words):
            if last not in last_target:
                continue
            if first_target[last] < low:
                low = first_target[last]
            if last_target[last] >= high:
                high = last_target[last] + 1
            if high - low > target_words:
                break
            for j in range(low, high):
                if first_source[j] < first or last_source[j] > last:
                    break
            else:
                yield first, last + 1, low, high


def _phrases(text: str, words: list[str], offsets: list[Span]) -> Callable[[int, int], str]:
    """Return a function that does what `_phrase` does, and is quicker for plain words."""
    is_spaced = " ".join(words) == text and unicodedata.is_normalized("NFC", text)
    is_plain = is_spaced and not _BRACKET.search(text)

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
