import logging
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

import fairseq_align
from fairseq_align.cli import data_options, options
from fairseq_align.training.presets import PRESETS
from fairseq_align.training.workspace import Workspace

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `train`."""
    parser.epilog = (
        "Flags after -- go to fairseq-train. To resume after an interruption, run the same command."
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
        help="train only the statistical aligner (the HMM), and no translation networks. This "
        "takes seconds or minutes. The model aligns, but cannot translate. --encoder still works",
    )
    parser.add_argument(
        "--minutes",
        type=options.positive(float),
        metavar="N",
        help="fit all steps into N minutes (default: train until the networks stop improving, or "
        "reach the preset's limit of updates). A fast student links the pairs that --encoder has "
        "no time for",
    )
    parser.add_argument(
        "--preset",
        choices=PRESETS,
        help="the size of the networks (default: chosen for the corpus and the hardware)",
    )
    parser.add_argument(
        "--from",
        dest="parent",
        metavar="MODEL",
        help="continue from this model folder: fine-tune it, or add networks to it. With hf:NAME, "
        "teach links to a pretrained translator, whose translations do not change",
    )
    parser.add_argument(
        "--fine-tune",
        action="store_true",
        help="also train the pretrained translator of --from, on both translations and links",
    )
    data_options.add_data(parser, "the preset's", trains=True)
    data_options.add_gold(
        parser,
        "gold",
        "gold links that are not learned from, but used to choose the threshold and "
        "--function-words, and to log the alignment error rate (AER)",
    )
    parser.add_argument(
        "--choose-by-gold",
        action="store_true",
        help="choose checkpoints, and stop early, by the AER on --gold and not by validation loss",
    )


def run(args: Namespace) -> None:
    """Train, or resume, and say what can be done next."""
    try:
        model = fairseq_align.train(
            out=args.out,
            networks=args.networks,
            minutes=args.minutes,
            preset=args.preset,
            start_from=args.parent,
            fine_tune=args.fine_tune,
            gold=data_options.gold(args, "gold"),
            choose_by_gold=args.choose_by_gold,
            fairseq_flags=args.fairseq_flags,
            **data_options.data_arguments(args, args.gold),
        )
    except KeyboardInterrupt:
        if args.networks:
            logger.info("Interrupted. Run the same command to resume.")
        raise
    is_pretrained = bool(args.networks and model.networks("`train`").pretrained)
    _say_what_is_next(Workspace(args.out), args.networks, is_pretrained)


def _say_what_is_next(done: Workspace, has_networks: bool, is_pretrained: bool) -> None:
    model, message, commands = shlex.quote(str(done.model)), f"The model is in {done.model}.", []
    if done.links.exists():
        message += f" The links of the training text are in {done.links}."
    if done.links.exists() or is_pretrained:
        commands.append(f"align {model} SRC TGT")
    if has_networks:
        message += f"\n{done.folder} holds logs and checkpoints, and may be removed."
        commands.append(f"translate {model} FILE")
    logger.info(f"{message} Next:" + "".join(f"\n  fairseq-align {each}" for each in commands))
