import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from fairseq_align.cli import model_options, result_options, text_options
from fairseq_align.files.writing import write_lines
from fairseq_align.links.choice import add_choice_args
from fairseq_align.links.symmetrize import require_ensemble


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `align`."""
    model_options.add_model(parser)
    text_options.add_pairs(parser, optional=True)
    model_options.add_directions(parser, ensemble=True)
    parser.add_argument(
        "--network-only",
        action="store_true",
        help="use only the translation networks, without the model's statistical aligner (the "
        "HMM) and its pretrained encoder",
    )
    text_options.add_encoder(parser, "add", can_drop=True)
    parser.add_argument(
        "--precision",
        choices=["float32", "int8"],
        default="float32",
        help="the number type for the networks; int8 is faster on an x86 CPU with "
        "AVX2, and changes a few links (default: %(default)s)",
    )
    parser.add_argument(
        "--shard",
        type=_shard,
        metavar="I/N",
        help="align only the I-th of N equal parts, such as 1/4; `cat` joins the results",
    )
    result_options.add_results(parser)
    result_options.add_function_words(parser)
    add_choice_args(parser)


def run(args: Namespace) -> None:
    """Align each pair with the model, as a stream."""
    text, output = text_options.text_files(args), result_options.Output.of(args)
    if args.encoder:  # before it is downloaded
        require_ensemble(args.symmetrize, args.direction)
    reverse = args.direction == "reverse"
    model = model_options.load_model(
        args, text, reverse, args.encoder, args.network_only, args.precision
    )
    options = {
        "direction": args.direction,
        "symmetrize": args.symmetrize,
        "threshold": args.threshold,
        "function_words": args.function_words,
        "markup": args.markup,
        "tokenize": args.tokenize,
        "shard": args.shard,
        "all_cores": True,
    }
    if output.has_bare_indices:
        write_lines(model.pharaoh_lines(text, possible=args.possible, **options), args.out)
    else:
        output.write(model.align_all(text, **options))


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ArgumentTypeError(f"must be from 1/N to N/N, such as 1/4, not {text}")
    return int(match[1]), int(match[2])
