"""Carrying the tags, the labels or the spans of a whole file onto its translation."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, tee

from fairseq_align.apps.inputs import Pairs
from fairseq_align.apps.link_sources import LinkSource, StoredLinks, link_source
from fairseq_align.apps.projection import project_labels, project_spans, project_tags
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile, in_step, is_blank
from fairseq_align.files.writing import write_lines
from fairseq_align.formats.bilingual import BilingualText, is_bilingual
from fairseq_align.formats.conll import Conll, looks_like_conll
from fairseq_align.formats.spans import (
    Row,
    has_spans,
    looks_like_rows,
    moved_row,
    moved_span,
    read_rows,
    read_targets,
)
from fairseq_align.formats.suffixes import JSON_LINES, PO, XLIFF, require_suffix, suffix_of
from fairseq_align.formats.table import Table
from fairseq_align.formats.text_files import TextFiles
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.markup import Marked
from fairseq_align.text.parallel import sentences
from fairseq_align.text.results import Alignment, json_line
from fairseq_align.text.splitting import first_tag
from fairseq_align.text.units import Unit, Untagged, tagged_lines
from fairseq_align.text.words import split_words

logger = logging.getLogger(__name__)

FORMATS = "tags", "conll", "spans"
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
    """Write each translation with the tags, the labels or the spans of its source.

    Args:
        files: from `read_pairs`. The source has inline tags, is CoNLL or CoNLL-U, or is JSON lines
            with character spans. A single XLIFF, TMX or PO file is written back.
        links: a model, or a file of links.
        format: "tags", "conll" or "spans". By default, the source file shows which it is.
        column: the labels to carry: a column's number from 1, or its name in CoNLL-U.
        tokenize: as in `Model.align`.
    """
    source, destination = files.files[0], os.fspath(out)
    if format not in (None, *FORMATS):
        raise UsageError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
    projector = _Projector(link_source(links, str(source)), tokenize)
    if len(files.files) == 1 or is_bilingual(source.path):
        if len(files.files) == 1 and (format or _format_of(source, [])) != "tags":
            raise UsageError(f"give the translations of {source} too, as TGT")
        _project_one_file(files, projector, destination)
        return
    target, lines = files.files[1], sentences(source)
    head = [] if format == "tags" else list(islice(lines, _LINES_TO_GUESS_FROM))
    is_guessed = format is None
    format, lines = format or _format_of(source, head, column), chain(head, lines)
    if column and format != "conll":
        raise UsageError(f"--column chooses labels in CoNLL, so drop it or --format {format}")
    translations = iter(target) if format == "spans" else sentences(target)
    target_head = list(islice(translations, _LINES_TO_GUESS_FROM))
    translations, has_rows = chain(target_head, translations), looks_like_rows(target, target_head)
    if is_guessed and _are_swapped(format, head, target_head, has_rows):
        raise UsageError(
            f"{target} has spans, labels or tags, and {source} has none. Give the file that has "
            f"them first, and then its translations. If the order is right, pass --format {format}"
        )
    if has_rows and (format == "conll" or (format == "tags" and is_guessed)):
        raise UsageError(
            f"{target} is JSON lines, but {source} is not. Give the file with the spans first, or "
            "give one translation a line"
        )
    if format == "spans":
        require_suffix(destination, "JSON lines", JSON_LINES)
        sides = read_rows(source, lines), read_targets(target, translations, has_rows)
        write_lines(projector.span_lines(_paired_rows(sides, source, target), source), destination)
    elif format == "conll":
        layout = Conll.of(source, head, column)
        if layout.is_conllu:
            require_suffix(destination, "CoNLL-U", ["conllu", "conll"])
        else:
            require_suffix(destination, "CoNLL with two columns", ["conll", "tsv"])
        write_lines(projector.labelled_lines(layout, lines, target, translations), destination)
    else:
        pairs = in_step(lines, translations, (source, target), (is_blank, is_blank))
        projector.write_tagged_lines(tagged_lines(pairs, (source, target)), source, destination)


def _format_of(source: TextFile, head: list[str], column: str | None = None) -> str:
    """Return one of `FORMATS`, by the file's name and its first lines."""
    if looks_like_rows(source, head):
        return "spans"
    is_named = column or suffix_of(source.path) in ("conll", "conllu")
    return "conll" if is_named or looks_like_conll(head) else "tags"


def _are_swapped(format: str, source: list[str], target: list[str], target_has_rows: bool) -> bool:
    """Return whether, in the first lines of two files, only the second has something to carry."""
    if format == "spans":
        return target_has_rows and has_spans(target) and not has_spans(source)
    if format == "conll" or any("<" in line for line in source):
        return False
    return has_spans(target) or any(map(first_tag, target))


