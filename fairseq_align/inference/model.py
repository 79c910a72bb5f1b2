"""The Python interface to a trained model."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import overload

from fairseq_align.apps.glossary import Glossary, read_glossary
from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile, without_line_end
from fairseq_align.inference.engine import Direction, Engine
from fairseq_align.runtime.streaming import line_batches
from fairseq_align.text.results import Alignment, Translation
from fairseq_align.text.segments import Segment, checked_pairs, texts_only
from fairseq_align.text.units import Untagged, tagged_lines

Terms = str | os.PathLike[str] | Mapping[str, str]


class Model:
    """Aligns words, and with networks translates. `fairseq_align.load` and `train` give one."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def __repr__(self) -> str:
        engine = self._engine
        components = ", ".join(engine.ensemble.components)
        return f"<Model {engine.name!r}: {'-'.join(engine.languages)}, with {components}>"

    def align(
        self,
        source: Segment,
        target: Segment,
        *,
        direction: Direction | None = None,
        symmetrize: str | None = None,
        markup: bool = False,
        threshold: float | None = None,
        method: str | None = None,
    ) -> Alignment:
        """Link the words of one pair. Each side is a string, or a list of its tokens.

        Args:
            direction: whose links to give; by default all that the model has. They are always in
                source-target order.
            symmetrize: ``"ensemble"``, or a heuristic such as ``"grow-diag-final-and"``. By
                default, as the model folder says. `method` is another name for it.
            markup: skip inline HTML and XLIFF tags.
            threshold: the least confidence of a link, from 0 to 1. By default 0.5, in an ensemble.
        """
        aligned = self.align_all(
            [(source, target)],
            direction=direction,
            symmetrize=symmetrize,
            markup=markup,
            threshold=threshold,
            method=method,
        )
        return next(aligned)

    def align_all(
        self,
        pairs: Iterable[tuple[Segment, Segment]],
        *,
        direction: Direction | None = None,
        symmetrize: str | None = None,
        markup: bool = False,
        threshold: float | None = None,
        method: str | None = None,
    ) -> Iterator[Alignment]:
        """Like `align` for each (source, target) in turn, but much faster. It streams."""
        if symmetrize and method:
            raise UsageError("method is another name for symmetrize, so give only one of them")
        how = direction, symmetrize or method, threshold
        if not markup:
            return self._engine.align(line_batches(checked_pairs(pairs)), *how)
        plain = Untagged(
            tagged_lines(texts_only(pairs), ("the source", "the target")), on_error=None
        )
        return plain.retag(self._engine.align(line_batches(plain), *how))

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
            terms: a glossary: a TSV, CSV or TBX file, or a mapping from terms to translations.
            copy_names: carry over numbers, URLs, placeholders and names it cannot spell.
            markup: keep inline HTML and XLIFF tags around their words.
        """
        self._engine.networks("translating")

        from fairseq_align.inference.translator import Translator  # imports torch

        glossary = None
        if isinstance(terms, str | os.PathLike):
            glossary = read_glossary(TextFile(os.fspath(terms)), self._engine.languages_of(reverse))
        elif terms:
            glossary = Glossary(dict(terms).items())
        translator = Translator(self._engine, reverse, beam, glossary, copy_names, markup)
        lines = map(without_line_end, [sentences] if isinstance(sentences, str) else sentences)
        translations = list(translator.translate(line_batches(lines)))
        return translations[0] if isinstance(sentences, str) else translations
