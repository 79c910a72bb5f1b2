"""Splitting words into parts, so that a span can be part of a word such as ``Ctrl+S``."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, product

import regex

from fairseq_align.apps.drafts import Draft
from fairseq_align.apps.spans import partners, words_in
from fairseq_align.links.link import Link, PairLinks, flip
from fairseq_align.text.punctuation import without_edges
from fairseq_align.text.words import Sentence, Span

# A Chinese number is in one token with its measure word, as in "六次" for "six-time".
_PART = regex.compile(r"[〇一二两兩三四五六七八九十百千万萬]+|\w+|\X")
_COMPOUND_PART = regex.compile(r"-*[^-\s]+-*")
_MOST_PARTS = 200


def split_for_spans(draft: Draft, spans: Iterable[Span]) -> Draft:
    """Split the words of a pair where the edges of these source spans need it.

    Every link of the result has a confidence.
    """
    source, target, rated = draft.source, draft.target, draft.links.confidences
    contents = {span: source.text[slice(*span)].strip() for span in spans}
    marks = [span for span, text in contents.items() if text and not any(map(str.isalnum, text))]
    edges, around_marks = ({n for span in each for n in span} for each in (contents, marks))
    links = {Link(*link): rated.get(link, 1.0) for link in draft.links.sure}
    sources, targets, links = _split_at_edges(source, target, links, edges, around_marks)
    targets, links = _split_compounds(sources, targets, links)
    doubtful = {
        Link(*cell): rated[Link(i, j)]
        for i, j in draft.links.doubtful
        for cell in product(
            words_in(sources, *source.spans[i]), words_in(targets, *target.spans[j])
        )
    }
    return Draft(sources, targets, PairLinks(frozenset(links), confidences=doubtful | links))


def _split_at_edges(
    source: Sentence,
    target: Sentence,
    links: Mapping[Link, float],
    edges: Collection[int],
    around_marks: Collection[int],
) -> tuple[Sentence, Sentence, dict[Link, float]]:
    """Split the source words that have a span's edge inside, and the target words linked to them.

    Args:
        edges: the start and the end of each span in the source text.
        around_marks: the edges of the spans that hold only punctuation. They split a word
            even at its edge.

    Returns:
        The source and the target in smaller words, and the links between these.
    """
    inside = ((n, i) for n in edges for i in words_in(source, n, n + 1) if source.spans[i][0] < n)
    split = {i for n, i in inside if n in around_marks or _splits(source, source.spans[i], n)}
    if not split:
        return source, target, dict(links)
    linked_to = partners(flip(links))
    sources, ours = _split(source, split)
    targets, theirs = _split(target, {j for i, j in links if i in split})
    found: dict[Link, float] = {}
    matched: set[int] = set()
    for i in sorted(split):
        parts = [part for j in sorted(linked_to[i]) for part in theirs[j]]
        words = [sources.words[n] for n in ours[i]], [targets.words[n] for n in parts]
        best = max((links[Link(i, j)] for j in linked_to[i]), default=0)
        for kind, a, b, c, d in SequenceMatcher(None, *words, autojunk=False).get_opcodes():
            cells = _paired(sources, ours[i][a:b], targets, parts[c:d])
            found.update((Link(*cell), best) for cell in cells)
            matched.update(parts[c:d] if kind == "equal" else ())
    for (i, j), confidence in links.items():
        if i not in split:
            rest = [part for part in theirs[j] if part not in matched]
            found.update((Link(*cell), confidence) for cell in product(ours[i], rest))
    return sources, targets, found


def _split_compounds(
    source: Sentence, target: Sentence, links: Mapping[Link, float]
) -> tuple[Sentence, dict[Link, float]]:
    """Split a word such as "Online-Plattform" if each of its parts has a source word."""
    sources = partners(links)
    spans: list[Span] = []
    found: dict[Link, float] = {}
    for j, span in enumerate(target.spans):
        parts = [match.span() for match in _COMPOUND_PART.finditer(target.text, *span)]
        owners = [[i] for i in sorted(sources.get(j, ())) if source.words[i][:1].isalnum()]
        if not 1 < len(parts) == len(owners):
            parts, owners = [span], [list(sources.get(j, ()))]
        elif target.text[slice(*parts[0])] == source.words[owners[-1][0]]:  # "indicator S2"
            owners.reverse()
        for part, own in zip(parts, owners, strict=True):
            found.update((Link(i, len(spans)), links[Link(i, j)]) for i in own)
            spans.append(part)
    return Sentence(target.text, spans), found


def _paired(
    source: Sentence, ours: Sequence[int], target: Sentence, theirs: Sequence[int]
) -> Iterator[tuple[int, int]]:
    """Pair parts in order if both sides have as many, with or without marks, or else all ways."""
    if len(ours) == len(theirs):
        return zip(ours, theirs, strict=True)
    left = [n for n in ours if source.words[n][:1].isalnum()]
    right = [n for n in theirs if target.words[n][:1].isalnum()]
    return zip(left, right, strict=True) if 0 < len(left) == len(right) else product(ours, theirs)


def _splits(sentence: Sentence, word: Span, position: int) -> bool:
    """Return whether `position` is inside the word and next to punctuation or a symbol."""
    start, end = without_edges(sentence.text, word)
    return start < position < end and not sentence.text[position - 1 : position + 1].isalnum()


def _split(sentence: Sentence, words: Collection[int]) -> tuple[Sentence, list[range]]:
    """Return the sentence with `words` split into parts, and the range of each word's parts."""
    parts = []
    for n, span in enumerate(sentence.spans):
        found = [m.span() for m in _PART.finditer(sentence.text, *span)] if n in words else []
        parts.append(found if 0 < len(found) <= _MOST_PARTS else [span])
    starts = list(accumulate(map(len, parts), initial=0))
    spans = [span for each in parts for span in each]
    return Sentence(sentence.text, spans), list(map(range, starts, starts[1:]))
