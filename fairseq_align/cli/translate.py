from argparse import ArgumentParser, Namespace

from fairseq_align.cli import model_options, options, text_options
from fairseq_align.files.progress import progress
from fairseq_align.files.reading import TextFile
from fairseq_align.files.streaming import line_batches
from fairseq_align.links.choice import add_choice_args
from fairseq_align.text.markup import Marked
from fairseq_align.text.parallel import sentences


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `translate`."""
    model_options.add_model(parser)
    parser.add_argument(
        "file", nargs="?", default="-", metavar="FILE", help="one sentence a line (default: stdin)"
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
    text_options.add_results(parser)
    add_choice_args(parser)


def run(args: Namespace) -> None:
    """Translate each line, as a stream."""
    paths = model_options.model_paths(args)
    file = TextFile(args.file, args.encoding)
    options.require_one_stdin([args.file, args.terms])
    total = None if file.is_stream else 0
    for total, line in enumerate(() if file.is_stream else sentences(file), 1):
        if args.markup:
            Marked(line, f"{file}, line {total}")  # so that a fault shows before any work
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
    )
    batches = line_batches(sentences(file), file.is_stream)
    results = translator.translate(batches, str(file), total or 0)
    text_options.write_results(args, progress(results, "Translating", total))
