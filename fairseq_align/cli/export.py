import logging
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_align.cli import model_options

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `export`."""
    meaning = "a model folder, or a transformer_align checkpoint for each direction, joined by ':'"
    model_options.add_model(parser, meaning=meaning, codes=False)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to make")
    parser.add_argument(
        "--precision",
        choices=["float32", "float16", "int8"],
        default="float32",
        help="of the weights that translate; links keep theirs (default: %(default)s)",
    )
    parser.set_defaults(tokenize=False, bpe_codes=None)


def run(args: Namespace) -> None:
    """Copy the model, and add CTranslate2's files."""
    paths = model_options.model_paths(args)
    engine = model_options.open_model(args, paths, reverse=False, encoder=False)
    engine.networks("`export`")

    from fairseq_align.inference.export import export  # imports torch

    export(engine, paths, args.out, args.precision)
    logger.info(f"Next:\n  fairseq-align translate {shlex.quote(str(args.out))} FILE")
