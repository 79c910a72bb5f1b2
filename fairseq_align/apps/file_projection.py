"""Carrying the tags or the labels of a whole file onto its translation."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, tee
from pathlib import Path

from fairseq_align.apps.inputs import Pairs
from fairseq_align.apps.link_sources import LinkSource, StoredLinks, link_source
from fairseq_align.apps.projection import LEAST_CONFIDENCE, project_labels, project_tags
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile, in_step, is_blank
from fairseq_align.files.writing import write_lines
from fairseq_align.formats.bilingual import BilingualText, is_bilingual
from fairseq_align.formats.conll import Conll, looks_like_conll
from fairseq_align.formats.table import Table
from fairseq_align.formats.text_files import TextFiles
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.markup import Marked
from fairseq_align.text.parallel import sentences
from fairseq_align.text.results import Alignment
from fairseq_align.text.units import Unit, Untagged, tagged_lines
from fairseq_align.text.words import split_words

logger = logging.getLogger(__name__)

_LINES_TO_GUESS_FROM = 60
_ON_ERROR = "It is left as it was"


def project_file(
    files: TextFiles,
    links: LinkSource | LinkFile | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    format: str | None = None,
    column: str | None = None,
    tokenize: bool | None = None,
) -> None:
    """Write each translation with the tags or the labels of its source.

    Args:
        files: from `read_pairs`. The source has inline tags, or is CoNLL or CoNLL-U. A single
            XLIFF, TMX or PO file is written back.
        links: a model, or a file of links.
        format: "tags" or "conll". By default, the source file shows which it is.
        column: the labels to carry: a column's number from 1, or its name in CoNLL-U.
        tokenize: as in `Model.align`.
    """
    source, destination = files.files[0], os.fspath(out)
    projector = _Projector(link_source(links, str(source)), tokenize)
    if len(files.files) == 1 or is_bilingual(source.path):
        text = files.open(projector.links.languages)
        if isinstance(text, BilingualText) and not isinstance(text.adapter, Table):
            text.count()
            targets = (new for _, new in projector.tags(text.units(), is_bilingual_file=True))
            text.write(targets, destination)
        else:
            units = (
                text.units() if isinstance(text, BilingualText) else tagged_lines(text, text.names)
            )
            write_lines(projector.tagged_lines(units), destination)
        return
    target, lines = files.files[1], sentences(source)
    head = [] if format == "tags" else list(islice(lines, _LINES_TO_GUESS_FROM))
    is_named = column or {".conll", ".conllu"} & set(Path(source.path.lower()).suffixes)
    if format == "conll" or (not format and (is_named or looks_like_conll(head))):
        layout = Conll.of(source, head, column)
        write_lines(projector.labelled_lines(layout, chain(head, lines), target), destination)
    elif column:
        raise UsageError("--column chooses labels, so drop it or --format tags")
    else:
        pairs = in_step(
            chain(head, lines), sentences(target), (source, target), (is_blank, is_blank)
        )
        write_lines(projector.tagged_lines(tagged_lines(pairs, (source, target))), destination)


@dataclass(frozen=True)
class _Projector:
    links: LinkSource
    tokenize: bool | None

    def tagged_lines(self, units: Iterable[Unit]) -> Iterator[str]:
        for unit, new in self.tags(units):
            yield unit.target if new is None else new

    def tags(
        self, units: Iterable[Unit], is_bilingual_file: bool = False
    ) -> Iterator[tuple[Unit, str | None]]:
        """Yield each unit with its new target, or with None if its target stays as it is."""
        plain = Untagged(units, _ON_ERROR)
        # Placing tags has its own rules for the punctuation at the edges of words.
        for alignment in self._aligned(plain, split_punctuation=False):
            unit, sides = plain.next_unit()
            if not sides or (is_bilingual_file and not _needs_tags(unit, *sides)):
                yield unit, None
                continue
            try:
                # A translator may rightly have written "a house" for "%d house".
                result = project_tags(*sides, alignment, placeholders=not is_bilingual_file)
            except InputError as error:
                logger.warning(f"{error}. {_ON_ERROR}")
                yield unit, None
                continue
            _report(result.unplaced, unit.places[0], "comes out empty")
            yield unit, None if result.text == unit.target else result.text

    def labelled_lines(
        self, layout: Conll, lines: Iterable[str], target: TextFile
    ) -> Iterator[str]:
        names = f"{layout.file}, with a sentence taken as a line,", target
        blank = (lambda _: False, is_blank)
        texts, rows = tee(in_step(layout.read(lines), sentences(target), names, blank))
        # The source has its tokens already. Only a file of links may count smaller ones.
        pairs: Pairs
        if self.tokenize and isinstance(self.links, StoredLinks):
            pairs = ((source.text, translation) for source, translation in texts)
        else:
            pairs = ((split_words(source.text).words, translation) for source, translation in texts)
        found = zip(self._aligned(pairs, split_punctuation=True), rows, strict=True)
        for number, (alignment, (source, translation)) in enumerate(found, 1):
            result = project_labels(alignment, source.labels, per_word=not layout.is_bio)
            _report(result.unplaced, f"{layout.file}, sentence {number}", "is left out")
            if not result.words:
                logger.warning(
                    f"{target}, line {number}: empty, so CoNLL readers may skip its sentence"
                )
            yield from layout.lines(result.words, result.labels, translation, source.id)

    def _aligned(self, pairs: Pairs, split_punctuation: bool) -> Iterator[Alignment]:
        return self.links.align_all(
            pairs,
            threshold=LEAST_CONFIDENCE if self.links.gives_probabilities else None,
            markup=False,
            tokenize=self.tokenize,
            split_punctuation=split_punctuation,
        )


def _needs_tags(unit: Unit, source: Marked, target: Marked) -> bool:
    if unit.is_locked or unit.is_approved or unit.is_open or not source.tags():
        return False
    if target.tags() and source.tag_names() - target.tag_names():
        logger.warning(f"{unit.places[1]}: the translation has only some of its tags. {_ON_ERROR}")
    return not target.tags()


def _report(unplaced: list[str], place: str, outcome: str) -> None:
    for span in unplaced:
        logger.warning(f"{place}: {span} found no place, and {outcome}")
