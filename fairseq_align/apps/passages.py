"""Splitting a passage into sentences for a model, and joining and mending their translations.

A passage is a line, a unit of a bilingual file, or one branch of a plural. Nothing here needs the
model itself: `Passage.sentences` go to it, and its drafts come back to `Passage.join`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from fairseq_align.apps.drafts import (
    Draft,
    Edit,
    SpanLink,
    copied,
    draft_of,
    edited,
    span_links,
    with_marks,
)
from fairseq_align.apps.glossary import Glossary, Match, apart
from fairseq_align.apps.hidden_marks import find_marks, restore_marks
from fairseq_align.apps.names import SubwordCounter, find_names, lacking
from fairseq_align.apps.placeholders import (
    EMOJI,
    VERBATIM_IN_PROSE,
    VERBATIM_IN_SOFTWARE,
    Placeholders,
    keep_placeholders,
)
from fairseq_align.apps.spans import best_cut
from fairseq_align.apps.tags import move_tags
from fairseq_align.apps.terms import is_whole, put_terms, split_at_matches
from fairseq_align.text.directives import Syntax
from fairseq_align.text.elements import Element
from fairseq_align.text.invisible import visible
from fairseq_align.text.markup import TEXT, Marked
from fairseq_align.text.punctuation import edges
from fairseq_align.text.scripts import is_unspaced
from fairseq_align.text.sentence_breaks import sentence_breaks
from fairseq_align.text.words import Sentence, Span, split_words

# In a masked text, each character of an emoji is \x01, and each of any other kept span is \x00.
_EMOJI = regex.compile(EMOJI, regex.VERBOSE)
_COLUMN = regex.compile(r"(?<=\S)(?: *\t| {3}|(?<=\x00)  )[ \t]*+(?=\S)")
_PREFIX = regex.compile(r"[^\p{L}]*(?:\x00['\"]?:\s+|\x01\s*)")  # as in "%s: no such file"
_SUFFIX = regex.compile(r"(?<=[^\x01\s]\s*)\x01[\x01\s]*+$|:\s++['\"]?\x00[^\p{L}]*+$")
_LINE_GAP = regex.compile(r"[ \t\r]*\n\s*")


@dataclass(frozen=True)
class Settings:
    """What the passages of one text have in common.

    Args:
        tokenize: for the source and the target, the argument of `split_words`.
        languages: the source's and the target's.
        copy_unknown: whether to keep every word and mark that has a character the model lacks.
    """

    count_subwords: SubwordCounter
    tokenize: tuple[bool | None, bool | None] = None, None
    languages: tuple[str, str] = "", ""
    glossary: Glossary | None = None
    copy_names: bool = False
    copy_unknown: bool = False


class SourceSentence(NamedTuple):
    """One sentence as the model sees it, with what its translation must contain.

    Args:
        start: its offset in the passage, without tags and hidden marks.
        needs_model: False if it has no words to translate, so that it is copied.
        kept: the placeholders and the protected text.
    """

    start: int
    words: Sentence
    needs_model: bool
    terms: list[Match]
    names: list[Match]
    protected: list[Match]
    kept: list[Match]


class Output(NamedTuple):
    """A translation with its tags. The offsets of its links count the tags of both sides.

    Args:
        unplaced: the source elements whose words were not found, so that they came out empty.
    """

    text: str
    links: list[SpanLink]
    unplaced: list[str]


class Passage:
    """A text that is translated as a whole.

    Args:
        syntaxes: the kinds of directive that it has.
        is_software: whether it may be a program's message, with access keys, options and paths.
    """

    def __init__(
        self, tags: Marked, syntaxes: Sequence[Syntax], is_software: bool, settings: Settings
    ) -> None:
        self._tags, self._settings = tags, settings
        self.placeholders = Placeholders(syntaxes, tags.entities, VERBATIM_IN_PROSE)
        self._has_tags = any(element.opening != "\n" for element in tags.root.children)
        # Among tags, line breaks move as tags do. A line of plain text must stay one line.
        self._copies_layout = not self._has_tags and (is_software or tags.syntax != TEXT)
        protected = apart(_protected(tags.root, tags.plain))
        self._marks = []
        if is_software:
            kept = [*protected, *self.placeholders.find(tags.plain)]
            self._marks = find_marks(tags.plain, kept, settings.count_subwords)
            self.placeholders = replace(self.placeholders, verbatim=VERBATIM_IN_SOFTWARE)
        self._visible = visible(tags.plain, (span for mark in self._marks for span in mark.spans))
        protected = [Match(*self._visible.from_original(m[:2]), m.target) for m in protected]
        self.sentences = list(self._split(protected, is_software and not self._has_tags))

    def join(self, drafts: Sequence[Draft]) -> Output:
        """Return the translation, given the model's draft of each sentence that `needs_model`."""
        source_tokenize, tokenize = self._settings.tokenize
        if not any(sentence.needs_model for sentence in self.sentences):
            spans = map(self._tags.to_raw, split_words(self._tags.plain, source_tokenize).spans)
            return Output(self._tags.raw, [SpanLink(span, span, 1.0, True) for span in spans], [])
        text, done, from_model = "", 0, iter(drafts)
        links: list[SpanLink] = []
        for sentence in self.sentences:
            draft = copied(sentence.words)
            if sentence.needs_model:
                draft = self._mended(sentence, next(from_model))
            if text:
                text += self._gap(done, sentence.start, text, draft.target.text)
            for link in span_links(draft):
                source = self._visible.to_original(_shifted(link.source, sentence.start))
                links.append(SpanLink(source, _shifted(link.target, len(text)), *link[2:]))
            text += draft.target.text
            done = sentence.start + len(sentence.words.text)
        sides = split_words(self._tags.plain, source_tokenize), split_words(text, tokenize)
        draft = restore_marks(draft_of(*sides, links), self._marks, self.placeholders, tokenize)
        return self._with_tags(draft)

    def _split(self, protected: list[Match], has_columns: bool) -> Iterator[SourceSentence]:
        text, settings = self._visible.text, self._settings
        kept = apart([*protected, *self.placeholders.find(text)])
        terms = settings.glossary.find(text) if settings.glossary else []
        terms = apart((term for term in terms if is_whole(term, text)), avoiding=kept)
        masked = _masked(text, kept)
        breaks = sentence_breaks(text, settings.languages[0])
        if has_columns:
            breaks.update(gap.end() for gap in _COLUMN.finditer(masked))
        inside = {n for match in (*kept, *terms) for n in range(match.start + 1, match.end)}
        breaks -= inside
        breaks.update(set(_edge_breaks(masked, breaks)) - inside)
        for start, end in _between(text, breaks):
            own_kept, own_terms = _within(kept, start, end), _within(terms, start, end)
            kinds = settings.copy_names, settings.copy_unknown
            names = find_names(masked[start:end], settings.count_subwords, *kinds)
            names = apart(names, avoiding=own_terms)
            words = split_words(text[start:end], settings.tokenize[0])
            yield SourceSentence(
                start,
                split_at_matches(words, [*own_kept, *own_terms, *names]),
                bool(own_terms) or any(map(str.isalpha, masked[start:end])),
                [term._replace(target=self.escaped(term.target)) for term in own_terms],
                names,
                _within(protected, start, end),
                own_kept,
            )

    def escaped(self, text: str) -> str:
        """Return a model's output or a term, with the characters escaped that need it here."""
        return self.placeholders.escaped(text, self._visible.text)

    def _mended(self, sentence: SourceSentence, draft: Draft) -> Draft:
        """Put the terms, names, protected text and placeholders into one sentence's translation."""
        tokenize = self._settings.tokenize[1]
        names = lacking(sentence.names, draft.source.text, draft.target.text)
        if matches := sorted([*sentence.terms, *names, *sentence.protected]):
            draft = put_terms(draft, matches, tokenize, self.placeholders.intact(draft.target.text))
        terms = " ".join(match.target for match in matches)
        draft = keep_placeholders(draft, self.placeholders, tokenize, terms)
        if self._copies_layout:
            draft = with_marks(draft, list(self._line_breaks(draft)), tokenize)
        return draft

    def _line_breaks(self, draft: Draft) -> Iterator[Edit]:
        """Yield edits that break a sentence's translation where its source is broken."""
        source, target = draft.source, draft.target
        if "\n" not in source.text:
            return
        kept = self.placeholders.find(target.text)
        inside = {n for match in kept for n in range(match.start, match.end)}
        gaps = {j: (a[1], b[0]) for j, (a, b) in enumerate(pairwise(target.spans), 1)}
        cuts = [j for j, (start, _) in gaps.items() if start not in inside]
        for i, (before, after) in enumerate(pairwise(source.spans), 1):
            gap = source.text[before[1] : after[0]]
            if cuts and _LINE_GAP.fullmatch(gap):
                cut = best_cut(i, draft.links.sure, cuts, len(target) / len(source))
                cuts.remove(cut)
                yield Edit(*gaps[cut], gap)

    def _gap(self, start: int, end: int, before: str, after: str) -> str:
        """Return the space between two translated sentences, for the source's at `start:end`."""
        source = self._visible.text
        gap = source[start:end]
        if len(gap) > 1 or gap.strip(" "):
            return gap if self._copies_layout else " "
        if is_unspaced(before[-1]) and is_unspaced(after[0]):
            return ""
        needs_space = is_unspaced(source[start - 1]) and after[0].isalnum()
        return " " if needs_space else gap

    def _with_tags(self, draft: Draft) -> Output:
        tags = self._tags
        if tags.syntax == TEXT and not self._has_tags:
            return Output(draft.target.text, list(span_links(draft)), [])
        unplaced: list[str] = []
        if self._has_tags:
            draft = _with_full_stop(tags, draft, self._settings.tokenize[1])
            text, offsets, unplaced = move_tags(tags, draft, tags.spell(draft.target.text))
        else:
            spelled = tags.spell(draft.target.text)
            starts = list(accumulate(map(len, spelled), initial=0))
            text, offsets = (
                "".join(spelled),
                [(starts[a], starts[b]) for a, b in draft.target.spans],
            )
        source = Sentence(tags.raw, list(map(tags.to_raw, draft.source.spans)))
        links = span_links(Draft(source, Sentence(text, offsets), draft.links))
        return Output(text, list(links), unplaced)


