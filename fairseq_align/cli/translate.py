import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator

from fairseq_align.cli import model_options, options, result_options, text_options
from fairseq_align.files.progress import progress
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.bilingual import BilingualText, is_bilingual
from fairseq_align.links.choice import add_choice_args
from fairseq_align.runtime.streaming import line_batches
from fairseq_align.text.parallel import sentences
from fairseq_align.text.results import Translation
from fairseq_align.text.units import Unit

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `translate`."""
    model_options.add_model(parser)
    parser.add_argument(
        "file",
        nargs="?",
        default="-",
        metavar="FILE",
        help="one sentence a line, or an XLIFF, TMX or PO file, which is written back "
        "with the translations that it lacked (default: stdin)",
    )
    parser.add_argument(
        "--reverse", action="store_true", help="translate from the model's target language"
    )
    parser.add_argument(
        "--beam",
        type=options.positive(int),
        default=5,
        metavar="N",
        help="the width of the search (default: 5)",
    )
    parser.add_argument(
        "--retranslate", action="store_true", help="also replace the translations that a file has"
    )
    text_options.add_terms(parser, "a glossary, whose target terms the translations must use")
    parser.add_argument(
        "--copy-names",
        action="store_true",
        help="carry over numbers, URLs, placeholders and names that the model cannot spell",
    )
    parser.add_argument(
        "--markup", action="store_true", help="keep inline HTML and XLIFF tags around their words"
    )
    options.add_symmetrize(parser, otherwise="as in `align`", ensemble=True)
    text_options.add_encoder(parser, optional=True)
    text_options.add_text(parser)
    result_options.add_results(parser, for_toolkits=False)
    add_choice_args(parser)


def run(args: Namespace) -> None:
    """Translate each line, as a stream."""
    paths = model_options.model_paths(args)
    file = TextFile(args.file, args.encoding)
    options.require_one_stdin([args.file, args.terms])
    text = None
    if is_bilingual(args.file, tables=bool(args.languages)):
        likely = model_options.folder_languages(paths[0], args.reverse)
        text = text_options.parallel_text(args, [args.file], likely, to_translate=True)
    total = None if file.is_stream else text.count() if text else sum(1 for _ in file)
    engine = model_options.open_model(args, paths, args.reverse, encoder=args.encoder)
    engine.networks("`translate`")
    glossary = text_options.glossary(args, engine.languages_of(args.reverse))

    from fairseq_align.inference.translator import Translator  # imports torch

    translator = Translator(
        engine,
        args.reverse,
        args.beam,
        glossary,
        args.copy_names,
        args.markup,
        args.threshold,
        args.symmetrize,
        is_strict=False,
    )

    def translate(items: Iterable[str | Unit]) -> Iterable[Translation]:
        items = glossary.watch(items, args.terms) if glossary else items
        results = translator.translate(line_batches(items, file.is_stream), str(file), total or 0)
        return progress(results, "Translating", total)

    if not isinstance(text, BilingualText):
        result_options.write_results(args, translate(sentences(file)))
    elif args.format == "jsonl":
        result_options.write_results(args, translate(text.units()))
    else:
        text.write(_targets(text, translate, args.retranslate), args.out, is_new=True)


def _targets(
    text: BilingualText,
    translate: Callable[[Iterable[Unit]], Iterable[Translation]],
    retranslate: bool,
) -> Iterator[str | None]:
    """Give each unit's new target, or None."""

    def is_wanted(unit: Unit) -> bool:
        return (unit.is_open or retranslate) and bool(unit.source.strip()) and not unit.is_locked

    done = sum(not (unit.is_open or retranslate) for unit in text.units())
    if done:
        logger.info(f"{done:,} units keep the translations that they have. See --retranslate")
    results = iter(translate(filter(is_wanted, text.units())))
    for unit in text.units():
        yield _between_spaces(unit.source, next(results)) if is_wanted(unit) else None
    next(results, None)  # so that it says its last warnings


def _between_spaces(source: str, result: Translation) -> str | None:
    """A program may join a string to others, so the spaces at its ends matter."""
    if result.unapplied == [source] or (result.source_words and not result.target_words):
        return None
    start, end = len(source) - len(source.lstrip(" \t")), len(source.rstrip(" \t"))
    return source[:start] + result.text.strip(" ") + source[end:]
