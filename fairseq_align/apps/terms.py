"""Putting terms into a translation, in the place of the words that their source words link to.

The model's own translation of a term is called its rendering.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import regex

from fairseq_align.apps.drafts import Draft, Edit, edited
from fairseq_align.apps.glossary import Match, occurrences
from fairseq_align.apps.spans import best_cut, gap_at, last_word, words_in
from fairseq_align.text.punctuation import edges, is_punctuation, without_edges
from fairseq_align.text.words import Sentence, Span

_MOST_UNLINKED = 2  # words in a row inside one rendering
_ELIDED = r"(?i:[cdjlmnst]|qu)['’]"  # as in "l'homme"
_ELISION = regex.compile(rf"{_ELIDED}(?=\w)")
_POSSESSIVE = regex.compile(r"['’]s\b")
_SEPARATOR = regex.compile(r'[\p{Ps}\p{Pe}\p{Pi}\p{Pf}",;]')
# The "mail" of "e-mail" and the "can" of "can't" are not those words. Nor is "file" in "file.txt".
_WORD_GOES_BACK = regex.compile(rf"(?<=\b\p{{L}}-|\w\.|\w['’](?<!\b{_ELIDED}))\w")
_WORD_GOES_ON = regex.compile(r"(?<=\w)(?:['’](?!s\b)\p{L}|\.[\p{Ll}\d])")


@dataclass
class _Rendering:
    """The target words that translate a match.

    Args:
        sources: the source words of the match.
        words: the target words, each with a weight.
        written: where the translation has the term already, if it does.
    """

    match: Match
    sources: range
    words: dict[int, float] = field(default_factory=dict)
    written: Span | None = None


def is_whole(match: Match, text: str) -> bool:
    """Return whether a match is a word of `text`. Each part of "cloud-based" counts as one."""
    return not (_WORD_GOES_BACK.match(text, match.start) or _WORD_GOES_ON.match(text, match.end))


def split_at_matches(sentence: Sentence, matches: Sequence[Match]) -> Sentence:
    """Split each word that a match shares with other letters, so that it gets its own links."""
    cuts = {n for match in matches if not _fills_its_words(match, sentence) for n in match[:2]}
    if not cuts:
        return sentence
    spans = [
        span
        for start, end in sentence.spans
        for span in pairwise(sorted({start, end, *cuts.intersection(range(start, end))}))
    ]
    return Sentence(sentence.text, spans, may_be_raw=sentence.may_be_raw)


def put_terms(
    draft: Draft,
    matches: Sequence[Match],
    tokenize: bool | None,
    intact: Sequence[Match] = (),
    replace: bool = True,
) -> Draft:
    """Return the translation with the target of each match in the place of its rendering.

    A match that has no rendering, or that is only part of a word, is inserted.

    Args:
        intact: spans of the translation that must not be split, such as its placeholders.
        replace: if False, insert every match, and keep all the words of the translation.
    """
    if not draft.target:
        return draft
    fitting = [match for match in matches if replace and _fills_its_words(match, draft.source)]
    renderings = _renderings(draft, fitting)
    linked = {j for _, j in draft.links.sure}.union(*(each.words for each in renderings))
    runs = [list(_runs(rendering, draft.target, linked)) for rendering in renderings]
    inside = {cut for own in runs for run in own for cut in run[1:]}
    cuts = [cut for cut in range(len(draft.target) + 1) if cut not in inside]

    edits = [_insertion(draft, match, cuts) for match in matches if match not in fitting]
    for rendering, own in zip(renderings, runs, strict=True):
        if not own:
            edits.append(_insertion(draft, rendering.match, cuts))
            continue
        best = max(own, key=lambda run: sum(rendering.words.get(j, 0) for j in run))
        for run in own:
            start, end = _replaced(draft, rendering, run)
            if run is best:
                edits.append(Edit(start, end, rendering.match.target, rendering.sources))
            else:
                edits.append(Edit(start, end, ""))
    return edited(draft, [_outside(edit, intact) for edit in edits], tokenize)


def widened(span: Span, intact: Sequence[Match]) -> Span:
    """Widen a span until it splits none of the spans `intact`."""
    touched = [match[:2] for match in intact if match.start < span[1] and span[0] < match.end]
    starts, ends = zip(span, *touched, strict=True)
    return min(starts), max(ends)


def _outside(edit: Edit, intact: Sequence[Match]) -> Edit:
    start, end = widened(edit[:2], intact)
    return edit._replace(start=start if edit.start < edit.end else end, end=end)


def _fills_its_words(match: Match, source: Sentence) -> bool:
    """Return whether the words of a match have no other letters, whose links would look its own."""
    words = words_in(source, match.start, match.end)
    if not words:
        return False
    start, end = source.spans[words[0]][0], source.spans[words[-1]][1]
    before = _ELISION.sub("", source.text[start : match.start] + "x")[:-1]
    return not any(map(str.isalnum, before + _POSSESSIVE.sub("", source.text[match.end : end])))


def _renderings(draft: Draft, matches: list[Match]) -> list[_Rendering]:
    """Find, for each match, the target words whose most confident link is to it."""
    best: dict[int, tuple[float, int]] = {}
    linked = {j for _, j in draft.links.sure}
    for (i, j), confidence in draft.links.confidences.items():
        if (i, j) in draft.links.sure or j not in linked:
            best[j] = max(best.get(j, (-1, 0)), (confidence, i))
    words = draft.target.words
    taken: set[int] = set()
    renderings = [_Rendering(m, words_in(draft.source, m.start, m.end)) for m in matches]
    # If the model wrote the term itself, that is its rendering, unless it is linked elsewhere.
    for each in renderings:
        for start, end, _ in occurrences(each.match.target, draft.target.text):
            found = words_in(draft.target, start, end)
            is_ours = any(i in each.sources and j in found for i, j in draft.links.confidences)
            if taken.isdisjoint(found) and (is_ours or linked.isdisjoint(found)):
                each.words, each.written = dict.fromkeys(found, len(words)), (start, end)
                taken.update(found)
                break
    for each in renderings:
        for j, (confidence, i) in best.items():
            if i not in each.sources or j in taken or (each.written and j not in linked):
                continue
            if any(not is_punctuation(c) or c in each.match.target for c in words[j]):
                each.words[j] = confidence
                taken.add(j)
    return renderings


def _runs(rendering: _Rendering, target: Sentence, linked: set[int]) -> Iterator[range]:
    """Split a rendering at brackets, at commas, and at other words that are `linked`."""
    run = range(0)
    for j in sorted(rendering.words):
        if run:
            between = range(run.stop, j)
            left, right = (without_edges(target.text, target.spans[n]) for n in (run[-1], j))
            marks = set(_SEPARATOR.findall(target.text[left[1] : right[0]]))
            is_separated = marks - set(rendering.match.target) or linked.intersection(between)
            if is_separated or len(between) > _MOST_UNLINKED:
                yield run
                run = range(0)
        run = range(run.start if run else j, j + 1)
    if run:
        yield run


def _replaced(draft: Draft, rendering: _Rendering, run: range) -> Span:
    """Return the characters of `run`, without the punctuation and elided words around the term."""
    match, source, target = rendering.match, draft.source.text, draft.target
    (opens, closes), (opened, closed) = edges(match.target), edges(source[match.start : match.end])
    if not source[match.end :].strip():  # the full stop of a final "U.S." also ends the sentence
        closed = ""
    hull = target.spans[run[0]][0], target.spans[run[-1]][1]
    start, end = without_edges(target.text, hull, (opens + opened, closes + closed))
    elided = _ELISION.match(target.text, start, end)
    # A placeholder's first letter is unknown, and in ICU an apostrophe before it would quote it.
    if elided and match.target[0].isalnum() and not _ELISION.match(match.target):
        start = elided.end()
    if rendering.written:
        words = words_in(target, *rendering.written)
        if words[0] == run[0]:
            start = rendering.written[0]
        if words[-1] == run[-1]:
            end = rendering.written[1]
    return start, end


def _insertion(draft: Draft, match: Match, cuts: list[int]) -> Edit:
    """Return an edit that inserts a term at the one of `cuts` that the fewest links cross."""
    source, target = draft.source.text, draft.target
    sources = words_in(draft.source, match.start, match.end)
    others = [link for link in draft.links.sure if link.source not in sources]
    rest = source[match.end :]
    if not any(map(str.isalnum, rest)) and rest.strip():  # it stays before the full stop
        cuts = [cut for cut in cuts if cut <= last_word(target) + 1]
    cut = best_cut(sources.start, others, cuts, len(target) / len(draft.source))
    start, end = gap_at(source, match[:2], target, cut)
    touches_punctuation = rest[:1].strip() and edges(target.text[end:])[0]
    position = end if touches_punctuation else start
    return Edit(position, position, match.target, sources)
