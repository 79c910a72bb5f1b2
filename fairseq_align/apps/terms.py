"""Putting terms into a translation, in place of the words that their source words link to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import regex

from fairseq_align.apps.drafts import Draft, Edit, edited
from fairseq_align.apps.glossary import Match, occurrences
from fairseq_align.apps.spans import best_cut, gap_at, last_word, words_in
from fairseq_align.text.punctuation import edges, is_punctuation, without_edges
from fairseq_align.text.words import Sentence, Span

_MOST_BRIDGED = 2  # unlinked words inside a rendering
_ELISION = regex.compile(r"(?i)(?:[cdjlmnst]|qu)['’](?=\w)")  # as in "l'homme"
_POSSESSIVE = regex.compile(r"['’]s\b")
_PARTING = regex.compile(r'[\p{Ps}\p{Pe}\p{Pi}\p{Pf}",;]')


@dataclass
class _Rendering:
    """The target words for a match, each with a weight. `written` is the term, if it is there."""

    match: Match
    sources: range
    words: dict[int, float] = field(default_factory=dict)
    written: Span | None = None


def put_terms(
    draft: Draft,
    matches: Sequence[Match],
    tokenize: bool,
    required: bool = False,
    replace: bool = True,
) -> tuple[Draft, list[Match]]:
    """Give the edited translation, and the matches that could not be applied.

    Args:
        required: insert a match that is only part of a word, beside the model's rendering.
        replace: if False, insert all of them so.
    """
    usable = matches if draft.target else []
    fitting = [match for match in usable if replace and _fills_its_words(match, draft.source)]
    inserted = [match for match in usable if required and match not in fitting]
    renderings = _renderings(draft, fitting)
    linked = {j for _, j in draft.links.sure} | {
        j for rendering in renderings for j in rendering.words
    }
    runs = [list(_runs(rendering, draft.target, linked)) for rendering in renderings]
    inside = {cut for own in runs for run in own for cut in run[1:]}
    cuts = [cut for cut in range(len(draft.target) + 1) if cut not in inside]

    edits = [_insertion(draft, m, words_in(draft.source, m.start, m.end), cuts) for m in inserted]
    for rendering, own in zip(renderings, runs, strict=True):
        if not own:
            edits.append(_insertion(draft, rendering.match, rendering.sources, cuts))
            continue
        best = max(own, key=lambda run: sum(rendering.words.get(j, 0) for j in run))
        for run in own:
            term = (rendering.match.target, rendering.sources) if run is best else ("", range(0))
            edits.append(Edit(*_replaced(draft, rendering, run), *term))
    return edited(draft, edits, tokenize), [m for m in matches if m not in fitting + inserted]


def _fills_its_words(match: Match, source: Sentence) -> bool:
    """Links cannot tell the rendering of a term from that of the rest of its word."""
    words = words_in(source, match.start, match.end)
    if not words:
        return False
    start, end = source.spans[words[0]][0], source.spans[words[-1]][1]
    before = _ELISION.sub("", source.text[start : match.start] + "x")[:-1]
    return not any(map(str.isalnum, before + _POSSESSIVE.sub("", source.text[match.end : end])))


def _renderings(draft: Draft, matches: list[Match]) -> list[_Rendering]:
    """Give each match the target words whose best link is to it."""
    best: dict[int, tuple[float, int]] = {}
    linked = {j for _, j in draft.links.sure}
    for (i, j), confidence in draft.links.confidences.items():
        if (i, j) in draft.links.sure or j not in linked:
            best[j] = max(best.get(j, (-1, 0)), (confidence, i))
    words = draft.target.words
    owned: set[int] = set()
    renderings = [_Rendering(m, words_in(draft.source, m.start, m.end)) for m in matches]
    # Where the model has the term already, those words are its own, if their links allow that.
    for r in renderings:
        for start, end, _ in occurrences(r.match.target, draft.target.text):
            found = words_in(draft.target, start, end)
            is_ours = any(i in r.sources and j in found for i, j in draft.links.confidences)
            if owned.isdisjoint(found) and (is_ours or linked.isdisjoint(found)):
                r.words, r.written = dict.fromkeys(found, len(words)), (start, end)
                owned.update(found)
                break
    for r in renderings:
        for j, (confidence, i) in best.items():
            is_word = any(not is_punctuation(c) or c in r.match.target for c in words[j])
            if i in r.sources and j not in owned and is_word and (j in linked or not r.written):
                r.words[j] = confidence
                owned.add(j)
    return renderings


def _runs(rendering: _Rendering, target: Sentence, linked: set[int]) -> Iterator[range]:
    """Group its words into stretches that hold no bracket, and no word `linked` elsewhere."""
    run = range(0)
    for j in sorted(rendering.words):
        if run:
            between = range(run.stop, j)
            left, right = (without_edges(target.text, target.spans[n]) for n in (run[-1], j))
            marks = set(_PARTING.findall(target.text[left[1] : right[0]]))
            is_parted = marks - set(rendering.match.target) or linked.intersection(between)
            if is_parted or len(between) > _MOST_BRIDGED:
                yield run
                run = range(0)
        run = range(run.start if run else j, j + 1)
    if run:
        yield run


def _replaced(draft: Draft, rendering: _Rendering, run: range) -> Span:
    """The characters of `run`, without the punctuation and clitics that are not the term's."""
    match, source, target = rendering.match, draft.source.text, draft.target
    (opens, closes), (opened, closed) = edges(match.target), edges(source[match.start : match.end])
    closed *= bool(source[match.end :].strip())  # a last "U.S." also ends the sentence
    hull = target.spans[run[0]][0], target.spans[run[-1]][1]
    start, end = without_edges(target.text, hull, (opens + opened, closes + closed))
    if (elided := _ELISION.match(target.text, start, end)) and not _ELISION.match(match.target):
        start = elided.end()
    if rendering.written:
        words = words_in(target, *rendering.written)
        start = rendering.written[0] if words[0] == run[0] else start
        end = rendering.written[1] if words[-1] == run[-1] else end
    return start, end


def _insertion(draft: Draft, match: Match, sources: range, cuts: list[int]) -> Edit:
    """The model left the term out, so put it where the links of its neighbours lead."""
    target = draft.target
    others = [link for link in draft.links.sure if link.source not in sources]
    source = draft.source.text
    rest = source[match.end :]
    if not any(map(str.isalnum, rest)) and rest.strip():  # it stays before the full stop
        cuts = [cut for cut in cuts if cut <= last_word(target) + 1]
    cut = best_cut(sources.start, others, cuts, len(target) / len(draft.source))
    start, end = gap_at(source, match[:2], target, cut)
    at = end if rest[:1].strip() and edges(target.text[end:])[0] else start
    return Edit(at, at, match.target, sources)
