"""Carrying tags or labels across an alignment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from fairseq_align.apps.drafts import Draft
from fairseq_align.apps.placeholders import add_placeholders
from fairseq_align.apps.spans import place_spans, sentence_starts, words_in
from fairseq_align.apps.tags import move_tags
from fairseq_align.errors import InputError, UsageError
from fairseq_align.formats.conll import BIO_LABEL, NO_LABEL
from fairseq_align.links.confidence import DEFAULT_THRESHOLD
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.markup import Marked
from fairseq_align.text.results import Alignment, between_tokens
from fairseq_align.text.words import Sentence, Span, split_words

LEAST_CONFIDENCE = 0.1  # a word without a sure link may use a link down to this confidence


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
    labels: list[str]
    unplaced: list[str]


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
    """Return the links. One under the default threshold counts only if its words have no other."""
    rated = dict(zip(alignment.links, alignment.confidences, strict=True))
    sure = frozenset(link for link, confidence in rated.items() if confidence >= DEFAULT_THRESHOLD)
    linked = [{link[side] for link in sure} for side in (0, 1)]
    lone = (Link(i, j) for i, j in rated if i not in linked[0] and j not in linked[1])
    return PairLinks(sure.union(lone), confidences=rated)


def project_labels(
    alignment: Alignment, labels: Sequence[str], *, per_word: bool = False
) -> LabelProjection:
    """Move BIO labels onto the target's tokens. There is one for each spaced word of the source.

    Args:
        per_word: take any labels, such as parts of speech. Each target word gets that of its
            surest partner, or ``"_"``.
    """
    spaced = split_words(alignment.source)
    if len(spaced) != len(labels) and _has_odd_tokens(alignment):
        spaced = Sentence(alignment.source, alignment.source_offsets)
    if len(labels) != len(spaced):
        raise UsageError(f"there are {len(labels)} labels for {len(spaced)} source words")
    alignment = between_tokens(alignment, sides=(False, True))
    source = Sentence(alignment.source, alignment.source_offsets)
    target = Sentence(alignment.target, alignment.target_offsets)
    links, words = _rated(alignment), alignment.target_words
    if per_word:
        moved = [NO_LABEL] * len(words)
        # Of equally sure partners, the longer is likelier to be the word that means something.
        for i, j in sorted(
            links.confidences, key=lambda k: (links.confidences[k], len(source.words[k[0]]))
        ):
            moved[j] = labels[words_in(spaced, *source.spans[i]).start]
        return LabelProjection(words, moved, [])
    entities = _entities(labels, spaced)
    held = [words_in(source, *span) for _, span in entities]
    linked = {i for i, _ in links.sure}
    lost = {i for span in held if linked.isdisjoint(span) for i in span}
    rated = {k: c for k, c in links.confidences.items() if k in links.sure or k.source in lost}
    starts = sentence_starts(source), sentence_starts(target)
    moved, unplaced = ["O"] * len(words), []
    for (kind, (start, end)), span in zip(
        entities, place_spans(held, rated, range(len(words)), starts), strict=True
    ):
        for j in span:
            moved[j] = ("B" if j == span.start else "I") + kind
        if not span:
            unplaced.append(f"{kind[1:]} {alignment.source[start:end]!r}".lstrip())
    return LabelProjection(words, moved, unplaced)


def _has_odd_tokens(alignment: Alignment) -> bool:
    """Whether the source was a list of tokens that spaces do not tell apart."""
    return any(split_words(word).words != [word] for word in alignment.source_words)


def _entities(labels: Sequence[str], sentence: Sentence) -> list[tuple[str, Span]]:
    """Return each span's type, such as "-PER", and its characters. BIOES and BILOU work too."""
    entities: list[tuple[str, Span]] = []
    previous = "O"
    for label, (start, end) in zip(labels, sentence.spans, strict=True):
        if not BIO_LABEL.fullmatch(label):
            raise UsageError(f"{label!r} is not a BIO label, such as O or B-PER. See per_word")
        if label[0] in "IEL" and previous[0] in "BI" and previous[1:] == label[1:]:
            start = entities.pop()[1][0]
        if label != "O":
            entities.append((label[1:], (start, end)))
        previous = label
    return entities
