"""Translation units: sentence pairs with an id and tags, which are hidden from the aligner."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from fairseq_align.errors import InputError
from fairseq_align.text.markup import HTML, Marked
from fairseq_align.text.results import Alignment
from fairseq_align.text.words import UNREADABLE

logger = logging.getLogger(__name__)


class Unit(NamedTuple):
    """A source segment and its translation, as their file has them.

    Args:
        places: the file and the line of each side, for messages.
        syntax: the kind of markup that the sides may have, as for `Marked`.
        id: the unit's name in its file.
        is_open: whether the unit still needs a translation.
        is_locked: whether the file forbids any change to the unit.
        state: the unit's state in the file's own or in plain words, such as "fuzzy" or "final".
        is_unreviewed: whether the target is fuzzy, or is a machine translation that nobody has
            reviewed. Nothing should learn from such a target.
        is_approved: whether a reviewer has approved the target.
        message_format: the format flags of a PO entry, such as "c-format".
        protected_until: as for `Marked`.
    """

    source: str
    target: str
    places: tuple[str, str]
    syntax: str = HTML
    id: str | None = None
    is_open: bool = True
    is_locked: bool = False
    state: str = ""
    is_unreviewed: bool = False
    is_approved: bool = False
    message_format: str = ""
    protected_until: str | None = None


class MarkedUnit(NamedTuple):
    """A unit with its two parsed sides. `sides` is None if either side has broken markup."""

    unit: Unit
    sides: tuple[Marked, Marked] | None

    @property
    def plain(self) -> tuple[str, str]:
        """The source and the target without their tags."""
        return (self.sides[0].plain, self.sides[1].plain) if self.sides else (UNREADABLE,) * 2

    def retagged(self, alignment: Alignment) -> Alignment:
        """Return an alignment of `plain` with the original text and offsets into it."""
        unit = self.unit
        alignment = replace(alignment, source=unit.source, target=unit.target, id=unit.id)
        if self.sides is None:
            return alignment
        return replace(
            alignment,
            source_offsets=list(map(self.sides[0].to_raw, alignment.source_offsets)),
            target_offsets=list(map(self.sides[1].to_raw, alignment.target_offsets)),
        )


def tagged_lines(pairs: Iterable[tuple[str, str]], names: tuple[object, object]) -> Iterator[Unit]:
    """Make a unit of each pair of lines with tags. `names` are the names of the two files."""
    for line, (source, target) in enumerate(pairs, 1):
        yield Unit(source, target, (f"{names[0]}, line {line}", f"{names[1]}, line {line}"))


def marked(unit: Unit, on_error: str | None) -> MarkedUnit:
    """Parse the markup of both sides of a unit.

    Args:
        on_error: a sentence that says what happens to a unit with broken markup. It is added to
            the warning. If it is None, broken markup raises an `InputError`.
    """
    try:
        source = Marked(unit.source, unit.places[0], unit.syntax, unit.protected_until)
        target = Marked(unit.target, unit.places[1], unit.syntax)
    except InputError as error:
        if on_error is None:
            raise
        logger.warning(f"{error}. {on_error}")
        return MarkedUnit(unit, None)
    return MarkedUnit(unit, (source, target))


class Untagged:
    """Yields the plain text of some units, and remembers their tags and ids for the results."""

    def __init__(self, units: Iterable[Unit], on_error: str | None = "It gets no links") -> None:
        self._units, self._on_error = units, on_error
        self._waiting: deque[MarkedUnit] = deque()  # an aligner reads ahead

    def __iter__(self) -> Iterator[tuple[str, str]]:
        for unit in self._units:
            self._waiting.append(parsed := marked(unit, self._on_error))
            yield parsed.plain

    def next_unit(self) -> MarkedUnit:
        """Return the oldest unit that has been read and has not been returned yet."""
        return self._waiting.popleft()

    def retag(self, alignments: Iterable[Alignment]) -> Iterator[Alignment]:
        """Put the tags and the id of its unit back into each alignment."""
        return (self.next_unit().retagged(alignment) for alignment in alignments)
