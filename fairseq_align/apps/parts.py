"""Cutting a text into parts for other processes or machines, without changing its results."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import Any

from fairseq_align.apps.inputs import NEIGHBOURS, PairInput, Pairs
from fairseq_align.errors import UsageError
from fairseq_align.formats.interface import Languages
from fairseq_align.runtime.streaming import BATCH_LINES
from fairseq_align.text.splitting import SAMPLE_LINES, TextPair
from fairseq_align.text.units import Unit, Untagged


class Part(PairInput):
    """Consecutive pairs of a text, and all else that their results depend on. It can be pickled.

    Attributes:
        lines: the places of its pairs in the text, counted from 0.
    """

    lines: range

    def __init__(
        self, whole: PairInput, start: list[TextPair], lines: range, rows: dict[int, Any]
    ) -> None:
        """`rows` has the pairs or the units of `lines`, and of the lines around those."""
        super().__init__((), markup=False)  # the whole text has been checked for tags
        self.names, self.languages, self.lines = whole.names, whole.languages, lines
        self._start, self._rows, self._on_error = start, rows, whole.on_broken_markup

    def start(self) -> list[TextPair]:
        """Return the first pairs of the whole text."""
        return self._start

    def read(self, lines: range | None = None) -> tuple[Iterable[TextPair], Untagged | None]:
        """Return the pairs of `lines`, by default its own, as `PairInput.read` does."""
        wanted = self.lines if lines is None else lines
        rows = [self._rows[line] for line in wanted if line in self._rows]
        if rows and isinstance(rows[0], Unit):
            untagged = Untagged(rows, self._on_error)
            return untagged, untagged
        return rows, None


@dataclass(frozen=True)
class Parts:
    """The result of `Model.parts`. It reads the pairs only when it is iterated."""

    pairs: Pairs
    likely: Languages
    markup: bool | None
    size: int

    def __post_init__(self) -> None:
        # A network's result for a pair depends very slightly on the other pairs of its batch.
        if self.size <= 0 or self.size % BATCH_LINES:
            raise UsageError(f"the size of a part must be a multiple of {BATCH_LINES:,}")

    def __iter__(self) -> Iterator[Part]:
        whole = PairInput(self.pairs, self.likely, self.markup)
        units = whole.units()
        rows = enumerate(whole.read()[0] if units is None else units)
        blocks = iter(lambda: list(islice(rows, self.size)), [])
        before: list[tuple[int, Any]] = []
        start: list[TextPair] = []
        for own, following in pairwise(chain(blocks, [[]])):
            lines = range(own[0][0], own[-1][0] + 1)
            part = Part(whole, start, lines, dict(before + own + following[:NEIGHBOURS]))
            if not start:
                start += part.read(range(SAMPLE_LINES))[0]
                whole.require_no_tags(start)
            yield part
            before = own[-NEIGHBOURS:]


def opened(pairs: Pairs | Part, likely: Languages, markup: bool | None) -> PairInput:
    """Return `pairs` in the form that every task reads. A part has that form already."""
    if not isinstance(pairs, Part):
        return PairInput(pairs, likely, markup)
    if markup is not None:
        raise UsageError("a part knows how to read its tags. Pass markup to `parts` instead")
    return pairs
