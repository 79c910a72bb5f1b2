from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterable, Iterator

from fairseq_align.cli import model_options, text_options
from fairseq_align.files.progress import progress
from fairseq_align.files.streaming import line_batches
from fairseq_align.links.choice import add_choice_args
from fairseq_align.text.markup import align_marked, marked_pairs
from fairseq_align.text.results import Alignment


def add_arguments(parser: ArgumentParser) -> None:
    model_options.add_model(parser)
    text_options.add_pairs(parser, optional=True)
    model_options.add_directions(parser, votes=True)
    parser.add_argument(
        "--network-only",
        action="store_true",
        help="leave the folder's statistical model out of the vote",
    )
    text_options.add_encoder(parser, "links")
    text_options.add_skip_markup(parser)
    text_options.add_results(parser)
    add_choice_args(parser)


def run(args: Namespace) -> None:
    paths = model_options.model_paths(args)
    text = text_options.parallel_text(args)
    total = text.count()
    if args.markup and not text.is_stream:
        deque(marked_pairs(text, text.names), maxlen=0)  # so that a fault shows before any work
    model = model_options.open_model(args, paths, args.direction == "reverse", args.network_only)
    model = model.with_encoder(args.encoder, args.device)

    def align(pairs: Iterable[tuple[str, str]]) -> Iterator[Alignment]:
        batches = line_batches(pairs, text.is_stream)
        return model.align(batches, args.direction, args.method, args.threshold)

    results = align_marked(marked_pairs(text, text.names), align) if args.markup else align(text)
    text_options.write_results(args, progress(results, "Aligning", total))
