import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee

from fairseq_align.cli import link_source, options, text_options
from fairseq_align.files.reading import TextFile, in_step, is_blank
from fairseq_align.files.writing import write_lines
from fairseq_align.text.markup import Untagged, marked_pairs
from fairseq_align.text.parallel import sentences
from fairseq_align.uses.conll import conll_lines, looks_like_conll, read_conll
from fairseq_align.uses.projection import project, project_labels, require_untagged

logger = logging.getLogger(__name__)

_LINES_TO_GUESS_FROM = 20


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `project`."""
    parser.add_argument(
        "source", metavar="SRC", help="sentences with inline tags, or BIO labels in CoNLL form"
    )
    parser.add_argument("target", metavar="TGT", help="their translations, one a line")
    link_source.add_links(parser)
    parser.add_argument(
        "--format", choices=["tags", "conll"], help="of SRC and the result (default: as SRC looks)"
    )
    text_options.add_text(parser)
    options.add_out(parser)


def run(args: Namespace) -> None:
    """Write each translation with its source's tags or labels."""
    options.require_one_stdin([args.source, args.target, args.links])
    source, target = (TextFile(path, args.encoding) for path in (args.source, args.target))
    lines = sentences(source)
    head = [] if args.format else list(islice(lines, _LINES_TO_GUESS_FROM))
    carry = _labels if args.format == "conll" or looks_like_conll(head) else _tags
    write_lines(carry(args, source, chain(head, lines), target), args.out)


def _tags(
    args: Namespace, source: TextFile, lines: Iterable[str], target: TextFile
) -> Iterator[str]:
    pairs = in_step(lines, sentences(target), (source, target), (is_blank, is_blank))
    marked, checked = tee(marked_pairs(pairs, (source, target)))
    plain = Untagged(marked)
    found = plain.retag(link_source.aligned(args, plain))
    for number, (alignment, (_, translation)) in enumerate(zip(found, checked, strict=True), 1):
        require_untagged(translation, f"{target}, line {number}")
        result = project(alignment)
        _report(result.unplaced, f"{source}, line {number}", "comes out empty")
        yield result.text


def _labels(
    args: Namespace, source: TextFile, lines: Iterable[str], target: TextFile
) -> Iterator[str]:
    names = f"{source}, with a sentence taken as a line,", target
    rows = in_step(read_conll(source, lines), sentences(target), names, (lambda _: False, is_blank))
    texts, labelled = tee(rows)
    pairs = ((text, translation) for (text, _), translation in texts)
    found = link_source.aligned(args, pairs)
    for number, (alignment, ((_, labels), _)) in enumerate(zip(found, labelled, strict=True), 1):
        result = project_labels(alignment, labels)
        _report(result.unplaced, f"{source}, sentence {number}", "is left out")
        if not result.words:
            logger.warning(
                f"{target}, line {number}: empty, so CoNLL readers may skip its sentence"
            )
        yield from conll_lines(result)


def _report(unplaced: list[str], place: str, fate: str) -> None:
    for span in unplaced:
        logger.warning(f"{place}: {span} found no place, and {fate}")
