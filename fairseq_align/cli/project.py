import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from pathlib import Path

from fairseq_align.apps.projection import LEAST_CONFIDENCE, project_labels, project_tags
from fairseq_align.cli import link_source, model_options, options, text_options
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile, in_step, is_blank
from fairseq_align.files.writing import write_lines
from fairseq_align.formats.bilingual import BilingualText, is_bilingual
from fairseq_align.formats.conll import Conll, looks_like_conll
from fairseq_align.text.markup import Marked
from fairseq_align.text.parallel import sentences
from fairseq_align.text.units import Unit, Untagged, tagged_lines

logger = logging.getLogger(__name__)

_LINES_TO_GUESS_FROM = 60
_FATE = "It is left as it was"


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `project`."""
    parser.add_argument(
        "source",
        metavar="SRC",
        help="sentences with inline tags, or labelled words in CoNLL or CoNLL-U; without TGT, an "
        "XLIFF, TMX or PO file, which is written back",
    )
    parser.add_argument("target", nargs="?", metavar="TGT", help="their translations, one a line")
    link_source.add_links(parser)
    parser.add_argument(
        "--format", choices=["tags", "conll"], help="of SRC and the result (default: as SRC looks)"
    )
    parser.add_argument(
        "--column",
        metavar="N|NAME",
        help="the labels to carry: a column's number from 1, or in CoNLL-U its name "
        "(default: the last, or upos)",
    )
    text_options.add_text(parser)
    options.add_out(parser)


def run(args: Namespace) -> None:
    """Write each translation with its source's tags or labels."""
    options.require_one_stdin([args.source, args.target, args.links])
    if args.target is None or is_bilingual(args.source):
        likely = model_options.folder_languages(Path(args.links))
        text = text_options.parallel_text(args, likely=likely)
        if isinstance(text, BilingualText):
            text.count()
            text.write((new for _, new in _tags(args, text.units(), is_file=True)), args.out)
        else:
            _write_tags(args, tagged_lines(text, text.names))
        return
    source, target = (TextFile(path, args.encoding) for path in (args.source, args.target))
    lines = sentences(source)
    head = [] if args.format == "tags" else list(islice(lines, _LINES_TO_GUESS_FROM))
    is_named = options.has_suffix(args.source, ".conll", ".conllu") or args.column
    if args.format == "conll" or (not args.format and (is_named or looks_like_conll(head))):
        layout = Conll.of(source, head, args.column)
        write_lines(_labels(args, layout, chain(head, lines), target), args.out)
    elif args.column:
        raise UsageError("--column chooses labels, so drop it or --format tags")
    else:
        names, blank = (source, target), (is_blank, is_blank)
        pairs = in_step(chain(head, lines), sentences(target), names, blank)
        _write_tags(args, tagged_lines(pairs, names))


def _write_tags(args: Namespace, units: Iterable[Unit]) -> None:
    write_lines((unit.target if new is None else new for unit, new in _tags(args, units)), args.out)


def _tags(
    args: Namespace, units: Iterable[Unit], is_file: bool = False
) -> Iterator[tuple[Unit, str | None]]:
    """Give each unit and its new target, or None. In a file, many have their tags already."""
    plain = Untagged(units, _FATE)
    for alignment in link_source.aligned(args, plain, LEAST_CONFIDENCE):
        unit, sides = plain.next_unit()
        if not sides or (is_file and not _needs_tags(unit, *sides)):
            yield unit, None
            continue
        try:
            # A translator may rightly have written "a house" for "%d house".
            result = project_tags(*sides, alignment, placeholders=not is_file)
        except InputError as error:
            logger.warning(f"{error}. {_FATE}")
            yield unit, None
            continue
        _report(result.unplaced, unit.places[0], "comes out empty")
        yield unit, None if result.text == unit.target else result.text


def _needs_tags(unit: Unit, source: Marked, target: Marked) -> bool:
    if unit.is_locked or unit.is_open or not source.tags():
        return False
    if target.tags() and source.tag_names() - target.tag_names():
        logger.warning(f"{unit.places[1]}: the translation has only some of its tags. {_FATE}")
    return not target.tags()


def _labels(
    args: Namespace, layout: Conll, lines: Iterable[str], target: TextFile
) -> Iterator[str]:
    names = f"{layout.file}, with a sentence taken as a line,", target
    texts, rows = tee(
        in_step(layout.read(lines), sentences(target), names, (lambda _: False, is_blank))
    )
    pairs = ((source.text, translation) for source, translation in texts)
    found = link_source.aligned(args, pairs, LEAST_CONFIDENCE)
    for number, (alignment, (source, translation)) in enumerate(zip(found, rows, strict=True), 1):
        result = project_labels(alignment, source.labels, per_word=not layout.is_bio)
        _report(result.unplaced, f"{layout.file}, sentence {number}", "is left out")
        if not result.words:
            logger.warning(
                f"{target}, line {number}: empty, so CoNLL readers may skip its sentence"
            )
        yield from layout.lines(result.words, result.labels, translation, source.id)


def _report(unplaced: list[str], place: str, fate: str) -> None:
    for span in unplaced:
        logger.warning(f"{place}: {span} found no place, and {fate}")
