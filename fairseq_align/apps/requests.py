"""One line or unit on its way through a translator: from its markup to its checked translation."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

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
        return replace(self._result(Output("", [], []), Marked("")), unapplied=[unit.source])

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

    def _checked(self, text: str) -> Marked:
        """Parse a translation, and raise a ValueError if it would break its program."""
        assert self._tags is not None
        unit, language = self._unit, self._settings.languages[1]
        tags = Marked(text, "its markup is broken", self._tags.syntax)
        is_stated = MessageFormat.parse(unit.message_format).flags
        if is_stated or has_choice(self._tags.plain):
            # A program fills in its directives first, even those inside a tag.
            sides = (unit.source, text) if is_stated else (self._tags.plain, tags.plain)
            if fault := placeholder_fault(*sides, unit.message_format, language):
                raise ValueError(fault)
        return tags

    def _result(self, output: Output, target: Marked) -> Translation:
        for element in output.unplaced:
            logger.warning(f"{self.place}: the words in {element!r} were not found, so it is empty")
        words, raw = [], []
        for tags, tokenize in zip((self._tags, target), self._settings.tokenize, strict=True):
            words.append(split_words(tags.plain, tokenize) if tags else NO_WORDS)
            raw.append(
                Sentence("", [tags.to_raw(span) for span in words[-1].spans] if tags else [])
            )
        result = replace(
            alignment_of(words[0], words[1], draft_of(raw[0], raw[1], output.links).links),
            source=self._unit.source,
            target=output.text,
            source_offsets=raw[0].spans,
            target_offsets=raw[1].spans,
            id=self._unit.id,
        )
        return Translation(**vars(result), unapplied=output.unplaced)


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
