import json
from argparse import ArgumentParser, Namespace

from fairseq_align.cli import options
from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import write_lines
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.report import Extras, details, headline, report


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `score`."""
    parser.add_argument("hypothesis", metavar="HYP", help="the links to score; - is stdin")
    parser.add_argument("gold", metavar="GOLD", help="the right links, sure and possible")
    options.add_link_options(parser, "gold")
    parser.add_argument(
        "--reviewed-only", action="store_true", help="leave out the pairs that have no gold links"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with rates in percent")
    options.add_text_check(parser)
    options.add_encoding(parser)
    options.add_out(parser)

    more = parser.add_argument_group("more than one line; each of these implies --details")
    more.add_argument(
        "--details",
        action="store_true",
        help="add the sure and the possible links found, and a signature",
    )
    more.add_argument("--bootstrap", action="store_true", help="add a 95%% interval of the AER")
    more.add_argument("--compare", metavar="LINKS", help="add a paired test against these links")
    more.add_argument(
        "--by-length", action="store_true", help="add results by source length; needs --text"
    )
    parser.add_argument(
        "--resamples",
        type=options.positive(int),
        default=10_000,
        metavar="N",
        help="for --bootstrap and --compare (default: 10000)",
    )
    parser.add_argument(
        "--seed", type=int, default=1, metavar="N", help="of the resampling (default: 1)"
    )


def run(args: Namespace) -> None:
    """Write the rates, and whatever more is asked for."""
    options.require_one_stdin([args.hypothesis, args.gold, args.compare])
    if args.seed < 0:
        raise UsageError(f"--seed must be 0 or more, not {args.seed}")
    if args.by_length and not args.text:
        raise UsageError("--by-length counts the words of the sentences, so add --text SRC TGT")

    def system(path: str) -> LinkFile:
        return options.checked(args, LinkFile(TextFile(path, args.encoding)))

    gold = options.checked(args, options.link_file(args, args.gold, "gold"))
    other = system(args.compare) if args.compare else None
    text = gold.text if args.by_length else None
    detailed = args.details or args.bootstrap or args.compare or args.by_length
    extras = Extras(
        args.bootstrap,
        other,
        text,
        args.resamples,
        args.seed,
        detailed or args.json,
        args.reviewed_only,
    )
    record = report(system(args.hypothesis), gold, extras)
    if args.json:
        lines = [json.dumps(record)]
    elif detailed:
        lines = [headline(record), *details(record)]
    else:
        lines = [headline(record)]
    write_lines(lines, args.out)
