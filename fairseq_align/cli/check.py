import logging
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from fairseq_align.cli import model_options, options, text_options
from fairseq_align.files.tables import write_table
from fairseq_align.files.writing import write_lines

if TYPE_CHECKING:
    from fairseq_align.apps.checking import Check

logger = logging.getLogger(__name__)

_HEADER = "line", "id", "score", "flags", "source", "target", "omitted", "added", "state", "reason"


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `check`."""
    model_options.add_model(parser)
    text_options.add_pairs(parser, optional=True)
    text_options.add_encoder(parser, "add", can_drop=True)
    options.add_out(parser)
    parser.add_argument(
        "--format",
        choices=["jsonl", "csv"],
        help="jsonl has a line for each pair, in order; csv has the worst pairs first "
        "(default: csv if --out ends in .csv, and otherwise jsonl)",
    )


def run(args: Namespace) -> None:
    """Write the score and the flags of each pair, and say how many were flagged."""
    text = text_options.text_files(args)
    model = model_options.load_model(args, text, encoder=args.encoder)
    numbered = _counted(model.check(text, markup=args.markup, tokenize=args.tokenize))
    if args.format == "csv" or (args.format is None and options.has_suffix(args.out, ".csv")):
        rows = sorted((_row(*each) for each in numbered), key=lambda row: row[2])
        write_table(chain([_HEADER], rows), args.out, is_csv=True)
    else:
        write_lines((check.to_json(line) for line, check in numbered), args.out)


def _counted(checks: Iterable["Check"]) -> Iterator[tuple[int, "Check"]]:
    """Number the results, and log how many had each flag after the last one."""
    flags: Counter[str] = Counter()
    line = flagged = 0
    for line, check in enumerate(checks, 1):
        flags.update(check.flags)
        flagged += bool(check.flags)
        yield line, check
    kinds = ", ".join(f"{flag} {count:,}" for flag, count in flags.most_common())
    summary = f"Flagged {flagged:,} of {line:,} pairs"
    logger.info(f"{summary}: {kinds}" if kinds else summary)


def _row(line: int, check: "Check") -> tuple[int, str, float, str, str, str, str, str, str, str]:
    return (
        line,
        check.alignment.id or "",
        check.score,
        " ".join(check.flags),
        check.short_source,
        check.short_target,
        " … ".join(check.omitted),
        " … ".join(check.added),
        check.state,
        check.reason,
    )
