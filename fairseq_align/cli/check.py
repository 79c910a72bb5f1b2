import logging
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from fairseq_align.cli import model_options, options, text_options
from fairseq_align.files.tables import write_table
from fairseq_align.files.writing import write_lines
from fairseq_align.formats.suffixes import JSON_LINES, refuse_format_suffix, suffix_of

if TYPE_CHECKING:
    from fairseq_align.apps.checking import Check

logger = logging.getLogger(__name__)

R = TypeVar("R")

_FORMATS = "jsonl", "csv", "tsv"
_HEADER = "line", "id", "score", "flags", "source", "target", "omitted", "added", "state", "reason"


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `check`."""
    model_options.add_model(parser)
    text_options.add_pairs(parser, optional=True)
    text_options.add_encoder(parser, "add", can_drop=True)
    options.add_out(parser)
    parser.add_argument(
        "--format",
        choices=_FORMATS,
        help="jsonl has a line for each pair, in order; csv and tsv have the worst pairs first "
        "(default: the suffix of --out, or else jsonl)",
    )


def run(args: Namespace) -> None:
    """Write the score and the flags of each pair, and say how many were flagged."""
    suffix = suffix_of(args.out)
    kind = args.format or (suffix if suffix in _FORMATS else None)
    if kind is None and suffix not in JSON_LINES:
        refuse_format_suffix(args.out, "End it in .jsonl, .csv or .tsv, or pass --format")
    text = text_options.text_files(args)
    model = model_options.load_model(args, text, encoder=args.encoder)

    def results(function: "Callable[[int, Check], R]") -> Iterator[R]:
        found = model.map_checks(
            lambda line, check: (check.flags, function(line, check)),
            text,
            markup=args.markup,
            tokenize=args.tokenize,
            all_cores=True,
        )
        return _counted(found)

    if kind in ("csv", "tsv"):
        rows = sorted(results(_row), key=lambda row: row[2])
        write_table(chain([_HEADER], rows), args.out, is_csv=kind == "csv")
    else:
        write_lines(results(lambda line, check: check.to_json(line)), args.out)


def _counted(results: Iterable[tuple[list[str], R]]) -> Iterator[R]:
    """Yield the results without their flags, and log how many had each flag after the last one."""
    flags: Counter[str] = Counter()
    total = flagged = 0
    for own, result in results:
        total += 1
        if own:
            flags.update(own)
            flagged += 1
        yield result
    kinds = ", ".join(f"{flag} {count:,}" for flag, count in flags.most_common())
    summary = f"Flagged {flagged:,} of {total:,} pairs"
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
