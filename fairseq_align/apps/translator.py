"""Translating lines and bilingual files in batches, with a model's networks."""

import logging
import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.nmt.networks import Networks
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.batches import ENOUGH_LINES, TextExaminer, map_batches, within_limit
from fairseq_align.apps.drafts import Draft
from fairseq_align.apps.glossary import Glossary, occurrences, read_glossary
from fairseq_align.apps.passages import Passage, Settings, SourceSentence
from fairseq_align.apps.requests import Request
from fairseq_align.apps.spans import words_in
from fairseq_align.apps.stand_ins import StandIns
from fairseq_align.apps.translating import TranslateOptions
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.progress import progress
from fairseq_align.files.reading import TextFile, without_line_end
from fairseq_align.formats.bilingual import BilingualText, is_bilingual
from fairseq_align.formats.text_files import TextFiles, read_pairs
from fairseq_align.generation.hf_search import HfSearch
from fairseq_align.generation.search import best_translations, by_length_limit
from fairseq_align.runtime.streaming import line_batches
from fairseq_align.text.languages import coded_language
from fairseq_align.text.markup import HTML, TEXT
from fairseq_align.text.parallel import sentences as read_sentences
from fairseq_align.text.results import Translation
from fairseq_align.text.splitting import Splitting, TextPair, require_no_tags
from fairseq_align.text.subwords import Pieces, Segmented, join_pieces
from fairseq_align.text.units import Unit
from fairseq_align.text.words import Sentence, split_words

logger = logging.getLogger(__name__)

_BEAM = 5
# A model answers a long run of strange subwords with a longer one, so it sees only their start.
_LONGEST_NAME, _SHORTENED_TO = 8, 3


class _Batch(NamedTuple):
    first_line: int
    items: Sequence[str | Unit]
    splitting: Splitting


class _Job(NamedTuple):
    """One sentence of a request. `given` is the sentence with the subwords that the model reads."""

    request: Request
    passage: Passage
    sentence: SourceSentence
    given: Sentence


