from argparse import ArgumentParser, Namespace

from fairseq_align.cli import options, text_options
from fairseq_align.labels import DEFAULT_LABELLER, LABELLERS, label
from fairseq_align.text.parallel import open_corpus
from fairseq_align.text.results import alignment_of


def add_arguments(parser: ArgumentParser) -> None:
    text_options.add_pairs(parser)
    parser.add_argument(
        "--method", choices=LABELLERS, default=DEFAULT_LABELLER, help="default: %(default)s"
    )
    options.add_join(parser, "--symmetrize")
    text_options.add_results(parser)


def run(args: Namespace) -> None:
    with open_corpus(text_options.parallel_text(args), args.tokenize) as corpus:
        pairs = zip(corpus, label(corpus, args.method, args.symmetrize), strict=True)
        text_options.write_results(args, (alignment_of(*pair, links) for pair, links in pairs))
