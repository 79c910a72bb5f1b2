from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from fairseq_align.cli import source_options
from fairseq_align.pipeline.prepare import DEFAULT_VOCABULARY, prepare


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to make")
    source_options.add_sources(parser, str(DEFAULT_VOCABULARY))
    parser.add_argument("--test", nargs=2, metavar=("SRC", "TGT"), help="text for fairseq-generate")


def run(args: Namespace) -> None:
    with ExitStack() as stack:
        sources = source_options.open_sources(args, stack, args.test)
        prepare(sources, args.out, args.vocab_size or DEFAULT_VOCABULARY)
