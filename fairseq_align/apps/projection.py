"""Carrying tags, labels or character spans across an alignment."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from numbers import Integral
from typing import Any, NamedTuple

from fairseq_align.apps.drafts import Draft
from fairseq_align.apps.placeholders import add_placeholders
from fairseq_align.apps.span_edges import Edges, PairText
from fairseq_align.apps.spans import SpanPlacer, place_spans, words_in
from fairseq_align.apps.tags import move_tags
from fairseq_align.apps.word_parts import split_for_spans
from fairseq_align.errors import InputError, UsageError
from fairseq_align.formats.conll import BIO_LABEL, NO_LABEL
from fairseq_align.links.confidence import DEFAULT_THRESHOLD
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.linked import sentences_of
from fairseq_align.text.markup import Marked
from fairseq_align.text.results import Alignment, between_tokens, rated_links
from fairseq_align.text.scripts import has_unspaced_words, is_raw_line
from fairseq_align.text.words import Sentence, Span, split_words

logger = logging.getLogger(__name__)

NO_LABEL_ID = -1  # as in the library `datasets`
_LINE_END = len("\r\n")  # aligning drops it from a text, but a span may include it


@dataclass(frozen=True)
class Projection:
    """A translation with the source's tags, which is also its string.

    Attributes:
        unplaced: the elements whose words have no partners. They are in `text`, but empty.
    """

    text: str
    unplaced: list[str]

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class LabelProjection:
    """A label for each of the translation's `words`, and the spans that found no place."""

    words: list[str]
    labels: list[Any]
    unplaced: list[str]


class ProjectedSpan(NamedTuple):
    """A span of the translation's characters, and the probability that it is exactly right."""

    start: int
    end: int
    label: Any
    confidence: float


@dataclass(frozen=True)
class SpanProjection:
    """The translation's `text`, with the source's spans in their given order.

    Attributes:
        unplaced: the spans that found no place, as the (start, end, label) that was given.
    """

    text: str
    spans: list[ProjectedSpan]
    unplaced: list[tuple[int, int, Any]]


def project_spans(alignment: Alignment, spans: Iterable[tuple[int, int, Any]]) -> SpanProjection:
    """Move spans of the source's characters onto the target. They may overlap.

    Args:
        spans: (start, end, label), so that ``alignment.source[start:end]`` is the span's text.
            The label may be any object.
    """
    given = [_checked_span(span, alignment.source) for span in spans]
    size = len(alignment.source)
    inside = [(min(start, size), min(end, size)) for start, end, _ in given]
    draft = split_for_spans(Draft(*sentences_of(alignment), _rated(alignment)), inside)
    placer, pair = SpanPlacer(draft.links.confidences), PairText(draft.source, draft.target)
    result = SpanProjection(alignment.target, [], [])
    for (start, end), span in zip(inside, given, strict=True):
        held, edges = words_in(draft.source, start, end), Edges(pair, (start, end))
        words, confidence = placer.place(held, range(len(draft.target)), edges)
        if words and alignment.source[start:end].strip():
            result.spans.append(
                ProjectedSpan(*edges.characters(words), span[2], round(confidence, 4))
            )
        else:
            result.unplaced.append(span)
    return result


def _checked_span(span: Any, text: str) -> tuple[int, int, Any]:
    match span:
        case (Integral() as start, Integral() as end, label):
            if 0 <= int(start) <= int(end) <= len(text) + _LINE_END:
                return int(start), int(end), label
            raise UsageError(f"the span {span!r:.60} is not in the source's {len(text)} characters")
    raise UsageError(f"a span must be (start, end, label) with integer offsets, not {span!r:.60}")


