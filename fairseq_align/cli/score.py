import json
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import replace

from fairseq_align.cli import options
from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import write_lines
from fairseq_align.formats.suffixes import JSON_LINES, refuse_format_suffix, suffix_of
from fairseq_align.links.file_score import EmptyLines
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.report import Extras, details, headline, report
from fairseq_align.text.fitting import matched_by_words


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `score`."""
    parser.add_argument(
        "hypothesis",
        metavar="HYP",
        help="the links to score, or the output of fairseq-generate; - is stdin",
    )
    parser.add_argument(
        "gold", metavar="GOLD", help="the right links, or the corrections that `view`'s page saved"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with rates in percent")
    options.add_text_check(parser)
    options.add_encoding(parser)
    options.add_out(parser)

    reading = parser.add_argument_group("how to read the files, if they leave it in doubt")
    for flag, files in (("--links-base", "HYP and --compare"), ("--gold-base", "GOLD")):
        reading.add_argument(
            flag, type=int, choices=[0, 1], help=f"the index of the first word in {files}"
        )
    reading.add_argument(
        "--flip-gold", action=BooleanOptionalAction, help="whether GOLD is in target-source order"
    )
    empty_lines = reading.add_mutually_exclusive_group()
    empty_lines.add_argument(
        "--reviewed-only",
        action="store_const",
        const=True,
        help="an empty line of GOLD is a pair that nobody has reviewed, so leave it out",
    )
    empty_lines.add_argument(
        "--all-pairs",
        action="store_const",
        const=False,
        dest="reviewed_only",
        help="an empty line of GOLD is a pair without links, so any link found there is wrong",
    )

    more = parser.add_argument_group("longer reports; each of these options implies --details")
    more.add_argument(
        "--details",
        action="store_true",
        help="add how many sure and possible links were found, and a signature",
    )
    more.add_argument(
        "--bootstrap", action="store_true", help="add a 95%% confidence interval of the AER"
    )
    more.add_argument(
        "--compare", metavar="LINKS", help="add a paired significance test against these links"
    )
    more.add_argument(
        "--by-length", action="store_true", help="add results by source length; needs --text"
    )
    parser.add_argument(
        "--resamples",
        type=options.positive(int),
        default=10_000,
        metavar="N",
        help="the number of resamples for --bootstrap and --compare (default: 10000)",
    )
    parser.add_argument(
        "--seed",
        type=int,
        default=1,
        metavar="N",
        help="random seed for bootstrap resampling (default: 1)",
    )


def run(args: Namespace) -> None:
    """Write the error rates, and any further results that the options ask for."""
    options.require_one_stdin([args.hypothesis, args.gold, args.compare])
    as_json = args.json or suffix_of(args.out) in JSON_LINES
    if not as_json:
        refuse_format_suffix(args.out, "End the name in .txt or .json")
    if args.seed < 0:
        raise UsageError(f"--seed must be 0 or more, not {args.seed}")
    if args.by_length and not args.text:
        raise UsageError("--by-length counts the words of the sentences, so add --text SRC TGT")

    def system(path: str) -> LinkFile:
        file = TextFile(path, args.encoding)
        return options.checked(args, LinkFile(file, args.links_base, base_flag="--links-base"))

    # If closing a gap in the gold is wrong, the number of pairs will differ from that of HYP.
    gold = replace(options.link_file(args, args.gold, "gold"), gaps="close")
    gold = matched_by_words(options.checked(args, gold))
    detailed = args.details or args.bootstrap or args.compare or args.by_length
    extras = Extras(
        interval=args.bootstrap,
        other=system(args.compare) if args.compare else None,
        text=gold.text if args.by_length else None,
        resamples=args.resamples,
        seed=args.seed,
        signed=detailed or as_json,
    )
    empty_lines = EmptyLines(args.reviewed_only, ("--reviewed-only", "--all-pairs"))
    record = report(system(args.hypothesis), gold, empty_lines, extras)
    if as_json:
        lines = [json.dumps(record)]
    elif detailed:
        lines = [headline(record), *details(record)]
    else:
        lines = [headline(record)]
    write_lines(lines, args.out)
