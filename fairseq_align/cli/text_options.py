"""The options of the commands that read sentences."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from pathlib import Path

from fairseq_align.aligners import DEFAULT_ENCODER
from fairseq_align.cli import options
from fairseq_align.formats.text_files import TextFiles, read_pairs


def add_pairs(parser: ArgumentParser, optional: bool = False) -> None:
    """Add SRC and TGT, and the options for reading them. If they are `optional`, read stdin."""
    parser.add_argument(
        "source",
        nargs="?" if optional else None,
        default="-",
        metavar="SRC",
        help="a file of source sentences, one a line. Without TGT, it must have both languages: a "
        "TMX, XLIFF, PO or CSV file, lines of `source ||| target`, or tab-separated lines. Give - "
        "for stdin",
    )
    parser.add_argument("target", nargs="?", metavar="TGT", help="their translations, one a line")
    add_text(parser)
    add_markup(parser)


def add_text(parser: ArgumentParser) -> None:
    """Add ``--languages``, ``--encoding`` and ``--tokenize``."""
    options.add_languages(parser)
    options.add_encoding(parser)
    parser.add_argument(
        "--tokenize",
        action=BooleanOptionalAction,
        help="choose which words the links count. --tokenize splits the text into words and "
        "punctuation marks. --no-tokenize splits only at spaces (default: at spaces, but Chinese, "
        "Japanese or Thai without spaces is split into words)",
    )


def add_markup(parser: ArgumentParser) -> None:
    """Add ``--markup`` and ``--no-markup``."""
    parser.add_argument(
        "--markup",
        action=BooleanOptionalAction,
        help="--markup reads inline HTML and XLIFF tags as tags, and --no-markup as text "
        "(default: a text with many tags is refused)",
    )


def text_files(args: Namespace, *paths: str) -> TextFiles:
    """Return the parallel text at `paths`, by default SRC and TGT."""
    source, *target = paths or (args.source, args.target)
    return read_pairs(source, *target, languages=args.languages, encoding=args.encoding)


def add_encoder(parser: ArgumentParser, purpose: str = "", can_drop: bool = False) -> None:
    """Add ``--encoder`` if it has a `purpose`, and ``--no-encoder`` if one `can_drop` it."""
    group = parser.add_mutually_exclusive_group()
    default = DEFAULT_ENCODER
    if can_drop:
        default = f"the model's own, or else {DEFAULT_ENCODER}"
    if purpose:
        group.add_argument(
            "--encoder",
            nargs="?",
            const=True,
            type=_encoder_name,
            metavar="NAME",
            help=f"{purpose} a pretrained multilingual encoder. NAME is a folder, or a name on the "
            f"Hugging Face hub (without NAME: {default})",
        )
    if can_drop:
        group.add_argument(
            "--no-encoder",
            dest="encoder",
            action="store_const",
            const=False,
            help="do not use the pretrained encoder that the existing model has. Its student, if "
            "the model has one, is much faster and keeps a part of the gain",
        )


def _encoder_name(name: str) -> str:
    if Path(name).is_file():
        raise ArgumentTypeError(f"{name} is a file. To use the default, put --encoder last")
    return name