def project(alignment: Alignment) -> Projection:
    """Move the source's inline tags onto the target, of a pair aligned with ``markup=True``.

    Raises:
        InputError: if the source's markup is broken, or the target has tags already.
    """
    source, target = Marked(alignment.source, "the source"), Marked(alignment.target, "the target")
    ours, theirs = (
        list(map(side.to_plain, offsets))
        for side, offsets in (
            (source, alignment.source_offsets),
            (target, alignment.target_offsets),
        )
    )
    _require_untagged(target)
    if Sentence(source.plain, ours).words != alignment.source_words:
        raise UsageError("these links count tags as words. Align the pair with markup=True")
    return project_tags(
        source, target, replace(alignment, source_offsets=ours, target_offsets=theirs)
    )


def project_tags(
    source: Marked, target: Marked, alignment: Alignment, placeholders: bool = True
) -> Projection:
    """Move the tags of `source` onto `target`, by an `alignment` of their texts without tags.

    Args:
        placeholders: also add the placeholders of the source that the target lacks.
    """
    _require_untagged(target)
    sides = (
        Sentence(source.plain, alignment.source_offsets),
        Sentence(target.plain, alignment.target_offsets),
    )
    is_tokenized = sides[1].spans != split_words(target.plain).spans
    draft = Draft(*sides, _rated(alignment))
    draft = add_placeholders(draft, source.entities, is_tokenized) if placeholders else draft
    spelled = target.spelled()
    if draft.target.text != target.plain:
        old, new = spelled, source.spell(draft.target.text)
        spelled = list(new)
        same = SequenceMatcher(None, target.plain, draft.target.text, autojunk=False)
        for before, after, size in same.get_matching_blocks():
            spelled[after : after + size] = old[before : before + size]
        spelled = ["&" if own == "&" else each for each, own in zip(spelled, new, strict=True)]
    tagged = move_tags(source, draft, spelled)
    return Projection(tagged.text, tagged.unplaced)


def _require_untagged(target: Marked) -> None:
    for element in target.tags():
        raise InputError(
            f"{target.place}: the translation has a tag already, {element.opening[:40]}. "
            "Remove it, or write a plain < as &lt;"
        )


def _rated(alignment: Alignment) -> PairLinks:
    """Return the links. One under the default threshold is sure only if its words have no other."""
    rated = rated_links(_without_clauses(alignment)).confidences
    sure = frozenset(link for link, confidence in rated.items() if confidence >= DEFAULT_THRESHOLD)
    linked = [{link[side] for link in sure} for side in (0, 1)]
    lone = (Link(i, j) for i, j in rated if i not in linked[0] and j not in linked[1])
    return PairLinks(sure.union(lone), confidences=rated)


def _without_clauses(alignment: Alignment) -> Alignment:
    """Drop the links of unsegmented clauses, which cannot show where in a clause a span is."""
    ours, theirs = (
        {n for n, word in enumerate(words) if has_unspaced_words(word)}
        if may_be_raw and is_raw_line(" ".join(words))
        else set()
        for words, may_be_raw in zip(
            (alignment.source_words, alignment.target_words), alignment._may_be_raw, strict=True
        )
    )
    if not (ours or theirs):
        return alignment
    clause = alignment.source_words[min(ours)] if ours else alignment.target_words[min(theirs)]
    logger.warning(
        f"{clause[:30]!r} was aligned as one word, so its links are not used. Align with "
        "--tokenize, or in Python with segment_each=True"
    )
    rated = zip(alignment.links, alignment.confidences, strict=True)
    kept = {link: c for link, c in rated if link[0] not in ours and link[1] not in theirs}
    doubtful = tuple(
        (i, j, c) for i, j, c in alignment._doubtful if i not in ours and j not in theirs
    )
    return replace(alignment, links=list(kept), confidences=list(kept.values()), _doubtful=doubtful)