@dataclass(frozen=True)
class Translator:
    """Translates each sentence by beam search, and links it to its source as `align` would.

    Attributes:
        examiner: its ensemble has the networks that translate.
        aligner: makes the links. It may lack those networks.
        languages: the model's languages, in the order of its forward direction.
    """

    examiner: TextExaminer
    aligner: Ensemble
    languages: tuple[str, str]
    symmetrization: Symmetrization
    options: TranslateOptions

    def __post_init__(self) -> None:
        options = self.options
        if options.beam is not None and options.beam < 1:
            raise UsageError(f"the beam must be 1 or more, not {options.beam}")
        if not self._pretrained and self._direction in self._networks.unlearned:
            raise InputError(
                "this model never learned to translate, so its output would be nonsense. "
                "It can still align. To translate, train it for longer or on more text"
            )
        if options.terms or options.copy_names or options.markup:
            self._networks.require_attention([self._direction])
        if not self.symmetrization.directions:
            logger.info("the network has no attention, so its translations come without links")

    def translate_all(self, sentences: Iterable[str] | TextFiles) -> Iterator[Translation]:
        """Translate a program's sentences, a file's lines, or a bilingual file's units."""
        if not isinstance(sentences, TextFiles):
            return self._translate_items(map(without_line_end, sentences), None, None)
        file, *others = sentences.files
        if others:
            raise UsageError(f"translating takes one file, so leave out {others[0]}")
        if is_bilingual(file.path, tables=bool(sentences.languages)):
            text = self._open(sentences)
            return self._translate_items(text.units(), file, text.count(), text.languages)
        for asked, own in zip(sentences.languages or (), self._languages, strict=False):
            if coded_language(own) not in (None, coded_language(asked)):
                raise UsageError(
                    f"the model translates {' into '.join(self._languages)}, but --languages says "
                    f"{' '.join(sentences.languages or ())}"
                )
        glossary = self._glossary
        lines = glossary.checked(read_sentences(file)) if glossary else read_sentences(file)
        if file.is_stream:
            return self._translate_items(lines, file, None)
        total = sum(1 for _ in lines)  # which finds any fault before the work starts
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
        if self._glossary:
            deque(self._glossary.checked(text.units()), maxlen=0)
        return text

    def _targets(self, text: BilingualText, retranslate: bool) -> Iterator[str | None]:
        """Yield each unit's new target, or None to leave the unit as it is."""

        def is_wanted(unit: Unit) -> bool:
            is_due = unit.is_open or retranslate
            return is_due and bool(unit.source.strip()) and not unit.is_locked

        done = sum(not (unit.is_open or retranslate) for unit in text.units())
        if done:
            logger.info(f"{done:,} units keep the translations that they have. See --retranslate")
        total = sum(map(is_wanted, text.units()))
        wanted = (unit for unit in text.units() if is_wanted(unit))
        results = self._translate_items(wanted, text.source, total, text.languages)
        for unit in text.units():
            result = next(results) if is_wanted(unit) else None
            yield result.text if result and result.unapplied != [unit.source] else None
        next(results, None)  # so that the progress bar ends

    @property
    def _ensemble(self) -> Ensemble:
        return self.examiner.ensemble

    @property
    def _networks(self) -> Networks:
        assert self._ensemble.networks
        return self._ensemble.networks

    @property
    def _direction(self) -> str:
        is_reverse = self.options.reverse and not self._pretrained  # which serves both ways
        return self._ensemble.directions("reverse" if is_reverse else "forward")[0]

    @cached_property
    def _pretrained(self) -> HfSearch | None:
        model = self._networks.pretrained
        return HfSearch(model, self.options.reverse) if model else None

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
        self,
        items: Iterable[str | Unit],
        file: TextFile | None,
        total: int | None,
        file_languages: tuple[str, str] = ("", ""),
    ) -> Iterator[Translation]:
        # The target language chooses the plural forms, and a model may not know its languages.
        source, target = (
            own if coded_language(own) else models
            for own, models in zip(file_languages, self._languages, strict=True)
        )
        settings = Settings(
            self._count_subwords,
            languages=(source, target),
            glossary=self._glossary,
            copy_names=self.options.copy_names,
            copy_unknown=bool(self._pretrained),
        )
        work = partial(self._translate, str(file or ""), settings)
        lines = (total or 0) if self.options.all_cores else 0
        batches = self._batches(items, file)
        results = map_batches(work, batches, self.aligner, self.symmetrization, lines)
        return iter(progress(results, "Translating", total)) if file else results

    def _batches(self, items: Iterable[str | Unit], file: TextFile | None) -> Iterator[_Batch]:
        line, splitting = 1, None
        sample: list[str | Unit] = []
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

    def _translate(self, name: str, settings: Settings, batch: _Batch) -> Iterator[Translation]:
        splitting = batch.splitting
        settings = replace(settings, tokenize=(splitting.of_side(0), splitting.of_side(1)))
        numbered = enumerate(batch.items, batch.first_line)
        requests = [self._request(item, name, line, settings) for line, item in numbered]
        jobs = [job for request in requests for job in self._jobs(request)]
        beams = self._search(jobs)
        targets = [
            splitting.split(self._choose(job, beam), 1)
            for job, beam in zip(jobs, beams, strict=True)
        ]
        order = -1 if self.options.reverse else 1
        pairs = [
            (job.given, within_limit(self._ensemble, target))[::order]
            for job, target in zip(jobs, targets, strict=True)
        ]
        found = self.aligner.align([(a, b) for a, b in pairs], self.symmetrization)
        drafts = defaultdict(list)
        for job, target, links in zip(jobs, targets, found, strict=True):
            links = links.flipped() if self.options.reverse else links
            drafts[job.passage].append(Draft(job.sentence.words, target, links))
        return (request.translation(drafts) for request in requests)

    def _request(self, item: str | Unit, name: str, line: int, settings: Settings) -> Request:
        # One broken segment should not stop a long file, but a program can catch the error.
        is_strict = not name
        if isinstance(item, Unit):
            return Request(item, True, settings, is_strict)
        place = f"{name}, line {line}" if name else f"line {line}"
        unit = Unit(item, "", (place, place), HTML if self.options.markup else TEXT)
        return Request(unit, False, settings, is_strict)

    def _jobs(self, request: Request) -> list[_Job]:
        limit, jobs = self._networks.directions[self._direction].max_tokens, []
        for passage, sentence in request.sentences():
            given = within_limit(self._ensemble, sentence.words, limit)
            if not isinstance(given, Segmented):
                request.fail(f"it has a sentence of more than {limit} subwords")
                return []
            given = given if self._pretrained else _shortened(given, sentence)
            jobs.append(_Job(request, passage, sentence, given))
        return jobs

    def _search(self, jobs: list[_Job]) -> list[list[str]]:
        """Return each sentence's usable translations, best first."""
        if self._pretrained:
            shown = [StandIns(job.sentence) for job in jobs]
            found = self._pretrained.translations([each.text for each in shown], self.options.beam)
            return [list(map(s.restored, texts)) for s, texts in zip(shown, found, strict=True)]
        networks, width = self._networks, self.options.beam or _BEAM
        sources = [networks.pieces(job.given) for job in jobs]
        if exported := networks.searches.get(self._direction):
            beams = exported.best_translations(sources, width)
        else:
            beams = best_translations(networks.directions[self._direction], sources, width)
        return [
            [join_pieces(each, networks.subwords) for each in beam if _is_usable(each, source)]
            for source, beam in zip(sources, beams, strict=True)
        ]

    def _choose(self, job: _Job, texts: list[str]) -> str:
        """Return the best of the translations that have the most terms by themselves."""
        if not texts:
            job.request.fail("the model wrote no words, an unknown character, or no end")
            return ""
        terms = [term.target for term in job.sentence.terms]
        best = max(texts, key=lambda text: sum(bool(occurrences(term, text)) for term in terms))
        return job.passage.escaped(best)

    def _count_subwords(self, word: str) -> int | None:
        known = self._networks.directions[self._direction].source_dictionary
        tokens = self._networks.pieces(within_limit(self._ensemble, split_words(word))).tokens
        return None if any(known.index(token) == known.unk() for token in tokens) else len(tokens)


def _is_usable(tokens: list[str], source: Pieces) -> bool:
    """Return whether a translation has words and an end. One that was cut off is in a loop."""
    (limit,) = by_length_limit([len(source.tokens)])
    return len(tokens) < limit - 1 and any(map(str.isalnum, "".join(tokens)))


def _shortened(given: Segmented, sentence: SourceSentence) -> Segmented:
    """Cut the subwords of each long name or placeholder down to their first few."""
    tokens, words = given.pieces
    copied = (*sentence.names, *sentence.kept)
    named = {word for match in copied for word in words_in(given, match.start, match.end)}
    long = {word for word in named if words.count(word) > _LONGEST_NAME}
    kept = [
        n
        for n, word in enumerate(words)
        if word not in long or n < words.index(word) + _SHORTENED_TO
    ]
    return replace(given, pieces=Pieces([tokens[n] for n in kept], [words[n] for n in kept]))
