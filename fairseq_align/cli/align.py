import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from itertools import islice

from fairseq_align.cli import model_options, result_options, text_options
from fairseq_align.errors import UsageError
from fairseq_align.files.progress import progress
from fairseq_align.files.writing import write_lines
from fairseq_align.links.choice import add_choice_args
from fairseq_align.links.symmetrize import require_ensemble
from fairseq_align.runtime.streaming import line_batches


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `align`."""
    model_options.add_model(parser)
    text_options.add_pairs(parser, optional=True)
    model_options.add_directions(parser, ensemble=True)
    parser.add_argument(
        "--network-only",
        action="store_true",
        help="leave out the folder's HMM and encoder",
    )
    text_options.add_encoder(parser, "add", optional=True)
    parser.add_argument(
        "--precision",
        choices=["float32", "int8"],
        default="float32",
        help="of the networks' matrix multiplications; int8 is quicker on a CPU with AVX-512 "
        "VNNI, and changes a few links (default: %(default)s)",
    )
    parser.add_argument(
        "--shard",
        type=_shard,
        metavar="I/N",
        help="align only the I-th of N equal runs of lines, from 1/N; `cat` joins the results",
    )
    text_options.add_skip_markup(parser)
    result_options.add_results(parser)
    add_choice_args(parser)


def run(args: Namespace) -> None:
    """Align each pair with the model, as a stream."""
    paths = model_options.model_paths(args)
    text = text_options.parallel_text(args, likely=model_options.folder_languages(paths[0]))
    total = text.count()
    first, end = 0, total
    if args.shard:
        if total is None:
            raise UsageError("--shard must count the lines first, so it takes files, not a pipe")
        index, count = args.shard
        first, end = total * (index - 1) // count, total * index // count
    if args.encoder:  # before it is downloaded
        require_ensemble(args.symmetrize, args.direction)
    reverse = args.direction == "reverse"
    engine = model_options.open_model(args, paths, reverse, args.network_only, text, args.encoder)
    if args.precision == "int8":
        engine.networks("--precision int8").use_int8()

    lines = end - first if end else 0
    how = args.direction, args.symmetrize, args.threshold, first + 1, lines
    plain = text_options.untagged(text, args.markup, first, end)
    batches = line_batches(plain or islice(text, first, end), text.is_stream)
    if not plain and result_options.wants_links_only(args):
        found = engine.align_as(result_options.links_line, batches, *how)
        write_lines(progress(found, "Aligning", lines or None), args.out)
        return
    results = plain.retag(engine.align(batches, *how)) if plain else engine.align(batches, *how)
    result_options.write_results(args, progress(results, "Aligning", lines or None))


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ArgumentTypeError(f"must be from 1/N to N/N, such as 1/4, not {text}")
    return int(match[1]), int(match[2])
