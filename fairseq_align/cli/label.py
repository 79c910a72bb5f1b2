from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack

from fairseq_align.cli import options, text_options
from fairseq_align.files.writing import line_writer
from fairseq_align.labels import DEFAULT_LABELLER, LABELLERS, joined
from fairseq_align.links.link import PairLinks
from fairseq_align.pipeline.folder import DIRECTIONS
from fairseq_align.text.parallel import open_corpus
from fairseq_align.text.results import Alignment, alignment_of


def add_arguments(parser: ArgumentParser) -> None:
    text_options.add_pairs(parser)
    parser.add_argument(
        "--method", choices=LABELLERS, default=DEFAULT_LABELLER, help="default: %(default)s"
    )
    options.add_join(parser, "--symmetrize")
    text_options.add_results(parser)
    for side in DIRECTIONS:
        parser.add_argument(
            f"--{side}-out",
            metavar="FILE",
            help=f"also write the {side} links alone, in source-target order",
        )


def run(args: Namespace) -> None:
    paths = [getattr(args, f"{side}_out") for side in DIRECTIONS]
    options.require_apart([args.out, *paths])
    with ExitStack() as stack:
        corpus = stack.enter_context(open_corpus(text_options.parallel_text(args), args.tokenize))
        writers = [stack.enter_context(line_writer(path)) if path else None for path in paths]

        def results() -> Iterator[Alignment]:
            for pair, directions in zip(corpus, LABELLERS[args.method](corpus), strict=True):
                for write, links in zip(writers, directions, strict=True):
                    if write:
                        write(str(PairLinks(links)))
                yield alignment_of(*pair, joined(*directions, args.symmetrize))

        text_options.write_results(args, results())
