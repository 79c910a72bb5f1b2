from argparse import ArgumentParser, Namespace

from fairseq_align.cli import model_options, text_options
from fairseq_align.files.progress import progress
from fairseq_align.files.streaming import line_batches
from fairseq_align.links.choice import add_choice_args


def add_arguments(parser: ArgumentParser) -> None:
    model_options.add_model(parser)
    text_options.add_pairs(parser, optional=True)
    model_options.add_directions(parser)
    parser.add_argument(
        "--network-only",
        action="store_true",
        help="use nothing but the networks, which is all that a folder of format 1 holds",
    )
    text_options.add_results(parser)
    add_choice_args(parser)


def run(args: Namespace) -> None:
    paths = model_options.model_paths(args)
    text = text_options.parallel_text(args)
    total = text.count()
    model = model_options.open_model(args, paths, reverse=args.direction == "reverse")
    results = model.align(line_batches(text, text.is_stream), args.direction, args.method)
    text_options.write_results(args, progress(results, "Aligning", total))
