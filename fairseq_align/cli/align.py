import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from fairseq_align.cli import model_options, text_options
from fairseq_align.errors import UsageError
from fairseq_align.files.progress import progress
from fairseq_align.files.streaming import line_batches
from fairseq_align.links.choice import add_choice_args
from fairseq_align.links.confidence import VOTE, require_vote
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
    parser.add_argument(
        "--precision",
        choices=["float32", "int8"],
        default="float32",
        help="of the networks' products; int8 is quicker on a CPU with AVX-512 VNNI, and changes "
        "a few links (default: %(default)s)",
    )
    parser.add_argument(
        "--shard",
        type=_shard,
        metavar="I/N",
        help="align only the I-th of N equal runs of lines, from 1/N; `cat` joins the results",
    )
    text_options.add_skip_markup(parser)
    text_options.add_results(parser)
    add_choice_args(parser)


def run(args: Namespace) -> None:
    paths = model_options.model_paths(args)
    text = text_options.parallel_text(args)
    total = text.count()
    first, end = 0, total
    if args.shard:
        if total is None:
            raise UsageError("--shard must count the lines first, so it takes files, not a pipe")
        index, count = args.shard
        first, end = total * (index - 1) // count, total * index // count
    if args.markup and not text.is_stream:
        deque(marked_pairs(text, text.names), maxlen=0)  # so that a fault shows before any work
    if args.encoder:  # before it is downloaded
        require_vote(args.method in (None, VOTE) and args.direction in (None, "both"))
    reverse = args.direction == "reverse"
    model = model_options.open_model(args, paths, reverse, args.network_only, text)
    model = model.with_encoder(args.encoder, args.device)
    if args.precision == "int8":
        model.use_int8()

    lines = end - first if end else 0

    def align(pairs: Iterable[tuple[str, str]]) -> Iterator[Alignment]:
        batches = line_batches(pairs, text.is_stream)
        return model.align(batches, args.direction, args.method, args.threshold, first + 1, lines)

    if args.markup:
        results = align_marked(islice(marked_pairs(text, text.names), first, end), align)
    else:
        results = align(islice(text, first, end))
    text_options.write_results(args, progress(results, "Aligning", lines or None))


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ArgumentTypeError(f"must be from 1/N to N/N, such as 1/4, not {text}")
    return int(match[1]), int(match[2])
