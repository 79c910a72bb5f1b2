"""Translating batches of text, and keeping its terms, names and tags."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.nmt.networks import Networks
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.batches import (
    ENOUGH_LINES,
    Side,
    TextExaminer,
    checked_side,
    map_batches,
    within_limit,
)
from fairseq_align.apps.drafts import Draft, Edit, copied, edited
from fairseq_align.apps.glossary import Glossary, Match, apart, occurrences, read_glossary
from fairseq_align.apps.names import find_names, lacking
from fairseq_align.apps.placeholders import find_placeholders, has_choice, keep_placeholders
from fairseq_align.apps.spans import words_in
from fairseq_align.apps.tags import move_tags
from fairseq_align.apps.terms import put_terms
from fairseq_align.apps.translating import TranslateOptions
from fairseq_align.errors import UsageError
from fairseq_align.files.progress import progress
from fairseq_align.files.reading import TextFile, without_line_end
from fairseq_align.formats.bilingual import BilingualText, is_bilingual
from fairseq_align.formats.text_files import TextFiles, read_pairs
from fairseq_align.generation.search import best_translations
from fairseq_align.runtime.streaming import line_batches
from fairseq_align.text.elements import Element
from fairseq_align.text.markup import HTML, Marked
from fairseq_align.text.parallel import sentences as read_sentences
from fairseq_align.text.punctuation import edges
from fairseq_align.text.results import Translation, alignment_of
from fairseq_align.text.splitting import Splitting, TextPair, require_no_tags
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
    splitting: Splitting


class _Batch(NamedTuple):
    first_line: int
    items: Sequence[str | Unit]
    splitting: Splitting


@dataclass(frozen=True)
class Translator:
    """Without terms or names to put in, a translation's links are those that `align` gives.

    Attributes:
        languages: the model's, in the order of its forward direction.
    """

    examiner: TextExaminer
    languages: tuple[str, str]
    symmetrization: Symmetrization
    options: TranslateOptions

    def translate_all(self, sentences: Iterable[str] | TextFiles) -> Iterator[Translation]:
        """Translate a program's sentences, a file's lines, or a bilingual file's units."""
        if not isinstance(sentences, TextFiles):
            return self._translate_items(map(without_line_end, sentences), None, None)
        (file,) = sentences.files
        if is_bilingual(file.path, tables=bool(sentences.languages)):
            text = self._open(sentences)
            return self._translate_items(text.units(), file, text.count())
        total = None if file.is_stream else sum(1 for _ in file)
        return self._translate_items(read_sentences(file), file, total)

    def translate_file(
        self,
        file: str | os.PathLike[str] | TextFiles,
        out: str | os.PathLike[str],
        retranslate: bool,
    ) -> None:
        """Write a bilingual file again, with the translations that it lacks."""
        text = self._open(file if isinstance(file, TextFiles) else read_pairs(file))
        text.write(self._targets(text, retranslate), os.fspath(out), is_new=True)

    def _open(self, files: TextFiles) -> BilingualText:
        text = files.open(self._languages, self.options.markup, to_translate=True)
        if not isinstance(text, BilingualText):
            raise UsageError(f"{text} is not an XLIFF, TMX or PO file, nor a table with a header")
        return text

    def _targets(self, text: BilingualText, retranslate: bool) -> Iterator[str | None]:
        """Yield each unit's new target, or None to leave it as it is."""

        def is_wanted(unit: Unit) -> bool:
            is_due = unit.is_open or retranslate
            return is_due and bool(unit.source.strip()) and not unit.is_locked

        done = sum(not (unit.is_open or retranslate) for unit in text.units())
        if done:
            logger.info(f"{done:,} units keep the translations that they have. See --retranslate")
        total = sum(map(is_wanted, text.units()))
        wanted = (unit for unit in text.units() if is_wanted(unit))
        results = self._translate_items(wanted, text.source, total)
        for unit in text.units():
            yield _between_spaces(unit.source, next(results)) if is_wanted(unit) else None
        next(results, None)  # so that it logs its last warnings

    @property
    def _ensemble(self) -> Ensemble:
        return self.examiner.ensemble

    @property
    def _networks(self) -> Networks:
        assert self._ensemble.networks
        return self._ensemble.networks

    @property
    def _direction(self) -> str:
        return self._ensemble.directions("reverse" if self.options.reverse else "forward")[0]

    @property
    def _languages(self) -> tuple[str, str]:
        return self.languages[::-1] if self.options.reverse else self.languages

    @cached_property
    def _glossary(self) -> Glossary | None:
        terms = self.options.terms
        if isinstance(terms, str | os.PathLike):
            terms = TextFile(os.fspath(terms))
        if isinstance(terms, TextFile):
            return read_glossary(terms, self._languages)
        return Glossary(dict(terms).items()) if terms else None

    def _translate_items(
        self, items: Iterable[str | Unit], file: TextFile | None, total: int | None
    ) -> Iterator[Translation]:
        networks, options = self._networks, self.options
        if options.beam < 1:
            raise UsageError(f"the beam must be 1 or more, not {options.beam}")
        if self._direction in networks.unlearned:
            logger.warning(
                "this network never learned to translate, so its output will be nonsense. "
                "Train it with more --minutes, or on more text"
            )
        if self._glossary or options.copy_names or options.markup:
            networks.require_attention([self._direction])
        if not self.symmetrization.directions:
            logger.warning("the network has no attention, so its translations come without links")
        if self._glossary and file:
            items = self._glossary.watch(items, options.terms)
        work = partial(self._translate, str(file or ""))
        lines = (total or 0) if options.all_cores else 0
        batches = self._batches(items, file)
        results = map_batches(work, batches, self._ensemble, self.symmetrization, lines)
        return iter(progress(results, "Translating", total)) if file else results

    def _batches(self, items: Iterable[str | Unit], file: TextFile | None) -> Iterator[_Batch]:
        line, sample, splitting = 1, [], None
        for batch in line_batches(items, bool(file and file.is_stream)):
            if splitting is None or len(sample) < ENOUGH_LINES:
                sample += batch
                splitting = self._examine(sample, str(file or "the text"))
            yield _Batch(line, batch, splitting)
            line += len(batch)

    def _examine(self, sample: list[str | Unit], name: str) -> Splitting:
        """Return how to find the words of the text (side 0) and of its translation (side 1)."""
        if self.options.markup is None:
            require_no_tags([(item, "") for item in sample if isinstance(item, str)], [name])
        texts = (item.source if isinstance(item, Unit) else item for item in sample)
        reverse = self.options.reverse
        pairs: list[TextPair] = [("", text) if reverse else (text, "") for text in texts]
        reading = self.examiner.examine(pairs, (name, name))
        if reading.is_swapped:
            raise UsageError(
                f"{name} seems to be in {self._languages[1]}, the language to translate into. "
                f"{'Drop' if reverse else 'Pass'} --reverse, or pass --no-language-check"
            )
        splitting = reading.splitting.flipped() if reverse else reading.splitting
        if self.options.prints_bare_indices:
            splitting.require_readable_indices([name, "the translation"])
        return splitting

    def _translate(self, name: str, batch: _Batch) -> Iterator[Translation]:
        reverse = self.options.reverse
        network = self._networks.directions[self._direction]
        exported = self._networks.searches.get(self._direction)
        search = exported.best_translations if exported else partial(best_translations, network)
        requests = [
            self._request(line, item, name, network.max_tokens, batch.splitting)
            for line, item in enumerate(batch.items, batch.first_line)
        ]
        beams = search([self._networks.pieces(r.side.given) for r in requests], self.options.beam)
        outputs = list(map(self._choose, requests, beams))
        pairs = [(r.side.given, made.given) for r, made in zip(requests, outputs, strict=True)]
        found = self._ensemble.align(
            [p[::-1] if reverse else p for p in pairs], self.symmetrization
        )
        for request, made, links in zip(requests, outputs, found, strict=True):
            links = links.flipped() if reverse else links
            yield self._finish(request, Draft(request.side.sentence, made.sentence, links))

    def _request(
        self, line: int, item: str | Unit, name: str, limit: int, splitting: Splitting
    ) -> _Request:
        place, unit, tags = f"line {line}", None, None
        if isinstance(item, Unit):
            place, unit = item.places[0], item._replace(target="")
        elif self.options.markup:
            unit = Unit(item, "", (f"{name}, {place}".lstrip(", "), ""), HTML)
        if unit:
            # One broken segment should not stop a long file, but a program can catch the error.
            sides = marked(unit, "It is left as it was" if name else None).sides
            tags = sides[0] if sides else None
            if tags and has_choice(tags.plain):
                logger.warning(f"{place}: an ICU plural or select is left as it was")
                tags = None
            if tags is None:
                return _Request(
                    line, place, unit, None, Side(NO_WORDS, NO_WORDS), [], [], [], splitting
                )
        sentence = splitting.split(tags.plain if tags else str(item), 0)
        side = checked_side(self._ensemble, sentence, line, limit=limit)
        text = side.sentence.text if side.sentence else ""
        protected = apart(_protected(tags.root, text)) if tags and text else []
        codes = find_placeholders(text, tags.entities) if tags else []  # which come last
        kept = apart([*protected, *codes])
        terms = self._glossary.find(text) if self._glossary else []
        terms = [match for match in apart([*kept, *terms]) if match not in kept]
        names = find_names(text, self._subwords) if self.options.copy_names and side.given else []
        names = [match for match in apart([*kept, *terms, *names]) if match not in kept + terms]
        side = _shortened(side, [*names, *kept])
        return _Request(line, place, unit, tags, side, terms, names, protected, splitting)

    def _subwords(self, word: str) -> int | None:
        known = self._networks.directions[self._direction].source_dictionary
        tokens = self._networks.pieces(within_limit(self._ensemble, split_words(word))).tokens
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
        return checked_side(
            self._ensemble, request.splitting.split(best, 1), request.line, "translation"
        )

    def _finish(self, request: _Request, draft: Draft) -> Translation:
        unapplied, unit, tags = [], request.unit, request.marked
        tokenize = bool(request.splitting.of_side(1))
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
        if (tags or self.options.copy_names) and request.side.given:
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


def _between_spaces(source: str, result: Translation) -> str | None:
    """A program may join a string to others, so the spaces at its ends matter."""
    if result.unapplied == [source] or (result.source_words and not result.target_words):
        return None
    start, end = len(source) - len(source.lstrip(" \t")), len(source.rstrip(" \t"))
    return source[:start] + result.text.strip(" ") + source[end:]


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
