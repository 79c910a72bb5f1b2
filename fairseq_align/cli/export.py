import logging
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_align.cli import model_options

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `export`."""
    meaning = "a model folder, or a checkpoint for each direction, joined by ':'"
    model_options.add_model(parser, meaning=meaning)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to make")
    parser.add_argument(
        "--precision",
        choices=["float32", "float16", "int8"],
        default="float32",
        help="the number type of the weights that translate (default: %(default)s)",
    )


def run(args: Namespace) -> None:
    """Copy the model, and add CTranslate2's files."""
    model = model_options.load_model(args)
    model.export(args.out, precision=args.precision)
    logger.info(f"Next:\n  fairseq-align translate {shlex.quote(str(args.out))} FILE")
