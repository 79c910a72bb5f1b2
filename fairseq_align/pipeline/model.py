"""The Python interface to a trained model."""

from collections.abc import Iterable, Iterator
from typing import overload

from fairseq_align.files.reading import without_line_end
from fairseq_align.files.streaming import line_batches
from fairseq_align.pipeline.engine import Direction, Engine
from fairseq_align.text.results import Alignment, Translation


class Model:
    """Aligns and translates. Get one from `fairseq_align.load`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def align(
        self,
        source: str,
        target: str,
        *,
        direction: Direction = "both",
        method: str | None = None,
    ) -> Alignment:
        """Link the words of one pair.

        Args:
            direction: whose links to give. They are always in source-target order.
            method: how to join both directions. By default, as the model folder says.
        """
        return next(self.align_all([(source, target)], direction=direction, method=method))

    def align_all(
        self,
        pairs: Iterable[tuple[str, str]],
        *,
        direction: Direction = "both",
        method: str | None = None,
    ) -> Iterator[Alignment]:
        """Like `align` for each (source, target) in turn, but much faster. It streams."""
        lines = ((without_line_end(source), without_line_end(target)) for source, target in pairs)
        return self._engine.align(line_batches(lines), direction, method)

    @overload
    def translate(  # type: ignore[overload-overlap]
        self, sentences: str, *, reverse: bool = ..., beam: int = ...
    ) -> Translation: ...

    @overload
    def translate(
        self, sentences: Iterable[str], *, reverse: bool = ..., beam: int = ...
    ) -> list[Translation]: ...

    def translate(
        self, sentences: str | Iterable[str], *, reverse: bool = False, beam: int = 5
    ) -> Translation | list[Translation]:
        """Translate a sentence, or many. Links run from the text given to its translation.

        Args:
            reverse: translate from the model's target language into its source language.
            beam: the width of the search.
        """
        if isinstance(sentences, str):
            return self.translate([sentences], reverse=reverse, beam=beam)[0]
        return list(
            self._engine.translate(line_batches(map(without_line_end, sentences)), reverse, beam)
        )
