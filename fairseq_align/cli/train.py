import logging
import shlex
import time
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from fairseq_align.cli import options, source_options, text_options
from fairseq_align.errors import UsageError
from fairseq_align.pipeline.folder import Manifest
from fairseq_align.pipeline.plan import Plan
from fairseq_align.pipeline.presets import PRESETS
from fairseq_align.pipeline.sources import UNNAMED, language_names
from fairseq_align.pipeline.workspace import Workspace

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Flags after -- go to fairseq-train. If it is interrupted, run it again to resume."
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="MODEL",
        help="the folder to make; MODEL.links and MODEL.work go beside it",
    )
    parser.add_argument(
        "--minutes",
        type=options.positive(float),
        metavar="N",
        help="wall time for all steps (default: until validation loss stops falling, "
        "or the preset's updates run out)",
    )
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--preset", choices=PRESETS, help="default: by the corpus's size and the hardware"
    )
    start.add_argument(
        "--from", dest="parent", type=Path, metavar="MODEL", help="fine-tune this model folder"
    )
    source_options.add_sources(parser, "the preset's", trains=True)
    parser.add_argument(
        "--gold", nargs=3, metavar=("SRC", "TGT", "LINKS"), help="report AER at each validation"
    )
    options.add_link_options(parser, "gold")
    parser.add_argument(
        "--choose-by-gold",
        action="store_true",
        help="choose checkpoints, and stop early, by that AER and not by validation loss",
    )


def run(args: Namespace) -> None:
    started = time.monotonic()
    if args.choose_by_gold and not args.gold:
        raise UsageError("--choose-by-gold needs --gold SRC TGT LINKS")
    if args.parent:
        _inherit(args, Manifest.load(args.parent))
    # A run that began when eflomal was the default resumes with the same command.
    if args.labels is None and Workspace(args.out).settings().get("the --labels") == "eflomal":
        args.labels = "eflomal"
    with ExitStack() as stack:
        sources = source_options.open_sources(args, stack)
        gold = source_options.gold_pairs(args, args.gold, "gold")

        before_import = time.monotonic()
        from fairseq_align.pipeline.train import train  # imports torch

        plan = Plan(
            sources,
            args.out,
            started,
            importing=time.monotonic() - before_import,
            preset=args.preset,
            vocabulary=args.vocab_size,
            minutes=args.minutes,
            gold=gold,
            choose_by_gold=args.choose_by_gold,
            parent=args.parent,
            device=args.device,
            fairseq_flags=args.fairseq_flags,
        )
        try:
            done = train(plan)
        except KeyboardInterrupt:
            logger.info("Interrupted. Run the same command to resume.")
            raise
    model = shlex.quote(str(done.model))
    aligns = done.links.exists()
    links = f", and the links of the training text in {done.links}" if aligns else ""
    align = f"  fairseq-align align {model} SRC TGT\n" if aligns else ""
    logger.info(
        f"The model is in {done.model}{links}.\n"
        f"{done.folder} holds logs and checkpoints, and may be removed. Next:\n"
        f"{align}  fairseq-align translate {model} FILE"
    )


def _inherit(args: Namespace, parent: Manifest) -> None:
    if args.vocab_size:
        raise UsageError("--from keeps that model's subwords, so drop --vocab-size")
    languages = (parent.source_lang, parent.target_lang)
    named = language_names(text_options.parallel_text(args), args.source_lang, args.target_lang)
    if named == languages[::-1]:
        raise UsageError(f"{args.parent} is {'-'.join(languages)}. Give the files in that order")
    args.tokenize |= parent.tokenize
    if named == UNNAMED:
        args.source_lang, args.target_lang = languages
