from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from fairseq_align.cli import options
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import write_lines
from fairseq_align.formats.suffixes import require_suffix
from fairseq_align.links.link import PairLinks
from fairseq_align.links.reader import LinkFile, paired_links, require_same_length
from fairseq_align.links.symmetrize import METHODS


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `symmetrize`."""
    parser.add_argument(
        "forward",
        metavar="FWD",
        help="the links of the source-to-target model, or its output from fairseq-generate",
    )
    parser.add_argument("reverse", metavar="REV", help="the same for the target-to-source model")
    parser.add_argument(
        "--flip-reverse",
        action=BooleanOptionalAction,
        help="whether REV is in target-source order (default: found out from the links)",
    )
    parser.add_argument(
        "--links-base", type=int, choices=[0, 1], help="the index of the first word in both files"
    )
    options.add_symmetrize(parser, "--method")
    options.add_encoding(parser)
    options.add_out(parser)


def run(args: Namespace) -> None:
    """Combine the links of the two directions, and write them."""
    require_suffix(args.out, "Pharaoh", ["links"])
    options.require_one_stdin([args.forward, args.reverse])
    forward_file, reverse_file = (TextFile(p, args.encoding) for p in (args.forward, args.reverse))
    forward = LinkFile(forward_file, args.links_base, base_flag="--links-base")
    reverse = LinkFile(
        reverse_file, args.links_base, args.flip_reverse, "--links-base", "--flip-reverse"
    )
    require_same_length(forward, reverse)
    heuristic = METHODS[args.symmetrize]
    pairs = paired_links(forward, reverse)
    write_lines((str(PairLinks(heuristic(f.all, r.all))) for f, r in pairs), args.out)
