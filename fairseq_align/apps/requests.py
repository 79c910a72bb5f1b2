"""One line or unit to translate: parsing its markup, and checking its translation."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import regex

from fairseq_align.apps.branches import MessageSplitter, Part
from fairseq_align.apps.drafts import Draft, draft_of
from fairseq_align.apps.messages import placeholder_fault
from fairseq_align.apps.passages import Output, Passage, Settings, SourceSentence
from fairseq_align.errors import InputError
from fairseq_align.links.link import PairLinks
from fairseq_align.text.choices import has_choice
from fairseq_align.text.directives import MessageFormat
from fairseq_align.text.markup import STRING, TEXT, Marked
from fairseq_align.text.results import Translation, alignment_of
from fairseq_align.text.units import Unit
from fairseq_align.text.words import MAX_WORDS, NO_WORDS, Sentence, is_huge, split_words

logger = logging.getLogger(__name__)

_LONGEST_TEXT = 16 * MAX_WORDS  # in characters
_TAG = regex.compile(r"<[A-Za-z][^<>]*>")


class Request:
    """A unit to translate. If that fails, a warning names it, and its source is `unapplied`.

    Args:
        is_software: whether the unit may be a program's message. See `Passage`.
        is_strict: whether broken markup raises an `InputError`, in the place of the warning.
    """

    def __init__(self, unit: Unit, is_software: bool, settings: Settings, is_strict: bool) -> None:
        self._unit, self._settings = unit, settings
        self._tags: Marked | None = None
        self._message: Part | None = None
        self._is_broken = self._has_failed = False
        self._outcome = "is left as it was" if is_software else "is left empty"
        try:
            self._split(is_software)
        except ValueError as error:
            problem = str(error) if isinstance(error, InputError) else f"{self.place}: {error}"
            if is_strict:
                raise InputError(problem) from None
            logger.warning(f"{problem}. It is left as it was")
            self._is_broken = True

    @property
    def place(self) -> str:
        """Where the unit is, for messages."""
        return self._unit.places[0]

    def sentences(self) -> Iterator[tuple[Passage, SourceSentence]]:
        """Yield the sentences that the model must translate."""
        for passage in self._message.passages() if self._message else ():
            yield from ((passage, each) for each in passage.sentences if each.needs_model)

    def fail(self, cause: str) -> None:
        """Give up on this unit, and say why."""
        if not self._has_failed:
            logger.warning(f"{self.place} {self._outcome}: {cause}")
        self._message, self._has_failed = None, True

    def translation(self, drafts: Mapping[Passage, Sequence[Draft]]) -> Translation:
        """Return the result, given the model's draft of each of the `sentences`."""
        unit = self._unit
        if self._is_broken:
            result = alignment_of(NO_WORDS, NO_WORDS, PairLinks())
            result = replace(result, source=unit.source, target=unit.source, id=unit.id)
            return Translation(**vars(result), unapplied=[unit.source])
        if self._message:
            try:
                passages = self._message.passages()
                output = self._message.assemble({p: p.join(drafts.get(p, ())) for p in passages})
                return self._result(output, self._checked(output.text))
            except ValueError as error:
                self.fail(f"the model's translation is unusable, as {error}")
        return replace(self._result(Output("", [], []), ""), unapplied=[unit.source])

    def _split(self, is_software: bool) -> None:
        unit = self._unit
        if not is_huge(unit.source):
            self._tags = Marked(unit.source, self.place, _markup(unit), unit.protected_until)
        text = self._tags.plain if self._tags else unit.source
        if not self._tags or len(text) > _LONGEST_TEXT or len(split_words(text)) > MAX_WORDS:
            self.fail(f"it has more than {MAX_WORDS:,} words or {_LONGEST_TEXT:,} characters")
            return
        splitter = MessageSplitter(unit, self._tags, is_software, self._settings)
        self._message = splitter.split()

    def _checked(self, text: str) -> Marked | str:
        """Parse a translation's markup, and raise a ValueError if it would break its program."""
        assert self._tags is not None
        unit, syntax = self._unit, self._tags.syntax
        target = text if syntax == TEXT else Marked(text, "its markup is broken", syntax)
        if unit.message_format:
            sides = unit.source, text  # a program fills in even the directives inside a tag
        elif has_choice(self._tags.plain):
            sides = self._tags.plain, target if isinstance(target, str) else target.plain
        else:
            return target
        if fault := placeholder_fault(*sides, unit.message_format, self._settings.languages[1]):
            raise ValueError(fault)
        return target

    def _result(self, output: Output, target: Marked | str) -> Translation:
        for element in output.unplaced:
            logger.warning(f"{self.place}: the words in {element!r} were not found, so it is empty")
        source_words, source_raw = _words(self._tags or "", self._settings.tokenize[0])
        target_words, target_raw = _words(target, self._settings.tokenize[1])
        links = draft_of(source_raw, target_raw, output.links).links
        fields: dict[str, Any] = vars(alignment_of(source_words, target_words, links)) | {
            "source": self._unit.source,
            "target": output.text,
            "source_offsets": source_raw.spans,
            "target_offsets": target_raw.spans,
            "id": self._unit.id,
        }
        return Translation(**fields, unapplied=output.unplaced)


def _words(side: Marked | str, tokenize: bool | None) -> tuple[Sentence, Sentence]:
    """Return the words of a side, first in its text without tags, and then in its markup."""
    if isinstance(side, str):
        words = split_words(side, tokenize)
        return words, words
    words = split_words(side.plain, tokenize)
    return words, Sentence(side.raw, list(map(side.to_raw, words.spans)))


def _markup(unit: Unit) -> str:
    """Return the unit's kind of markup, or `TEXT` if its tags must stay in their order.

    In ``<a href="%s">%d</a>``, moving the tag could change which value each directive gets. As
    text, tags are placeholders that keep their order.
    """
    if unit.syntax != STRING:
        return unit.syntax
    tags = [range(*tag.span()) for tag in _TAG.finditer(unit.source)]
    for syntax in MessageFormat.parse(unit.message_format).syntaxes(unit.source):
        ordered = [found for found in syntax.find(unit.source) if syntax.is_ordered(found[0])]
        in_tags = [found for found in ordered if any(found.end() - 1 in tag for tag in tags)]
        if in_tags and (len(ordered) > 1 or "<" in in_tags[0][0]):
            return TEXT
    return STRING