def _paired_rows(
    sides: tuple[Iterable[Row], Iterable[Row]], source: TextFile, target: TextFile
) -> Iterator[tuple[Row, str]]:
    """Yield each row of the source with its translation, and refuse ids that disagree."""
    blank = (lambda row: not row, lambda row: is_blank(row["text"]))
    for number, (row, translated) in enumerate(in_step(*sides, (source, target), blank), 1):
        ours, theirs = row.get("id"), translated.get("id")
        if ours is not None and theirs is not None and str(ours) != str(theirs):
            raise target.error(
                number,
                f"the id is {theirs!r:.40}, but {source} has {ours!r:.40} on this line. Put the "
                "rows in the same order, or remove the ids of the translations",
            )
        yield row, translated["text"]


def _project_one_file(files: TextFiles, projector: "_Projector", destination: str) -> None:
    """Write a bilingual file back, or write the tagged translations of a table or of lines."""
    text, source = files.open(projector.links.languages), files.files[0]
    if not isinstance(text, BilingualText):
        projector.write_tagged_lines(tagged_lines(text, text.names), source, destination)
    elif isinstance(text.adapter, Table):
        projector.write_tagged_lines(text.units(), source, destination)
    else:
        own = suffix_of(source.path)
        others = next((kind for kind in (PO, (*XLIFF, "xml")) if own in kind), ["xml"])
        require_suffix(destination, f"a copy of {source}", [own, *others])
        text.count()
        targets = (new for _, new in projector.tags(text.units(), is_bilingual_file=True))
        text.write(targets, destination)


@dataclass(frozen=True)
class _Projector:
    links: LinkSource
    tokenize: bool | None

    def write_tagged_lines(self, units: Iterable[Unit], source: TextFile, destination: str) -> None:
        # Lines with the tags of an HTML or XML file are as much HTML or XML as that file was.
        markup = [suffix for suffix in ("html", "xml") if suffix == suffix_of(source.path)]
        require_suffix(destination, "one translation a line", ["txt", *markup])
        lines = (unit.target if new is None else new for unit, new in self.tags(units))
        write_lines(lines, destination)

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
        self, layout: Conll, lines: Iterable[str], target: TextFile, translations: Iterable[str]
    ) -> Iterator[str]:
        names = f"{layout.file}, with a sentence taken as a line,", target
        blank = (lambda _: False, is_blank)
        texts, rows = tee(in_step(layout.read(lines), translations, names, blank))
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

    def span_lines(self, translated: Iterable[tuple[Row, str]], source: TextFile) -> Iterator[str]:
        texts, rows = tee(translated)
        pairs = ((row.get("text", ""), translation) for row, translation in texts)
        found = zip(self._aligned(pairs, split_punctuation=False), rows, strict=True)
        for number, (alignment, (row, translation)) in enumerate(found, 1):
            if not row and is_blank(translation):
                yield ""
                continue
            result = _projected_row(row, translation, alignment)
            unplaced = [repr(row["text"][s["start"] : s["end"]][:60]) for s in result["unplaced"]]
            _report(unplaced, f"{source}, line {number}", 'is listed under "unplaced"')
            yield json_line(result)

    def _aligned(self, pairs: Pairs, split_punctuation: bool) -> Iterator[Alignment]:
        align = partial(self.links.align_all, pairs, markup=False, tokenize=self.tokenize)
        if isinstance(self.links, StoredLinks):  # its words were chosen when it was made
            return align()
        return align(split_punctuation=split_punctuation, segment_each=True)


def _projected_row(row: Row, translation: str, alignment: Alignment) -> Row:
    result = project_spans(alignment, [(s["start"], s["end"], s) for s in row.get("spans") or ()])
    texts = row.get("text", ""), translation
    spans = [moved_span(s.label, texts, s.start, s.end, s.confidence) for s in result.spans]
    return moved_row(row, translation, spans, [span for _, _, span in result.unplaced])


def _needs_tags(unit: Unit, source: Marked, target: Marked) -> bool:
    if unit.is_locked or unit.is_approved or unit.is_open or not source.tags():
        return False
    if target.tags() and source.tag_names() - target.tag_names():
        logger.warning(f"{unit.places[1]}: the translation has only some of its tags. {_ON_ERROR}")
    return not target.tags()


def _report(unplaced: list[str], place: str, outcome: str) -> None:
    for span in unplaced:
        logger.warning(f"{place}: {span} found no place, and {outcome}")
