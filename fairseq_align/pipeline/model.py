"""A trained model: the networks of one or both directions, and the way to join their links."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, overload

from fairseq_align.errors import UsageError
from fairseq_align.files.streaming import line_batches
from fairseq_align.generation.forced import ForcedAligner
from fairseq_align.generation.search import best_translations
from fairseq_align.links.link import Link, flip
from fairseq_align.links.symmetrize import METHODS
from fairseq_align.text.results import Alignment, Translation, alignment_of
from fairseq_align.text.subwords import Pieces, Subwords, join_pieces, split_pieces
from fairseq_align.text.words import Sentence, split_words

logger = logging.getLogger(__name__)

Direction = Literal["forward", "reverse", "both"]

MAX_SUBWORDS = 4096


class Model:
    """Aligns and translates. Get one from `fairseq_align.load`."""

    def __init__(
        self,
        aligners: dict[str, ForcedAligner],
        subwords: Subwords | None,
        tokenize: bool,
        method: str,
    ) -> None:
        self._aligners = aligners
        self._subwords = subwords
        self._tokenize = tokenize
        self._method = method

    def align(
        self,
        source: str,
        target: str,
        *,
        direction: Direction | None = None,
        method: str | None = None,
    ) -> Alignment:
        """Link the words of one pair.

        Args:
            direction: whose links to give, always in source-target order. By default, those of
                every direction that the model has.
            method: how to join both directions. By default, as the model says.
        """
        return next(self.align_all([(source, target)], direction=direction, method=method))

    def align_all(
        self,
        pairs: Iterable[tuple[str, str]],
        *,
        direction: Direction | None = None,
        method: str | None = None,
    ) -> Iterator[Alignment]:
        """Like `align` for each (source, target) in turn, but much faster. It streams."""
        return self._align_batches(line_batches(pairs), direction, method)

    @overload
    def translate(self, sentences: str, *, reverse: bool = ..., beam: int = ...) -> Translation: ...  # type: ignore[overload-overlap]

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
        return list(self._translate_batches(line_batches(sentences), reverse, beam))

    def _align_batches(
        self,
        pair_batches: Iterable[Sequence[tuple[str, str]]],
        direction: Direction | None = None,
        method: str | None = None,
    ) -> Iterator[Alignment]:
        directions = self._directions(direction)
        if method is not None and method not in METHODS:
            raise UsageError(f"there is no method {method!r}. Choose from {', '.join(METHODS)}")
        line = 1
        for pairs in pair_batches:
            yield from self._align(pairs, directions, method or self._method, line)
            line += len(pairs)

    def _translate_batches(
        self, text_batches: Iterable[Sequence[str]], reverse: bool, beam: int
    ) -> Iterator[Translation]:
        (direction,) = self._directions("reverse" if reverse else "forward")
        if beam < 1:
            raise UsageError(f"the beam must be 1 or more, not {beam}")
        aligner, line = self._aligners[direction], 1
        for texts in text_batches:
            sources = [
                self._split(text, n, aligner.max_tokens)[1] for n, text in enumerate(texts, line)
            ]
            outputs = [
                join_pieces(t, self._subwords) for t in best_translations(aligner, sources, beam)
            ]
            pairs = list(
                zip(outputs, texts, strict=True) if reverse else zip(texts, outputs, strict=True)
            )
            for found in self._align(pairs, list(self._aligners), self._method, line, reverse):
                yield Translation(**vars(found))
            line += len(texts)

    def _directions(self, direction: Direction | None) -> list[str]:
        if direction is None:
            return list(self._aligners)
        wanted = ["forward", "reverse"] if direction == "both" else [str(direction)]
        for name in wanted:
            if name not in self._aligners:
                raise UsageError(
                    f"the model has no {name} direction, only {' and '.join(self._aligners)}"
                )
        return wanted

    def _split(self, text: str, line: int, limit: int = MAX_SUBWORDS) -> tuple[Sentence, Pieces]:
        """A sentence of more than `limit` subwords gets none, and so no links."""
        sentence = split_words(text, self._tokenize)
        if (
            sum(end - start for start, end in sentence.spans) <= 64 * limit
            and len(sentence) <= limit
        ):
            pieces = split_pieces(sentence, self._subwords)
            if len(pieces.tokens) <= limit:
                return sentence, pieces
        logger.warning(f"line {line} is left empty: it has more than {limit} subwords on a side")
        return sentence, Pieces([], [])

    def _align(
        self,
        pairs: Sequence[tuple[str, str]],
        directions: list[str],
        method: str,
        first_line: int,
        flipped: bool = False,
    ) -> Iterator[Alignment]:
        split = [
            [self._split(text, line) for text in pair]
            for line, pair in enumerate(pairs, first_line)
        ]
        pieces = {n: (s, t) for n, ((_, s), (_, t)) in enumerate(split) if s.tokens and t.tokens}
        found = dict(
            zip(pieces, self._links(list(pieces.values()), directions, method), strict=True)
        )
        for n, ((source, _), (target, _)) in enumerate(split):
            links = found.get(n, {})
            if flipped:
                yield alignment_of(target, source, {Link(j, i): p for (i, j), p in links.items()})
            else:
                yield alignment_of(source, target, links)

    def _links(
        self, pairs: list[tuple[Pieces, Pieces]], directions: list[str], method: str
    ) -> Iterator[dict[Link, float]]:
        """Give each pair's links. A link's confidence is the directions' mean attention on it."""
        views = []
        for name in directions:
            if name == "forward":
                readings = self._aligners[name].read(pairs)
                views.append([(r.links(), r.word_attention().T) for r in readings])
            else:
                readings = self._aligners[name].read([(t, s) for s, t in pairs])
                views.append([(flip(r.links()), r.word_attention()) for r in readings])
        for pair in zip(*views, strict=True):
            links, attention = zip(*pair, strict=True)
            joined = METHODS[method](*links) if len(links) == 2 else links[0]
            mean = sum(attention) / len(attention)
            yield {link: min(float(mean[link]), 1.0) for link in joined}