def _protected(parent: Element, text: str) -> Iterator[Match]:
    """Yield the content that must not be translated, as terms that translate to themselves."""
    for child in parent.children:
        content = text[child.start : child.end]
        if not child.is_protected:
            yield from _protected(child, text)
        elif content.strip():
            start = child.start + len(content) - len(content.lstrip())
            yield Match(start, start + len(content.strip()), content.strip())


def _masked(text: str, kept: list[Match]) -> str:
    characters = list(text)
    for start, end, content in kept:
        characters[start:end] = ("\x01" if _EMOJI.fullmatch(content) else "\x00") * (end - start)
    return "".join(characters)


def _edge_breaks(masked: str, breaks: set[int]) -> Iterator[int]:
    """Yield breaks around each sentence's words, if emoji or a "%s:" are before or after them.

    These are not part of the sentence's grammar, so it is safer to copy them than to show them.
    """
    for start, end in _between(masked, breaks):
        if prefix := _PREFIX.match(masked, start, end):
            yield prefix.end()
        if suffix := _SUFFIX.search(masked, start, end):
            yield suffix.start()


def _between(text: str, breaks: set[int]) -> Iterator[Span]:
    """Yield the spans between `breaks`, without the spaces at their ends."""
    for start, end in pairwise(sorted({0, *breaks, len(text)})):
        part = text[start:end]
        if content := part.strip():
            start += len(part) - len(part.lstrip())
            yield start, start + len(content)


def _within(matches: list[Match], start: int, end: int) -> list[Match]:
    """Return the matches from `start` to `end`, with offsets that count from `start`."""
    return [
        Match(match.start - start, min(match.end, end) - start, match.target)
        for match in matches
        if start <= match.start < end
    ]


def _shifted(span: Span, offset: int) -> Span:
    return span[0] + offset, span[1] + offset


def _with_full_stop(tags: Marked, draft: Draft, tokenize: bool | None) -> Draft:
    """Restore the final punctuation after a standalone tag, if the model dropped it.

    In ``this is <x/>.`` the model sees a full stop after a space, which it may never have seen.
    """
    text, words = draft.target.text, draft.source.words
    if not (text and words[1:] and edges(words[-1])[0] == words[-1]) or edges(text)[1]:
        return draft
    last_word = range(draft.source.spans[-1][0], len(tags.plain))
    if not any(tag.start in last_word and not tag.is_pair for tag in tags.root.descendants()):
        return draft
    last = range(len(words) - 1, len(words))
    return edited(draft, [Edit(len(text), len(text), words[-1], last)], tokenize)
