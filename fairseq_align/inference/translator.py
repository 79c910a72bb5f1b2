"""Translating batches of text, and keeping its terms, names and tags."""

import html
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from fairseq_align.aligners.networks import Networks
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.errors import UsageError
from fairseq_align.generation.search import best_translations
from fairseq_align.inference.engine import Engine, Side
from fairseq_align.text.markup import Marked
from fairseq_align.text.results import Translation, alignment_of
from fairseq_align.text.subwords import Pieces, Segmented, join_pieces
from fairseq_align.text.words import split_words
from fairseq_align.uses.glossary import Glossary, Match, apart, occurrences
from fairseq_align.uses.names import find_names, lacking
from fairseq_align.uses.spans import words_in
from fairseq_align.uses.tags import move_tags
from fairseq_align.uses.terms import Draft, put_terms

logger = logging.getLogger(__name__)

# A model answers a long run of strange subwords with a longer one, so it sees only their start.
_LONGEST_NAME, _SHORTENED_TO = 8, 3


class _Request(NamedTuple):
    line: int
    marked: Marked | None
    side: Side
    terms: list[Match]
    names: list[Match]


@dataclass(frozen=True)
class Translator:
    """Without terms or names to put in, a translation's links are those that `align` gives."""

    engine: Engine
    reverse: bool = False
    beam: int = 5
    glossary: Glossary | None = None
    copy_names: bool = False
    markup: bool = False
    threshold: float | None = None
    method: str | None = None

    @property
    def _networks(self) -> Networks:
        return self.engine.networks("translating")

    @property
    def _direction(self) -> str:
        return self.engine.directions("reverse" if self.reverse else "forward")[0]

    def translate(
        self, batches: Iterable[Sequence[str]], name: str = "", lines: int = 0
    ) -> Iterator[Translation]:
        """`name` is that of the file, for messages. `lines` is as in `Engine.align`."""
        networks = self._networks
        if self.beam < 1:
            raise UsageError(f"the beam must be 1 or more, not {self.beam}")
        if self._direction in networks.unlearned:
            logger.warning(
                "this network never learned to translate, so its output will be nonsense. "
                "Train it with more --minutes, or on more text"
            )
        if self.glossary or self.copy_names or self.markup:
            networks.require_attention([self._direction])
        linking = networks.with_attention()
        if not linking:
            logger.warning("the network has no attention, so its translations come without links")
        how = self.engine.symmetrization(linking, self.method, self.threshold)
        return self.engine.map_batches(partial(self._translate, name), how, batches, lines)

    def _translate(
        self, name: str, batch: list[tuple[int, str]], how: Symmetrization
    ) -> Iterator[Translation]:
        network = self._networks.directions[self._direction]
        exported = self._networks.searches.get(self._direction)
        search = exported.best_translations if exported else partial(best_translations, network)
        requests = [self._request(n, text, name, network.max_tokens) for n, text in batch]
        beams = search([self._networks.pieces(r.side.given) for r in requests], self.beam)
        outputs = list(map(self._choose, requests, beams))
        pairs = [(r.side.given, made.given) for r, made in zip(requests, outputs, strict=True)]
        found = self.engine.ensemble.align([p[::-1] if self.reverse else p for p in pairs], how)
        for request, made, links in zip(requests, outputs, found, strict=True):
            links = links.flipped() if self.reverse else links
            yield self._finish(request, Draft(request.side.sentence, made.sentence, links))

    def _request(self, line: int, text: str, name: str, limit: int) -> _Request:
        marked = Marked(text, f"{name}, line {line}".lstrip(", ")) if self.markup else None
        side = self.engine.split(marked.plain if marked else text, line, limit=limit)
        text = side.sentence.text if side.sentence else ""
        terms = self.glossary.find(text) if self.glossary else []
        names = find_names(text, self._subwords) if self.copy_names and side.given else []
        names = [match for match in apart([*terms, *names]) if match not in terms]
        return _Request(line, marked, _shortened(side, names), terms, names)

    def _subwords(self, word: str) -> int | None:
        known = self._networks.directions[self._direction].source_dictionary
        tokens = self._networks.pieces(self.engine.given(split_words(word))).tokens
        return None if any(known.index(token) == known.unk() for token in tokens) else len(tokens)

    def _choose(self, request: _Request, beam: list[list[str]]) -> Side:
        """Take the best translation of those that have the most terms by themselves."""
        best = max(
            (
                join_pieces(tokens, self._networks.subwords)
                for tokens in (beam if request.terms else beam[:1])
            ),
            key=lambda text: sum(bool(occurrences(term.target, text)) for term in request.terms),
            default="",
        )
        return self.engine.split(best, request.line)

    def _finish(self, request: _Request, draft: Draft) -> Translation:
        unapplied = []
        if matches := sorted([*request.terms, *lacking(request.names, draft.target.text)]):
            draft, missed = put_terms(draft, matches, self.engine.tokenize)
            unapplied = [draft.source.text[match.start : match.end] for match in missed]
            cause = "it is only part of a word" if draft.target else "there is no translation"
            for term in dict.fromkeys(unapplied):
                logger.warning(f"line {request.line}: {term!r} was not applied, as {cause}")
        result = alignment_of(draft.source, draft.target, draft.links)
        if marked := request.marked:
            spelled = [html.escape(character, quote=False) for character in draft.target.text]
            tagged = move_tags(
                marked, draft.source, draft.target, draft.links.sure, spelled, draft.links.doubtful
            )
            for element in tagged.unplaced:
                logger.warning(f"line {request.line}: {element!r} found no place, and is empty")
            unapplied += tagged.unplaced
            result = replace(
                result,
                source=marked.raw,
                source_offsets=list(map(marked.to_raw, result.source_offsets)),
                target=tagged.text,
                target_offsets=tagged.offsets,
            )
        return Translation(**vars(result), unapplied=unapplied)


def _shortened(side: Side, names: list[Match]) -> Side:
    if not (names and isinstance(side.given, Segmented)):
        return side
    tokens, words = side.given.pieces
    named = {word for name in names for word in words_in(side.sentence, name.start, name.end)}
    long = {word for word in named if words.count(word) > _LONGEST_NAME}
    kept = [
        n
        for n, word in enumerate(words)
        if word not in long or n < words.index(word) + _SHORTENED_TO
    ]
    pieces = Pieces([tokens[n] for n in kept], [words[n] for n in kept])
    return Side(side.sentence, replace(side.given, pieces=pieces))
