"""A translation with its links, and edits that keep the two in step."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import regex

from fairseq_align.apps.spans import words_in
from fairseq_align.links.link import Link, Links, PairLinks
from fairseq_align.text.punctuation import without_edges
from fairseq_align.text.scripts import is_unspaced
from fairseq_align.text.words import Sentence, split_words

_OPENED = regex.compile(
    r"""(?<=[\p{Ps}¿¡]) | (?<=["'\p{Pi}]) (?=["'\p{Pf}\p{Pi}])""", regex.VERBOSE
)
_WANTS_A_SPACE = regex.compile(r"[\w\p{Ps}]")


@dataclass(frozen=True)
class Draft:
    """A translation and its links."""

    source: Sentence
    target: Sentence
    links: PairLinks


class Edit(NamedTuple):
    """Characters of the translation, what replaces them, and the source words of that."""

    start: int
    end: int
    text: str
    sources: range = range(0)


def copied(source: Sentence) -> Draft:
    """Give text that needs no translation as its own."""
    same = {Link(n, n): 1.0 for n in range(len(source))}
    return Draft(source, source, PairLinks(frozenset(same), confidences=same))


def edited(draft: Draft, edits: list[Edit], tokenize: bool) -> Draft:
    """Apply edits that do not overlap. New text is linked to its sources with confidence 1."""
    text, moved, placed = _splice(draft.target.text, edits)
    target = split_words(text, tokenize)
    replaced = {j for edit in edits for j in words_in(draft.target, edit.start, edit.end)}
    word_at = {n: j for j, span in enumerate(target.spans) for n in range(*span)}
    new_words = defaultdict(set)
    for j, span in enumerate(draft.target.spans):
        if j not in replaced:
            core = range(*without_edges(draft.target.text, span))
            new_words[j] = {word_at[moved[n]] for n in core if moved.get(n) in word_at}
    terms = {i for edit in placed for i in edit.sources}

    def carried(links: Links) -> dict[Link, float]:
        kept = sorted(link for link in links if link.source not in terms)
        rated = draft.links.confidences
        return {Link(link.source, j): rated[link] for link in kept for j in new_words[link.target]}

    own = {Link(i, j): 1.0 for e in placed for i in e.sources for j in words_in(target, *e[:2])}
    made = carried(draft.links.sure) | own
    confidences = carried(draft.links.doubtful) | made
    return Draft(draft.source, target, PairLinks(frozenset(made), confidences=confidences))


def _splice(old: str, edits: list[Edit]) -> tuple[str, dict[int, int], list[Edit]]:
    """Give the new text, the new place of each character that stays, and that of each term."""
    text, done = "", 0
    moved: dict[int, int] = {}
    placed: list[Edit] = []
    last = Edit(len(old), len(old), "")
    for start, end, term, sources in [*sorted(edits, key=lambda edit: edit[:2]), last]:
        kept = old[done:start]
        if placed and placed[-1].end == len(text) and done == 0 and kept:  # a term now comes first
            text += " " * (kept[0] not in " ,.:;!?" and not is_unspaced(kept[0]))
        if text[-1:] in ("", " ") and kept.startswith(" "):  # the space of a deleted word
            kept, done = kept[1:], done + 1
        moved.update((done + n, len(text) + n) for n in range(len(kept)))
        text, done = text + kept, end
        if term:
            follows_a_term = placed and placed[-1].end == len(text)
            if (
                (start == end or follows_a_term)
                and text[-1:].strip()
                and not _OPENED.match(old, start)
            ):
                text += " " * (not is_unspaced(old[max(start - 1, 0)]))
            placed.append(Edit(len(text), len(text) + len(term), term, sources))
            text += term
            if start == end > 0 and _WANTS_A_SPACE.match(old, end) and not is_unspaced(old[end]):
                text += " "
        elif start < end and old[end : end + 1] != " ":
            text = text.removesuffix(" ")
    return text, moved, placed
