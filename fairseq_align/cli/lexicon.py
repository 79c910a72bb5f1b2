from argparse import ArgumentParser, Namespace
from itertools import chain

from fairseq_align.cli import link_source, options, text_options
from fairseq_align.errors import UsageError
from fairseq_align.files.progress import progress
from fairseq_align.files.tables import write_table
from fairseq_align.text.markup import Untagged, marked_pairs
from fairseq_align.uses.dictionary import lexicon

_HEADER = ("source", "target", "count", "p(target|source)", "p(source|target)", "line", "example")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `lexicon`."""
    text_options.add_pairs(parser)
    link_source.add_links(parser)
    text_options.add_skip_markup(parser)
    count = options.positive(int)
    parser.add_argument(
        "--max-words", type=count, default=3, metavar="N", help="on each side (default: 3)"
    )
    parser.add_argument(
        "--min-count",
        type=count,
        default=1,
        metavar="N",
        help="keep entries seen this often (default: 1)",
    )
    parser.add_argument(
        "--min-probability",
        type=float,
        default=0.0,
        metavar="P",
        help="that both conditional probabilities must reach (default: 0)",
    )
    parser.add_argument(
        "--out", default="-", metavar="FILE", help="write here, not to stdout; CSV if it is a .csv"
    )


def run(args: Namespace) -> None:
    """Count the linked phrases, and write their table."""
    options.require_one_stdin([args.source, args.target, args.links])
    if not 0 <= args.min_probability <= 1:
        raise UsageError(f"--min-probability must be from 0 to 1, not {args.min_probability}")
    text = text_options.parallel_text(args)
    if args.markup:
        plain = Untagged(marked_pairs(text, text.names))
        found = plain.retag(link_source.aligned(args, plain))
    else:
        found = link_source.aligned(args, text)
    entries = lexicon(
        progress(found, "Counting", text.count()),
        max_words=args.max_words,
        min_count=args.min_count,
        min_probability=args.min_probability,
    )
    rows = (
        e._replace(p_target=round(e.p_target, 4), p_source=round(e.p_source, 4)) for e in entries
    )
    write_table(chain([_HEADER], rows), args.out)
