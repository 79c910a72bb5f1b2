"""Carrying tags or BIO labels across an alignment."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fairseq_align.errors import InputError, UsageError
from fairseq_align.text.markup import Marked
from fairseq_align.text.results import Alignment
from fairseq_align.text.words import Sentence, Span, split_words
from fairseq_align.uses.spans import place_spans, words_in
from fairseq_align.uses.tags import move_tags

BIO_LABEL = re.compile(r"O|[BI]|[BIESLU]-\S+")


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
    """A BIO label for each of the translation's `words`, and the spans that found no place."""

    words: list[str]
    labels: list[str]
    unplaced: list[str]


def project(alignment: Alignment) -> Projection:
    """Move the source's inline tags onto the target, of a pair aligned with ``markup=True``.

    Raises:
        InputError: if the source's markup is broken, or the target has tags already.
    """
    source, target = Marked(alignment.source, "the source"), Marked(alignment.target, "the target")
    require_untagged(target, "the target")
    ours, theirs = (
        Sentence(side.plain, list(map(side.to_plain, offsets)))
        for side, offsets in (
            (source, alignment.source_offsets),
            (target, alignment.target_offsets),
        )
    )
    if ours.words != alignment.source_words:
        raise UsageError("these links count tags as words. Align the pair with markup=True")
    tagged = move_tags(source, ours, theirs, alignment.links, target.spelled())
    return Projection(tagged.text, tagged.unplaced)


def require_untagged(target: Marked, place: str) -> None:
    """Refuse a translation that has tags of its own."""
    for element in target.root.children:
        raise InputError(
            f"{place}: the translation has a tag already, {element.opening[:40]}. "
            "Remove it, or write a plain < as &lt;"
        )


def project_labels(alignment: Alignment, labels: Sequence[str]) -> LabelProjection:
    """Move BIO labels onto the target. There is one for each spaced word of the source."""
    spaced = split_words(alignment.source)
    if len(spaced) != len(labels) and _has_odd_tokens(alignment):
        spaced = Sentence(alignment.source, alignment.source_offsets)
    if len(labels) != len(spaced):
        raise UsageError(f"there are {len(labels)} labels for {len(spaced)} source words")
    entities = _entities(labels, spaced)
    source = Sentence(alignment.source, alignment.source_offsets)
    words = alignment.target_words
    held = [words_in(source, *span) for _, span in entities]
    moved, unplaced = ["O"] * len(words), []
    for (kind, (start, end)), span in zip(
        entities, place_spans(held, alignment.links, range(len(words))), strict=True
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
    """Each span's type, such as "-PER", and its characters. IOB1, BIOES and BILOU work too."""
    entities: list[tuple[str, Span]] = []
    previous = "O"
    for label, (start, end) in zip(labels, sentence.spans, strict=True):
        if not BIO_LABEL.fullmatch(label):
            raise UsageError(f"{label!r} is not a BIO label, such as O, B-PER or I-PER")
        if label[0] in "IEL" and previous[0] in "BI" and previous[1:] == label[1:]:
            start = entities.pop()[1][0]
        if label != "O":
            entities.append((label[1:], (start, end)))
        previous = label
    return entities
