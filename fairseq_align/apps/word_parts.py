"""Splitting words into parts, so that tags can go inside a word such as ``Ctrl+S``."""

from collections.abc import Collection, Mapping
from difflib import SequenceMatcher
from itertools import accumulate, product

import regex

from fairseq_align.apps.spans import partners, words_in
from fairseq_align.links.link import Link, flip
from fairseq_align.text.punctuation import without_edges
from fairseq_align.text.words import Sentence, Span

_PART = regex.compile(r"\w+|\W")
_BETWEEN_HYPHENS = regex.compile(r"-*[^-]+-*")
_MOST_PARTS = 200


def split_at_tags(
    source: Sentence,
    target: Sentence,
    links: Mapping[Link, float],
    tags: Collection[int],
    around_marks: Collection[int],
) -> tuple[Sentence, Sentence, dict[Link, float]]:
    """Split the source words that have a tag inside, and the target words linked to them.

    Args:
        tags: the positions of the tags in the source text.
        around_marks: the positions of those tags that hold only punctuation. They split a word
            even at its edge.

    Returns:
        The source and the target in smaller words, and the links between these.
    """
    inside = ((n, i) for n in tags for i in words_in(source, n, n + 1) if source.spans[i][0] < n)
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
            same = zip(ours[i][a:b], parts[c:d], strict=False)
            cells = same if b - a == d - c else product(ours[i][a:b], parts[c:d])
            found.update((Link(*cell), best) for cell in cells)
            matched.update(parts[c:d] if kind == "equal" else ())
    for (i, j), confidence in links.items():
        if i not in split:
            rest = [part for part in theirs[j] if part not in matched]
            found.update((Link(*cell), confidence) for cell in product(ours[i], rest))
    return sources, targets, found


def split_compounds(
    source: Sentence, target: Sentence, links: Mapping[Link, float]
) -> tuple[Sentence, dict[Link, float]]:
    """Split a word such as "Online-Plattform" at its hyphens, if each part has a source word."""
    sources = partners(links)
    spans: list[Span] = []
    found: dict[Link, float] = {}
    for j, span in enumerate(target.spans):
        parts = [match.span() for match in _BETWEEN_HYPHENS.finditer(target.text, *span)]
        owners = [[i] for i in sorted(sources.get(j, ())) if source.words[i][:1].isalnum()]
        if not 1 < len(parts) == len(owners):
            parts, owners = [span], [list(sources.get(j, ()))]
        elif target.text[slice(*parts[0])] == source.words[owners[-1][0]]:  # "indicator S2"
            owners.reverse()
        for part, own in zip(parts, owners, strict=True):
            found.update((Link(i, len(spans)), links[Link(i, j)]) for i in own)
            spans.append(part)
    return Sentence(target.text, spans), found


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
