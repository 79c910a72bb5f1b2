import json
from argparse import ArgumentParser, Namespace

from fairseq_align.cli import options
from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import write_lines
from fairseq_align.links.reader import LinkFile, paired_links
from fairseq_align.links.score import score


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("hypothesis", metavar="HYP", help="the links to score; - is stdin")
    parser.add_argument("gold", metavar="GOLD", help="the right links, sure and possible")
    options.add_link_options(parser, "gold")
    parser.add_argument("--json", action="store_true", help="print JSON, with rates in percent")
    options.add_text_check(parser)
    options.add_encoding(parser)
    options.add_out(parser)


def run(args: Namespace) -> None:
    options.require_one_stdin([args.hypothesis, args.gold])
    hypothesis = options.checked(args, LinkFile(TextFile(args.hypothesis, args.encoding)))
    gold = options.checked(args, options.link_file(args, args.gold, "gold"))
    result = score(paired_links(hypothesis, gold))
    if not result.sure:
        raise InputError(f"{gold} has no sure links to score against")
    keys = ("aer", "precision", "recall", "f1", "sentences", "links")
    record = {key: round(getattr(result, key), 4) for key in keys}
    write_lines([json.dumps(record) if args.json else str(result)], args.out)
