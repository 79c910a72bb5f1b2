from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from fairseq_align.cli import options, text_options
from fairseq_align.pipeline.prepare import DEFAULT_VOCABULARY, prepare


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to make")
    text_options.add_sources(parser)
    parser.add_argument("--test", nargs=2, metavar=("SRC", "TGT"), help="text for fairseq-generate")
    parser.add_argument(
        "--vocab-size",
        type=options.positive(int),
        default=DEFAULT_VOCABULARY,
        metavar="N",
        help="subwords to learn for both languages together (default: %(default)s)",
    )


def run(args: Namespace) -> None:
    with ExitStack() as stack:
        prepare(text_options.open_sources(args, stack, args.test), args.out, args.vocab_size)
