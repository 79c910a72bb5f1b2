from argparse import ArgumentParser, Namespace

from fairseq_align.cli import options
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import write_lines
from fairseq_align.links.link import PairLinks
from fairseq_align.links.reader import LinkFile, paired_links, require_same_length
from fairseq_align.links.symmetrize import METHODS


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `symmetrize`."""
    parser.add_argument("forward", metavar="FWD", help="the source-to-target model's links")
    parser.add_argument("reverse", metavar="REV", help="the other's, also in source-target order")
    parser.add_argument("--flip-reverse", action="store_true", help="REV is in target-source order")
    options.add_symmetrize(parser, "--method")
    options.add_encoding(parser)
    options.add_out(parser)


def run(args: Namespace) -> None:
    """Write each pair's links, from those of its two directions."""
    options.require_one_stdin([args.forward, args.reverse])
    forward = LinkFile(TextFile(args.forward, args.encoding))
    reverse = LinkFile(
        TextFile(args.reverse, args.encoding), flip=args.flip_reverse, flip_flag="--flip-reverse"
    )
    require_same_length(forward, reverse)
    heuristic = METHODS[args.symmetrize]
    pairs = paired_links(forward, reverse)
    write_lines((str(PairLinks(heuristic(f.all, r.all))) for f, r in pairs), args.out)
