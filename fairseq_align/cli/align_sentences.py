import logging
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from fairseq_align.aligners import DEFAULT_ENCODER_MODEL, HUB_PREFIX
from fairseq_align.cli import model_options, options, text_options
from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.interface import Languages
from fairseq_align.formats.sentence_groups import (
    FORMATS,
    format_named_by,
    require_writable,
    write_sentence_groups,
)
from fairseq_align.formats.suffixes import refuse_format_suffix
from fairseq_align.text.languages import coded_language

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `align-sentences`."""
    meaning = (
        f"{DEFAULT_ENCODER_MODEL} or {HUB_PREFIX}NAME for a pretrained encoder, or a model folder "
        "for languages that the encoder does not know"
    )
    parser.add_argument("model", metavar="MODEL", help=meaning)
    parser.add_argument(
        "source", metavar="DOC1", help="a text file, with one sentence a line or with running text"
    )
    parser.add_argument("target", metavar="DOC2", help="its translation, in either form")
    parser.add_argument(
        "--split",
        action=BooleanOptionalAction,
        help="--split finds the sentences in running text, and --no-split takes each line as one "
        "sentence (default: decide from each document)",
    )
    options.add_out(parser)
    parser.add_argument(
        "--format",
        choices=FORMATS,
        help="`train`, `align` and `check` read all of these but indices, which has the numbers of "
        "the sentences, as in [0, 1]:[2] (default: the suffix of --out, or else tsv)",
    )
    parser.add_argument(
        "--languages",
        nargs=2,
        metavar=("SRC", "TGT"),
        help="the codes of the two languages, for TMX and for recognizing abbreviations "
        "(default: those in names such as text.de or text.de.txt)",
    )
    options.add_encoding(parser)
    text_options.add_encoder(parser, "add", can_drop=True)
    model_options.add_loading(
        parser,
        "go on even if the model does not seem to know the languages, or few sentences match",
    )


def run(args: Namespace) -> None:
    """Write the groups of sentences that translate each other, and say how many there are."""
    paths = args.source, args.target
    options.require_one_stdin(paths)
    named_format = format_named_by(args.out)
    if not (args.format or named_format):
        refuse_format_suffix(args.out, "End it in .tsv, .tmx or .jsonl, or pass --format")
    if named_format and args.format not in (None, named_format):
        raise UsageError(f"{args.out} is named as {named_format}, but --format is {args.format}")
    chosen = args.format or named_format or "tsv"
    languages = tuple(args.languages) if args.languages else _languages_in_names(*paths)
    require_writable(chosen, languages)

    from fairseq_align.model import load  # imports numba

    model = load(
        args.model, device=args.device, encoder=args.encoder, check_languages=args.check_languages
    )
    source, target = (TextFile(path, args.encoding) for path in paths)
    groups = model.align_sentences(source, target, split=args.split, languages=languages)
    write_sentence_groups(groups, args.out, format=chosen, languages=languages)
    lone_sources = sum(not group.target_indices for group in groups)
    lone_targets = sum(not group.source_indices for group in groups)
    logger.info(
        f"Found {len(groups) - lone_sources - lone_targets:,} pairs. Sentences without a "
        f"translation: {lone_sources:,} in {source}, and {lone_targets:,} in {target}"
    )


def _languages_in_names(*paths: str) -> Languages | None:
    source, target = (
        next(filter(coded_language, reversed(Path(path).name.split(".")[1:])), "") for path in paths
    )
    return (source, target) if source and target and source != target else None
