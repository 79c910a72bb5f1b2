from argparse import ArgumentParser, Namespace

from fairseq_align.cli import model_options, options, text_options
from fairseq_align.files.progress import progress
from fairseq_align.files.reading import TextFile
from fairseq_align.files.streaming import line_batches
from fairseq_align.links.choice import add_choice_args
from fairseq_align.text.parallel import sentences


def add_arguments(parser: ArgumentParser) -> None:
    model_options.add_model(parser)
    parser.add_argument(
        "file", nargs="?", default="-", metavar="FILE", help="one sentence a line (default: stdin)"
    )
    parser.add_argument(
        "--reverse", action="store_true", help="translate from the model's target language"
    )
    parser.add_argument(
        "--beam", type=options.positive(int), default=5, metavar="N", help="default: 5"
    )
    text_options.add_text(parser)
    text_options.add_results(parser)
    add_choice_args(parser)


def run(args: Namespace) -> None:
    paths = model_options.model_paths(args)
    file = TextFile(args.file, args.encoding)
    total = None if file.is_stream else sum(1 for _ in file)
    model = model_options.open_model(args, paths, args.reverse)
    batches = line_batches(sentences(file), file.is_stream)
    results = model.translate(batches, args.reverse, args.beam)
    text_options.write_results(args, progress(results, "Translating", total))
