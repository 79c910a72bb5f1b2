"""The Python interface to a trained model."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import overload

from fairseq_align.files.reading import TextFile, without_line_end
from fairseq_align.files.streaming import line_batches
from fairseq_align.pipeline.engine import Direction, Engine
from fairseq_align.pipeline.translator import Translator
from fairseq_align.text.markup import align_marked, marked_pairs
from fairseq_align.text.results import Alignment, Translation
from fairseq_align.uses.glossary import Glossary, read_glossary

Terms = str | os.PathLike[str] | Mapping[str, str]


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
        markup: bool = False,
        threshold: float | None = None,
    ) -> Alignment:
        """Link the words of one pair.

        Args:
            direction: whose links to give. They are always in source-target order.
            method: how to join both directions. By default, as the model folder says.
            markup: skip inline HTML and XLIFF tags.
            threshold: the least confidence of a link, from 0 to 1. By default 0.5, in a vote.
        """
        aligned = self.align_all(
            [(source, target)],
            direction=direction,
            method=method,
            markup=markup,
            threshold=threshold,
        )
        return next(aligned)

    def align_all(
        self,
        pairs: Iterable[tuple[str, str]],
        *,
        direction: Direction = "both",
        method: str | None = None,
        markup: bool = False,
        threshold: float | None = None,
    ) -> Iterator[Alignment]:
        """Like `align` for each (source, target) in turn, but much faster. It streams."""
        lines = ((without_line_end(source), without_line_end(target)) for source, target in pairs)

        def align(plain: Iterable[tuple[str, str]]) -> Iterator[Alignment]:
            return self._engine.align(line_batches(plain), direction, method, threshold)

        if markup:
            return align_marked(marked_pairs(lines, ("the source", "the target")), align)
        return align(lines)

    @overload
    def translate(  # type: ignore[overload-overlap]
        self,
        sentences: str,
        *,
        reverse: bool = ...,
        beam: int = ...,
        terms: Terms | None = ...,
        copy_names: bool = ...,
        markup: bool = ...,
    ) -> Translation: ...

    @overload
    def translate(
        self,
        sentences: Iterable[str],
        *,
        reverse: bool = ...,
        beam: int = ...,
        terms: Terms | None = ...,
        copy_names: bool = ...,
        markup: bool = ...,
    ) -> list[Translation]: ...

    def translate(
        self,
        sentences: str | Iterable[str],
        *,
        reverse: bool = False,
        beam: int = 5,
        terms: Terms | None = None,
        copy_names: bool = False,
        markup: bool = False,
    ) -> Translation | list[Translation]:
        """Translate a sentence, or many. Links run from the text given to its translation.

        Args:
            reverse: translate from the model's target language into its source language.
            beam: the width of the search.
            terms: a glossary: a TSV or CSV file, or a mapping from source terms to target terms.
            copy_names: carry over numbers, URLs, placeholders and names it cannot spell.
            markup: keep inline HTML and XLIFF tags around their words.
        """
        glossary = None
        if isinstance(terms, str | os.PathLike):
            glossary = read_glossary(TextFile(os.fspath(terms)), self._engine.languages_of(reverse))
        elif terms:
            glossary = Glossary(dict(terms).items())
        translator = Translator(self._engine, reverse, beam, glossary, copy_names, markup)
        lines = map(without_line_end, [sentences] if isinstance(sentences, str) else sentences)
        translations = list(translator.translate(line_batches(lines)))
        return translations[0] if isinstance(sentences, str) else translations
