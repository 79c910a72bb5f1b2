"""A translation with its links, and edits that keep the links right."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import regex

from fairseq_align.apps.spans import words_in
from fairseq_align.links.link import Link, Links, PairLinks
from fairseq_align.text.punctuation import without_edges
from fairseq_align.text.scripts import is_unspaced
from fairseq_align.text.words import Sentence, Span, split_words

# Just after an opening bracket, or between two quotation marks.
_AFTER_OPENING = regex.compile(
    r"""(?<=[\p{Ps}¿¡]) | (?<=["'\p{Pi}]) (?=["'\p{Pf}\p{Pi}])""", regex.VERBOSE
)
_NEEDS_A_SPACE_BEFORE = regex.compile(r"[\w\p{Ps}%$]")


@dataclass(frozen=True)
class Draft:
    """A source, its translation, and the links between their words."""

    source: Sentence
    target: Sentence
    links: PairLinks


class Edit(NamedTuple):
    """Replaces the translation from `start` to `end` by `text`, which translates `sources`."""

    start: int
    end: int
    text: str
    sources: range = range(0)


class SpanLink(NamedTuple):
    """A link between two spans of characters. It stays valid if the words are split differently.

    Args:
        is_made: False for a doubtful link, which the aligner nearly made.
    """

    source: Span
    target: Span
    confidence: float
    is_made: bool


def copied(source: Sentence) -> Draft:
    """Return a draft whose translation is the source itself."""
    same = {Link(n, n): 1.0 for n in range(len(source))}
    return Draft(source, source, PairLinks(frozenset(same), confidences=same))


def span_links(draft: Draft) -> Iterator[SpanLink]:
    """Yield the links of a draft, including the doubtful ones, as links between characters."""
    made, sources, targets = draft.links.all, draft.source.spans, draft.target.spans
    for link in made | draft.links.doubtful:
        confidence = draft.links.confidences.get(link, 1.0)
        yield SpanLink(sources[link[0]], targets[link[1]], confidence, link in made)


def draft_of(source: Sentence, target: Sentence, links: Iterable[SpanLink]) -> Draft:
    """Return a draft in which two words are linked if any of their characters are."""
    made: dict[Link, float] = {}
    doubtful: dict[Link, float] = {}
    # Most spans are whole words, which a dictionary finds faster than a search does.
    sources, targets = ({span: [n] for n, span in enumerate(s.spans)} for s in (source, target))
    for ours, theirs, confidence, is_made in links:
        found = made if is_made else doubtful
        for i in sources.get(ours) or words_in(source, *ours):
            for j in targets.get(theirs) or words_in(target, *theirs):
                link = Link(i, j)
                found[link] = max(found.get(link, 0), confidence)
    return Draft(source, target, PairLinks(frozenset(made), confidences=doubtful | made))


def with_marks(draft: Draft, edits: list[Edit], tokenize: bool | None) -> Draft:
    """Apply edits that only add marks or change spaces. Every word keeps its links."""
    if not edits:
        return draft
    old, text, done = draft.target.text, "", 0
    moved: dict[int, int] = {}
    for start, end, marks, _ in [*sorted(edits, key=lambda e: e[:2]), Edit(len(old), 0, "")]:
        moved.update((n, len(text) + n - done) for n in range(done, start))
        text, done = text + old[done:start] + marks, end
    links = (
        link._replace(target=(moved[link.target[0]], moved[link.target[1] - 1] + 1))
        for link in span_links(draft)
    )
    return draft_of(draft.source, split_words(text, tokenize), links)


def edited(draft: Draft, edits: list[Edit], tokenize: bool | None) -> Draft:
    """Apply edits that do not overlap, and add or remove the spaces that they need.

    The new text of an edit is linked to its source words with a confidence of 1.
    """
    text, moved, placed = _splice(draft.target.text, edits)
    target = split_words(text, tokenize)
    replaced = {j for edit in edits for j in words_in(draft.target, edit.start, edit.end)}
    word_at = {n: j for j, span in enumerate(target.spans) for n in range(*span)}
    new_words = defaultdict(set)
    for j, span in enumerate(draft.target.spans):
        if j not in replaced:
            letters = range(*without_edges(draft.target.text, span))
            new_words[j] = {word_at[moved[n]] for n in letters if moved.get(n) in word_at}
    relinked = {i for edit in placed for i in edit.sources}

    def carried(links: Links) -> dict[Link, float]:
        kept = sorted(link for link in links if link.source not in relinked)
        rated = draft.links.confidences
        return {Link(link.source, j): rated[link] for link in kept for j in new_words[link.target]}

    added = {
        Link(i, j): 1.0
        for edit in placed
        for i in edit.sources
        for j in words_in(target, edit.start, edit.end)
    }
    made = carried(draft.links.sure) | added
    confidences = carried(draft.links.doubtful) | made
    return Draft(draft.source, target, PairLinks(frozenset(made), confidences=confidences))


def _splice(old: str, edits: list[Edit]) -> tuple[str, dict[int, int], list[Edit]]:
    """Return the new text, the new offset of each kept character, and the edits at their places."""
    text, done = "", 0
    moved: dict[int, int] = {}
    placed: list[Edit] = []
    last = Edit(len(old), len(old), "")
    for start, end, new, sources in [*sorted(edits, key=lambda edit: edit[:2]), last]:
        kept = old[done:start]
        follows_new_start = placed and placed[-1].end == len(text) and done == 0
        if follows_new_start and kept and kept[0] not in " ,.:;!?" and not is_unspaced(kept[0]):
            text += " "
        if text[-1:] in ("", " ") and kept.startswith(" "):  # the space of a deleted word
            kept, done = kept[1:], done + 1
        moved.update((done + n, len(text) + n) for n in range(len(kept)))
        text, done = text + kept, end
        if new:
            follows_an_edit = placed and placed[-1].end == len(text)
            if (start == end or follows_an_edit) and _needs_a_space_after(text, old, start):
                text += " "
            placed.append(Edit(len(text), len(text) + len(new), new, sources))
            text += new
            is_before_a_word = _NEEDS_A_SPACE_BEFORE.match(old, end) and not is_unspaced(old[end])
            if start == end > 0 and is_before_a_word:
                text += " "
        elif start < end and old[end : end + 1] != " ":
            text = text.removesuffix(" ")
    return text, moved, placed


def _needs_a_space_after(text: str, old: str, position: int) -> bool:
    """Return whether `text`, which has reached `position` in `old`, must end in a space."""
    if not text[-1:].strip() or _AFTER_OPENING.match(old, position):
        return False
    return not is_unspaced(old[max(position - 1, 0)])
