from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack

from fairseq_align.cli import options, text_options
from fairseq_align.errors import UsageError
from fairseq_align.files.progress import progress
from fairseq_align.files.writing import line_writer
from fairseq_align.labels import DEFAULT_LABELLER, LABELLERS, PROGRAMS, VOTERS
from fairseq_align.links.confidence import VOTE
from fairseq_align.links.link import PairLinks
from fairseq_align.links.symmetrize import DEFAULT_METHOD
from fairseq_align.pipeline.folder import DIRECTIONS
from fairseq_align.pipeline.labelling import label
from fairseq_align.text.parallel import open_corpus
from fairseq_align.text.results import Alignment, alignment_of


def add_arguments(parser: ArgumentParser) -> None:
    text_options.add_pairs(parser)
    parser.add_argument(
        "--method",
        choices=LABELLERS,
        default=DEFAULT_LABELLER,
        help="what makes the links; --symmetrize joins its directions (default: %(default)s)",
    )
    otherwise = f"{VOTE}, or {DEFAULT_METHOD} for {' and '.join(PROGRAMS)}"
    options.add_join(parser, "--symmetrize", otherwise, votes=True)
    text_options.add_encoder(parser, "links")
    options.add_device(parser)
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
    encoder = text_options.encoder_for(args.method, args.encoder)
    if args.symmetrize == VOTE and args.method not in VOTERS:
        raise UsageError(f"{args.method} gives no probabilities to {VOTE} on. Drop --symmetrize")
    with ExitStack() as stack:
        corpus = stack.enter_context(open_corpus(text_options.parallel_text(args), args.tokenize))
        writers = [stack.enter_context(line_writer(path)) if path else None for path in paths]
        labelled = label(corpus, args.method, args.symmetrize, args.threshold, encoder, args.device)

        def results() -> Iterator[Alignment]:
            for (links, directions), pair in zip(labelled, corpus, strict=True):
                for write, alone in zip(writers, directions, strict=True):
                    if write:
                        write(str(PairLinks(alone)))
                yield alignment_of(*pair, links)

        text_options.write_results(args, progress(results(), "Labelling", corpus.size))