def project_labels(
    alignment: Alignment,
    labels: Sequence[str] | Sequence[int],
    *,
    names: Sequence[str] | None = None,
    per_word: bool = False,
) -> LabelProjection:
    """Move BIO labels onto the target's tokens.

    Args:
        labels: one for each of `source_words`, or for each space-separated word of the source.
        names: the names of integer labels, such as ``["O", "B-PER", "I-PER"]``. The result then
            has integer labels too.
        per_word: take any labels, such as parts of speech. Each target word gets the label of the
            source word with the most confident link to it, or else ``"_"`` (-1 for integers).
    """
    labelled = Sentence(alignment.source, alignment.source_offsets)
    if len(labels) != len(labelled):
        labelled = split_words(alignment.source)
    if len(labels) != len(labelled):
        count = len(alignment.source_words)
        raise UsageError(f"there are {len(labels)} labels for {count} source words")
    given: list[Any] = list(labels)
    are_integers = any(isinstance(label, Integral) for label in given)
    alignment = between_tokens(_without_clauses(alignment), sides=(False, True))
    if per_word:
        default = NO_LABEL_ID if are_integers else NO_LABEL
        return _project_word_labels(alignment, labelled, given, default)
    if not are_integers:
        return _project_entities(alignment, _entities(given, labelled))
    if names is None:
        raise UsageError('integer labels need their names, as in names=["O", "B-PER", "I-PER"]')
    result = _project_entities(alignment, _entities(_named(given, names), labelled))
    return replace(result, labels=_numbered(result.labels, names))


def _project_word_labels(
    alignment: Alignment, labelled: Sentence, labels: list[Any], default: Any
) -> LabelProjection:
    rated, sources = rated_links(alignment).confidences, alignment.source_words
    moved = [default] * len(alignment.target_words)
    # Of equally sure partners, the longer is likelier to be the word that means something.
    for i, j in sorted(rated, key=lambda link: (rated[link], len(sources[link[0]]))):
        moved[j] = labels[words_in(labelled, *alignment.source_offsets[i]).start]
    return LabelProjection(alignment.target_words, moved, [])


def _project_entities(alignment: Alignment, entities: list[tuple[str, Span]]) -> LabelProjection:
    source, target = sentences_of(alignment)
    pair = PairText(source, target)
    places = place_spans(
        [words_in(source, *span) for _, span in entities],
        rated_links(alignment).confidences,
        range(len(target)),
        [Edges(pair, span) for _, span in entities],
    )
    moved, unplaced = ["O"] * len(target), []
    for (kind, (start, end)), words in zip(entities, places, strict=True):
        for j in words:
            moved[j] = ("B" if j == words.start else "I") + kind
        if not words:
            unplaced.append(f"{kind[1:]} {source.text[start:end]!r}".lstrip())
    return LabelProjection(alignment.target_words, moved, unplaced)


def _named(labels: list[Any], names: Sequence[str]) -> list[str]:
    for label in labels:
        if label not in range(len(names)):
            raise UsageError(f"the label {label!r} has no name: there are {len(names)} names")
    return [names[label] for label in labels]


def _numbered(labels: list[str], names: Sequence[str]) -> list[int]:
    numbers = {name: number for number, name in enumerate(names)}
    # In a scheme with no B-X, a span begins with I-X.
    numbers = {f"B{name[1:]}": n for name, n in numbers.items() if name[:1] == "I"} | numbers
    for label in labels:
        if label not in numbers:
            raise UsageError(f"the translation needs the label {label!r}, so add it to the names")
    return [numbers[label] for label in labels]


def _entities(labels: Sequence[str], sentence: Sentence) -> list[tuple[str, Span]]:
    """Return each span's type, such as "-PER", and its characters. BIOES and BILOU work too."""
    entities: list[tuple[str, Span]] = []
    previous = "O"
    for label, (start, end) in zip(labels, sentence.spans, strict=True):
        if not (isinstance(label, str) and BIO_LABEL.fullmatch(label)):
            raise UsageError(f"{label!r} is not a BIO label, such as O or B-PER. See per_word")
        if label[0] in "IEL" and previous[0] in "BI" and previous[1:] == label[1:]:
            start = entities.pop()[1][0]
        if label != "O":
            entities.append((label[1:], (start, end)))
        previous = label
    return entities
