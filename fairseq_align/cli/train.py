import logging
import shlex
import time
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from fairseq_align.aligners import EFLOMAL, ENCODER
from fairseq_align.cli import model_options, options, source_options
from fairseq_align.errors import UsageError
from fairseq_align.training.parent import Parent
from fairseq_align.training.plan import Plan
from fairseq_align.training.presets import PRESETS
from fairseq_align.training.sources import UNNAMED
from fairseq_align.training.workspace import Workspace

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `train`."""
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
        "--no-networks",
        dest="networks",
        action="store_false",
        help="save only the HMM, and any --encoder: as quick as `label`, but it cannot translate",
    )
    parser.add_argument(
        "--minutes",
        type=options.positive(float),
        metavar="N",
        help="wall time for all steps (default: until validation loss stops falling, "
        "or the preset's updates run out). With it, an --encoder is tuned on the corpus",
    )
    parser.add_argument(
        "--preset", choices=PRESETS, help="default: by the corpus's size and the hardware"
    )
    parser.add_argument(
        "--from",
        dest="parent",
        type=Path,
        metavar="MODEL",
        help="go on from this model folder: fine-tune it, or add networks to it",
    )
    source_options.add_sources(parser, "the preset's", trains=True)
    parser.add_argument(
        "--gold",
        nargs=3,
        metavar=("SRC", "TGT", "LINKS"),
        help="development links: they choose the model's threshold, and "
        "give an AER at each validation",
    )
    options.add_link_options(parser, "gold")
    parser.add_argument(
        "--choose-by-gold",
        action="store_true",
        help="choose checkpoints, and stop early, by that AER and not by validation loss",
    )


def run(args: Namespace) -> None:
    """Train, or resume, and say what can be done next."""
    started = time.monotonic()
    if args.choose_by_gold and not args.gold:
        raise UsageError("--choose-by-gold needs --gold SRC TGT LINKS")
    parent = Parent.load(args.parent) if args.parent else None
    if parent:
        parent = parent.without_encoder() if args.encoder is False else parent
        _, named = source_options.training_text(args, model_options.folder_languages(args.parent))
        args.source_lang, args.target_lang = parent.languages(named)
        args.tokenize |= parent.manifest.tokenize
    # A run that began under other defaults resumes with the same command.
    began = Workspace(args.out).settings()
    if args.labels is None and began.get("the --labels") == EFLOMAL:
        args.labels = EFLOMAL
    if args.encoder is True or (args.encoder is None and args.labels == ENCODER):
        args.encoder = began.get("--encoder") or args.encoder
    with ExitStack() as stack:
        sources = source_options.open_sources(
            args, stack, encoder=parent.manifest.encoder if parent else None
        )
        likely = None if sources.languages == UNNAMED else sources.languages
        gold = source_options.gold_pairs(args, args.gold, "gold", likely)

        from fairseq_align.training.train import train  # imports numba

        plan = Plan(
            sources,
            args.out,
            args.networks,
            started,
            preset=args.preset,
            vocabulary=args.vocab_size,
            minutes=args.minutes,
            gold=gold,
            choose_by_gold=args.choose_by_gold,
            parent=parent,
            device=args.device,
            fairseq_flags=args.fairseq_flags,
        )
        try:
            done = train(plan)
        except KeyboardInterrupt:
            if args.networks:
                logger.info("Interrupted. Run the same command to resume.")
            raise
    model = shlex.quote(str(done.model))
    aligns = done.links.exists()
    links = f", and the links of the training text in {done.links}" if aligns else ""
    work = f"\n{done.folder} holds logs and checkpoints, and may be removed." * args.networks
    commands = [f"align {model} SRC TGT"] * aligns + [f"translate {model} FILE"] * args.networks
    following = "".join(f"\n  fairseq-align {command}" for command in commands)
    logger.info(f"The model is in {done.model}{links}.{work} Next:{following}")
