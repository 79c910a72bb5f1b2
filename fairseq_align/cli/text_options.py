"""Options of the commands that read sentences."""

import logging
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from pathlib import Path

from fairseq_align.aligners import DEFAULT_ENCODER, ENCODER, HMM, EncoderSpec, encoder_spec
from fairseq_align.cli import options
from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import write_lines
from fairseq_align.links.confidence import DEFAULT_THRESHOLD, SURE
from fairseq_align.text.parallel import ParallelText
from fairseq_align.text.results import Alignment
from fairseq_align.uses.glossary import Glossary, read_glossary

logger = logging.getLogger(__name__)


def add_pairs(parser: ArgumentParser, optional: bool = False) -> None:
    """Add SRC and TGT. If they are `optional`, the default is stdin."""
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
    """Add ``--encoding`` and ``--tokenize``."""
    options.add_encoding(parser)
    parser.add_argument(
        "--tokenize",
        action="store_true",
        help="split off punctuation and segment unspaced scripts; indices then count those tokens",
    )


def parallel_text(args: Namespace, paths: Iterable[str | None] | None = None) -> ParallelText:
    """Give the text at `paths`, by default SRC and TGT."""
    paths = list(paths or (args.source, args.target))
    options.require_one_stdin(paths)
    return ParallelText(*(TextFile(path, args.encoding) for path in paths if path is not None))


def add_results(parser: ArgumentParser) -> None:
    """Add the options that `write_results` follows, and ``--threshold``."""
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
        f"(default: {DEFAULT_THRESHOLD} with --symmetrize ensemble, and otherwise 0). Without "
        "--symmetrize, it chooses the ensemble",
    )
    parser.add_argument(
        "--possible",
        action="store_true",
        help=f"print links with a confidence under {SURE} as possible ones: 1p2",
    )


def write_results(args: Namespace, results: Iterable[Alignment]) -> None:
    """Write a line for each, in the format asked for."""
    if args.format == "jsonl":
        if args.possible:
            logger.warning("--possible changes nothing in jsonl, which has the confidences")
        write_lines(map(Alignment.to_json, results), args.out)
    else:
        write_lines((result.to_pharaoh(possible=args.possible) for result in results), args.out)


def add_encoder(parser: ArgumentParser, purpose: str = "", optional: bool = False) -> None:
    """Add ``--encoder``, and if a model's own is `optional`, ``--no-encoder``."""
    group = parser.add_mutually_exclusive_group()
    if purpose:
        group.add_argument(
            "--encoder",
            nargs="?",
            const=True,
            type=_encoder_name,
            metavar="NAME",
            help=f"{purpose} a pretrained multilingual encoder: a folder, or a hub name to "
            f"download (without NAME: the model's own, or else {DEFAULT_ENCODER})",
        )
    if optional:
        group.add_argument(
            "--no-encoder",
            dest="encoder",
            action="store_const",
            const=False,
            help="leave out the encoder that MODEL has",
        )


def _encoder_name(name: str) -> str:
    if Path(name).is_file():
        raise ArgumentTypeError(f"{name} is a file. To use the default, put --encoder last")
    return name


def encoder_for(
    aligner: object, name: str | bool | None, own: EncoderSpec | None = None
) -> EncoderSpec | None:
    """Give the encoder that goes with `aligner`: the one named, or else a model's `own`."""
    if aligner not in (HMM, ENCODER):
        if name:
            raise UsageError(f"--encoder goes only with the aligner {HMM} or {ENCODER}")
        return None
    if name is False and aligner == ENCODER:
        raise UsageError(f"--no-encoder leaves --labels {ENCODER} with nothing to label")
    if name or aligner == ENCODER:
        return encoder_spec(name or True, own)
    return own


def add_skip_markup(parser: ArgumentParser) -> None:
    """Add ``--markup``, for a command that reads both sides."""
    parser.add_argument(
        "--markup", action="store_true", help="skip inline HTML and XLIFF tags on both sides"
    )


def add_terms(parser: ArgumentParser, purpose: str) -> None:
    """Add ``--terms`` and its encoding."""
    parser.add_argument("--terms", metavar="FILE", help=f"{purpose}; TSV or CSV")
    parser.add_argument(
        "--terms-encoding",
        type=options.encoding,
        metavar="NAME",
        help="of --terms (default: --encoding)",
    )


def glossary(args: Namespace, languages: tuple[str, str]) -> Glossary | None:
    """Read ``--terms``, if it is given. `languages` find its columns."""
    file = TextFile(args.terms, args.terms_encoding or args.encoding, "--terms-encoding")
    return read_glossary(file, languages) if args.terms else None
