from argparse import ArgumentParser, Namespace

from fairseq_align.apps.file_projection import FORMATS, project_file
from fairseq_align.cli import model_options, options, text_options


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `project`."""
    parser.add_argument(
        "source",
        metavar="SRC",
        help="sentences with inline tags, labelled words in CoNLL or CoNLL-U, or JSON lines with "
        "character spans; without TGT, an XLIFF, TMX or PO file, which is written back",
    )
    parser.add_argument(
        "target",
        nargs="?",
        metavar="TGT",
        help="their translations, one a line; for spans, also JSON lines with a text each",
    )
    model_options.add_links_or_model(parser)
    parser.add_argument(
        "--format",
        choices=FORMATS,
        help="the format of SRC and of the result (default: detected from SRC)",
    )
    parser.add_argument(
        "--column",
        metavar="N|NAME",
        help="the labels to carry: a column's number from 1, or in CoNLL-U its name "
        "(default: the last, or upos)",
    )
    text_options.add_text(parser)
    options.add_out(parser)


def run(args: Namespace) -> None:
    """Write each translation with its source's tags, labels or spans."""
    options.require_one_stdin([args.source, args.target, args.links])
    project_file(
        text_options.text_files(args),
        model_options.links_or_model(args),
        args.out,
        format=args.format,
        column=args.column,
        tokenize=args.tokenize,
    )
