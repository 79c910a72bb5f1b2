"""Putting terms into a translation, in place of the words that their source words link to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from fairseq_align.links.link import Link
from fairseq_align.text.words import Sentence, split_words
from fairseq_align.uses.glossary import UNSPACED, Match, occurrences
from fairseq_align.uses.spans import best_cut, edges, is_punctuation, without_edges, words_in

_MOST_BRIDGED = 2  # unlinked words inside a rendering
_MOST_LETTERS_OVER = 2  # in the word of a term, as in "l'homme" and "Zoë's"
_UNSPACED = regex.compile(rf"[{UNSPACED}\u3000-\u303f\uff00-\uffef]")


@dataclass(frozen=True)
class Draft:
    """A translation and its links. `doubtful` are the links that only one direction found."""

    source: Sentence
    target: Sentence
    links: dict[Link, float]
    doubtful: dict[Link, float]


class _Edit(NamedTuple):
    """Characters of the translation, what replaces them, and the source words of that."""

    start: int
    end: int
    text: str
    sources: range = range(0)


def put_terms(draft: Draft, matches: Sequence[Match], tokenize: bool) -> tuple[Draft, list[Match]]:
    """Give the edited translation, and the matches that could not be applied."""
    fitting = [match for match in matches if draft.target and _fills_its_words(match, draft.source)]
    held = [words_in(draft.source, match.start, match.end) for match in fitting]
    renderings = _renderings(draft, fitting, held)
    linked = {j for _, j in draft.links} | {j for words in renderings for j in words}
    runs = [list(_runs(words, linked)) for words in renderings]
    inside = {cut for run in sum(runs, []) for cut in run[1:]}
    cuts = [cut for cut in range(len(draft.target) + 1) if cut not in inside]

    edits = []
    for match, sources, weights, own in zip(fitting, held, renderings, runs, strict=True):
        if not own:
            edits.append(_insertion(draft, match, sources, cuts))
            continue
        best = max(own, key=lambda run: sum(weights.get(j, 0) for j in run))
        marks = (edges(match.target), edges(draft.source.text[match.start : match.end]))
        keep = marks[0][0] + marks[1][0], marks[0][1] + marks[1][1]
        for run in own:
            hull = draft.target.spans[run[0]][0], draft.target.spans[run[-1]][1]
            start, end = without_edges(draft.target.text, hull, keep)
            edits.append(
                _Edit(start, end, match.target, sources) if run is best else _Edit(start, end, "")
            )
    return _edited(draft, edits, tokenize), [match for match in matches if match not in fitting]


def _fills_its_words(match: Match, source: Sentence) -> bool:
    """Links cannot tell the rendering of a term from that of the rest of its word."""
    words = words_in(source, match.start, match.end)
    if not words:
        return False
    start, end = source.spans[words[0]][0], source.spans[words[-1]][1]
    rest = source.text[start : match.start] + source.text[match.end : end]
    return sum(map(str.isalnum, rest)) <= _MOST_LETTERS_OVER


def _renderings(draft: Draft, matches: list[Match], held: list[range]) -> list[dict[int, float]]:
    """For each match, the target words whose best link is to it, with that link's confidence."""
    best: dict[int, tuple[float, int]] = {}
    linked = {j for _, j in draft.links}
    spare = {link: c for link, c in draft.doubtful.items() if link.target not in linked}
    for (i, j), confidence in (draft.links | spare).items():
        best[j] = max(best.get(j, (-1, 0)), (confidence, i))
    words = draft.target.words
    owned: set[int] = set()
    renderings: list[dict[int, float]] = [{} for _ in matches]
    # Where the model has the term already, those words are its own, if their links allow that.
    for match, sources, rendering in zip(matches, held, renderings, strict=True):
        for start, end, _ in occurrences(match.target, draft.target.text):
            found = words_in(draft.target, start, end)
            is_ours = any(i in sources and j in found for i, j in draft.links | draft.doubtful)
            if owned.isdisjoint(found) and (is_ours or linked.isdisjoint(found)):
                rendering.update(dict.fromkeys(found, len(words)))
                owned.update(found)
                break
    for match, sources, rendering in zip(matches, held, renderings, strict=True):
        is_sure = {j for i, j in draft.links if i in sources}
        has_term = bool(rendering)
        for j, (confidence, i) in best.items():
            is_word = any(not is_punctuation(c) or c in match.target for c in words[j])
            if i in sources and j not in owned and is_word and (j in is_sure or not has_term):
                rendering[j] = confidence
                owned.add(j)
    return renderings


