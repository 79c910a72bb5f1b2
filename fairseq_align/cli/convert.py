from argparse import ArgumentParser, Namespace

from fairseq_align.cli import options
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import write_lines
from fairseq_align.formats.suffixes import require_suffix
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.fitting import matched_by_words


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `convert`."""
    parser.add_argument(
        "file",
        metavar="FILE",
        help="links in Pharaoh, NAACL, GIZA++ or JSON lines format, the output of "
        "fairseq-generate, or the corrections that `view`'s page saved; - is stdin",
    )
    parser.add_argument(
        "--base",
        "--gold-base",
        type=int,
        choices=[0, 1],
        help="the index of the first word in FILE (default: the usual one for its format)",
    )
    parser.add_argument("--flip", action="store_true", help="swap source and target")
    parser.add_argument(
        "--gaps",
        choices=["close", "keep"],
        help="if FILE's sentence numbers skip some: go on with the next pair (close), "
        "or write an empty line for each missing number (keep)",
    )
    options.add_text_check(parser)
    options.add_encoding(parser)
    options.add_out(parser)


def run(args: Namespace) -> None:
    """Write the links in Pharaoh format."""
    require_suffix(args.out, "Pharaoh", ["links"])
    file = TextFile(args.file, args.encoding)
    links = LinkFile(file, args.base, args.flip, "--base", "--flip", gaps=args.gaps)
    write_lines(map(str, matched_by_words(options.checked(args, links))), args.out)
