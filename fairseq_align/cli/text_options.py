"""Options of the commands that read sentences."""

import logging
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from pathlib import Path

from fairseq_align.cli import options
from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import write_lines
from fairseq_align.labels import BY_ENCODER, DEFAULT_ENCODER, VOTERS
from fairseq_align.links.confidence import DEFAULT_THRESHOLD, SURE
from fairseq_align.text.parallel import ParallelText
from fairseq_align.text.results import Alignment
from fairseq_align.uses.glossary import Glossary, read_glossary

logger = logging.getLogger(__name__)


def add_pairs(parser: ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "source",
        nargs="?" if optional else None,
        default="-",
        metavar="SRC",
        help="source sentences, one a line; without TGT, `source ||| target` or tab-separated "
        "lines; - is stdin",
    )
    parser.add_argument("target", nargs="?", metavar="TGT", help="their translations")
    add_text(parser)


def add_text(parser: ArgumentParser) -> None:
    options.add_encoding(parser)
    parser.add_argument(
        "--tokenize",
        action="store_true",
        help="split off punctuation and segment unspaced scripts; indices then count those tokens",
    )


def parallel_text(args: Namespace, paths: Iterable[str | None] | None = None) -> ParallelText:
    paths = list(paths or (args.source, args.target))
    options.require_one_stdin(paths)
    return ParallelText(*(TextFile(path, args.encoding) for path in paths if path is not None))


def add_results(parser: ArgumentParser) -> None:
    options.add_out(parser)
    parser.add_argument(
        "--format",
        choices=["pharaoh", "jsonl"],
        default="pharaoh",
        help="jsonl adds the words, their character offsets and each link's confidence",
    )
    parser.add_argument(
        "--threshold",
        type=options.probability,
        metavar="P",
        help="the least confidence of a link: lower for recall, higher for precision "
        f"(default: {DEFAULT_THRESHOLD} in a vote). With both directions and no other method, "
        "it asks for a vote",
    )
    parser.add_argument(
        "--possible",
        action="store_true",
        help=f"print links with a confidence under {SURE} as possible ones: 1p2",
    )


def write_results(args: Namespace, results: Iterable[Alignment]) -> None:
    if args.format == "jsonl":
        if args.possible:
            logger.warning("--possible changes nothing in jsonl, which has the confidences")
        write_lines(map(Alignment.to_json, results), args.out)
    else:
        write_lines((result.to_pharaoh(possible=args.possible) for result in results), args.out)


def add_encoder(parser: ArgumentParser, what: str) -> None:
    parser.add_argument(
        "--encoder",
        nargs="?",
        const=DEFAULT_ENCODER,
        type=_encoder_name,
        metavar="NAME",
        help=f"give a pretrained multilingual encoder a say in the {what}: a folder, or a hub "
        "name to download (without NAME: %(const)s)",
    )


def _encoder_name(name: str) -> str:
    if Path(name).is_file():
        raise ArgumentTypeError(f"{name} is a file. To use the default, put --encoder last")
    return name


def encoder_for(labeller: object, name: str | None) -> str | None:
    if name and labeller not in VOTERS:
        raise UsageError(f"--encoder has a say only in the labels of {' or '.join(VOTERS)}")
    return name or (DEFAULT_ENCODER if labeller == BY_ENCODER else None)


def add_skip_markup(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--markup", action="store_true", help="skip inline HTML and XLIFF tags on both sides"
    )


def add_terms(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument("--terms", metavar="FILE", help=f"{purpose}; TSV or CSV")
    parser.add_argument(
        "--terms-encoding",
        type=options.encoding,
        metavar="NAME",
        help="of --terms (default: --encoding)",
    )


def glossary(args: Namespace, languages: tuple[str, str]) -> Glossary | None:
    file = TextFile(args.terms, args.terms_encoding or args.encoding, "--terms-encoding")
    return read_glossary(file, languages) if args.terms else None