def _runs(words: dict[int, float], linked: set[int]) -> Iterator[range]:
    """Group `words` into stretches that hold no word that is `linked` elsewhere."""
    run = range(0)
    for j in sorted(words):
        between = range(run.stop, j)
        if run and (len(between) > _MOST_BRIDGED or linked.intersection(between)):
            yield run
            run = range(0)
        run = range(run.start if run else j, j + 1)
    if run:
        yield run


def _insertion(draft: Draft, match: Match, sources: range, cuts: list[int]) -> _Edit:
    """The model left the term out, so put it where the links of its neighbours lead."""
    target = draft.target
    others = [link for link in draft.links if link.source not in sources]
    cut = best_cut(sources.start, others, cuts, len(target) / len(draft.source))
    if cut == 0:
        return _Edit(0, 0, match.target, sources)
    start, end = target.spans[cut - 1]
    if draft.source.spans[sources[-1]][1] > match.end and cut == len(target):
        end = without_edges(target.text, (start, end))[1]  # before the full stop, as in the source
    return _Edit(end, end, match.target, sources)


def _edited(draft: Draft, edits: list[_Edit], tokenize: bool) -> Draft:
    old, text, done = draft.target.text, "", 0
    moved: dict[int, int] = {}  # from each character that stays to its new place
    placed: list[tuple[int, int, range]] = []
    for start, end, term, sources in [
        *sorted(edits, key=lambda e: e[:2]),
        _Edit(len(old), len(old), ""),
    ]:
        kept = old[done:start]
        if placed and placed[-1][1] == len(text) and _need_a_space(text, kept):
            text += " "
        if text[-1:] in ("", " ") and kept.startswith(" "):  # the space of a deleted word
            kept, done = kept[1:], done + 1
        moved.update((done + n, len(text) + n) for n in range(len(kept)))
        text, done = text + kept, end
        if term:
            text += " " * (
                _need_a_space(text, term) or (start == end and text[-1:] in tuple(".,;:!?"))
            )
            placed.append((len(text), len(text) + len(term), sources))
            text += term
        elif start < end and old[end : end + 1] != " ":
            text = text.removesuffix(" ")
    target = split_words(text, tokenize)

    replaced = {j for edit in edits for j in words_in(draft.target, edit.start, edit.end)}
    word_at = {n: j for j, span in enumerate(target.spans) for n in range(*span)}
    new_words = defaultdict(set)
    for j, span in enumerate(draft.target.spans):
        if j not in replaced:
            core = range(*without_edges(old, span))
            new_words[j] = {word_at[moved[n]] for n in core if moved.get(n) in word_at}
    terms = {i for *_, sources in placed for i in sources}

    def carried(links: dict[Link, float]) -> dict[Link, float]:
        return {
            Link(i, n): c for (i, j), c in links.items() if i not in terms for n in new_words[j]
        }

    own = {Link(i, j): 1.0 for a, b, held in placed for i in held for j in words_in(target, a, b)}
    return Draft(draft.source, target, carried(draft.links) | own, carried(draft.doubtful))


def _need_a_space(left: str, right: str) -> bool:
    a, b = left[-1:], right[:1]
    if not (a.strip() and b.strip()) or _UNSPACED.match(a) or _UNSPACED.match(b):
        return False
    return not (
        regex.match(r"[\p{Ps}\p{Pi}¿¡\"'’/-]", a) or regex.match(r"[\p{Pe}\p{Pf}.,;:!?\"'/…-]", b)
    )
