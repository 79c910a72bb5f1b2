from argparse import ArgumentParser, Namespace

from fairseq_align.cli import options
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import write_lines
from fairseq_align.links.reader import LinkFile


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `convert`."""
    parser.add_argument(
        "file", metavar="FILE", help="Pharaoh, NAACL, GIZA++ or JSON lines; - is stdin"
    )
    parser.add_argument(
        "--base",
        "--gold-base",
        type=int,
        choices=[0, 1],
        help="the index of the first word in FILE (default: as its format has it)",
    )
    parser.add_argument("--flip", action="store_true", help="swap source and target")
    options.add_text_check(parser)
    options.add_encoding(parser)
    options.add_out(parser)


def run(args: Namespace) -> None:
    """Write the links again as Pharaoh."""
    file = TextFile(args.file, args.encoding)
    links = LinkFile(file, args.base, args.flip, "--base", "--flip")
    write_lines(map(str, options.checked(args, links)), args.out)
