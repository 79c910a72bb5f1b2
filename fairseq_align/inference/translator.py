"""Translating batches of text, and keeping its terms, names and tags."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from fairseq_align.aligners.nmt.networks import Networks
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.drafts import Draft, Edit, copied, edited
from fairseq_align.apps.glossary import Glossary, Match, apart, occurrences
from fairseq_align.apps.names import find_names, lacking
from fairseq_align.apps.placeholders import find_placeholders, has_choice, keep_placeholders
from fairseq_align.apps.spans import words_in
from fairseq_align.apps.tags import move_tags
from fairseq_align.apps.terms import put_terms
from fairseq_align.errors import UsageError
from fairseq_align.generation.search import best_translations
from fairseq_align.inference.engine import Engine, Side
from fairseq_align.text.elements import Element
from fairseq_align.text.markup import HTML, Marked
from fairseq_align.text.punctuation import edges
from fairseq_align.text.results import Translation, alignment_of
from fairseq_align.text.subwords import Pieces, Segmented, join_pieces
from fairseq_align.text.units import Unit, marked
from fairseq_align.text.words import NO_WORDS, split_words

logger = logging.getLogger(__name__)

# A model answers a long run of strange subwords with a longer one, so it sees only their start.
_LONGEST_NAME, _SHORTENED_TO = 8, 3


class _Request(NamedTuple):
    line: int
    place: str
    unit: Unit | None
    marked: Marked | None
    side: Side
    terms: list[Match]
    names: list[Match]
    protected: list[Match]


@dataclass(frozen=True)
class Translator:
    """Without terms or names to put in, a translation's links are those that `align` gives.

    Broken markup is refused if it `is_strict`, and otherwise left as it was.
    """

    engine: Engine
    reverse: bool = False
    beam: int = 5
    glossary: Glossary | None = None
    copy_names: bool = False
    markup: bool = False
    threshold: float | None = None
    method: str | None = None
    is_strict: bool = True

    @property
    def _networks(self) -> Networks:
        return self.engine.networks("translating")

    @property
    def _direction(self) -> str:
        return self.engine.directions("reverse" if self.reverse else "forward")[0]

    def translate(
        self, batches: Iterable[Sequence[str | Unit]], name: str = "", lines: int = 0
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
        batches = self.engine.watched(batches)
        return self.engine.map_batches(partial(self._translate, name), how, batches, lines)

    def _translate(
        self, name: str, batch: list[tuple[int, str | Unit]], how: Symmetrization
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

    def _request(self, line: int, item: str | Unit, name: str, limit: int) -> _Request:
        place, unit, tags = f"line {line}", None, None
        if isinstance(item, Unit):
            place, unit = item.places[0], item._replace(target="")
        elif self.markup:
            unit = Unit(item, "", (f"{name}, {place}".lstrip(", "), ""), HTML)
        if unit:
            sides = marked(unit, None if self.is_strict else "It is left as it was").sides
            tags = sides[0] if sides else None
            if tags and has_choice(tags.plain):
                logger.warning(f"{place}: an ICU plural or select is left as it was")
                tags = None
            if tags is None:
                return _Request(line, place, unit, None, Side(NO_WORDS, NO_WORDS), [], [], [])
        side = self.engine.split(tags.plain if tags else str(item), line, limit=limit)
        text = side.sentence.text if side.sentence else ""
        protected = apart(_protected(tags.root, text)) if tags and text else []
        codes = find_placeholders(text, tags.entities) if tags else []  # which come last
        kept = apart([*protected, *codes])
        terms = self.glossary.find(text) if self.glossary else []
        terms = [match for match in apart([*kept, *terms]) if match not in kept]
        names = find_names(text, self._subwords) if self.copy_names and side.given else []
        names = [match for match in apart([*kept, *terms, *names]) if match not in kept + terms]
        side = _shortened(side, [*names, *kept])
        return _Request(line, place, unit, tags, side, terms, names, protected)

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
        return self.engine.split(best, request.line, "translation")

    def _finish(self, request: _Request, draft: Draft) -> Translation:
        unapplied, tokenize, (unit, tags) = [], self.engine.tokenize, request[2:4]
        if tags and not any(map(str.isalpha, tags.plain)):  # a model would make words up
            draft = copied(draft.source)
        elif matches := sorted([*request.terms, *lacking(request.names, draft.target.text)]):
            draft, missed = put_terms(draft, matches, tokenize)
            unapplied = [draft.source.text[match.start : match.end] for match in missed]
            cause = "it is only part of a word" if draft.target else "there is no translation"
            for term in dict.fromkeys(unapplied):
                logger.warning(f"{request.place}: {term!r} was not applied, as {cause}")
        if request.protected:
            draft, _ = put_terms(draft, request.protected, tokenize, required=True)
        if (tags or self.copy_names) and request.side.given:
            terms = " ".join(match.target for match in request.terms)
            draft = keep_placeholders(draft, tags.entities if tags else (), tokenize, terms)
        if tags:
            draft = _with_full_stop(tags, draft, tokenize)
        result = alignment_of(draft.source, draft.target, draft.links)
        if unit and not tags:
            result = replace(result, source=unit.source, target=unit.source, id=unit.id)
            unapplied = [unit.source]
        elif unit and tags:
            tagged = move_tags(tags, draft, tags.spell(draft.target.text))
            for element in tagged.unplaced:
                logger.warning(f"{request.place}: {element!r} found no place, and is empty")
            unapplied += tagged.unplaced
            result = replace(
                result,
                source=tags.raw,
                source_offsets=list(map(tags.to_raw, result.source_offsets)),
                target=tagged.text,
                target_offsets=tagged.offsets,
                id=unit.id,
            )
        return Translation(**vars(result), unapplied=unapplied)


def _protected(parent: Element, text: str) -> Iterator[Match]:
    """Give the content that must not be translated, as terms that translate to themselves."""
    for child in parent.children:
        content = text[child.start : child.end]
        if not child.is_protected:
            yield from _protected(child, text)
        elif content.strip():
            start = child.start + len(content) - len(content.lstrip())
            yield Match(start, start + len(content.strip()), content.strip())


def _with_full_stop(tags: Marked, draft: Draft, tokenize: bool) -> Draft:
    """Where a tag stood for the last word, the model saw a lone mark, which it may have dropped."""
    text, words = draft.target.text, draft.source.words
    if not (text and words[1:] and edges(words[-1])[0] == words[-1]) or edges(text)[1]:
        return draft
    start = draft.source.spans[-1][0]
    if not any(
        e.start >= start and e.start < len(tags.plain) and not e.is_pair
        for e in tags.root.descendants()
    ):
        return draft
    last = range(len(words) - 1, len(words))
    return edited(draft, [Edit(len(text), len(text), words[-1], last)], tokenize)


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
