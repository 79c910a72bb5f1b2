"""The alignment options that the architectures share."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from torch import Tensor

from fairseq_align.errors import UsageError
from fairseq_align.links.choice import ALL, STEPS


def add_head_args(parser: ArgumentParser, default_layer: str, default_heads: str) -> None:
    """Add the options that choose a Transformer's alignment heads, and the refiner."""
    parser.add_argument(
        "--alignment-layer",
        type=int,
        metavar="N",
        help="the decoder layer that gives links: 0 is the lowest, -1 the top "
        f"(default: {default_layer})",
    )
    parser.add_argument(
        "--alignment-heads",
        type=_head_count,
        metavar=f"N|{ALL}",
        help=f"average the first N cross-attention heads of that layer (default: {default_heads})",
    )
    parser.add_argument(
        "--full-context-alignment",
        action=BooleanOptionalAction,
        help="take links from a second decoder pass that sees the whole target sentence",
    )
    parser.add_argument(
        "--alignment-refiner",
        action=BooleanOptionalAction,
        help="improve the heads' attention with a lexicon and a small convolutional network",
    )


def _head_count(text: str) -> int | str:
    return ALL if text == ALL else int(text)


def count_heads(args: Namespace, layers: int, heads: int) -> None:
    """Replace a negative ``--alignment-layer``, and ``--alignment-heads all``, by plain numbers."""
    if -layers <= args.alignment_layer < 0:
        args.alignment_layer += layers
    if args.alignment_heads == ALL:
        args.alignment_heads = heads


def check_heads(args: Namespace, layers: int, heads: int) -> None:
    """Refuse alignment heads that a decoder of this size lacks."""
    if not 0 <= args.alignment_layer < layers:
        raise UsageError(
            f"--alignment-layer {args.alignment_layer} does not exist in a decoder of {layers} "
            f"layers. Choose from 0 to {layers - 1}, or count down from -1"
        )
    if not 1 <= args.alignment_heads <= heads:
        raise UsageError(
            f"--alignment-heads {args.alignment_heads} does not fit a layer of {heads} heads. "
            f"Choose from 1 to {heads}"
        )


def add_link_args(parser: ArgumentParser, default_step: str = "output") -> None:
    """Add ``--alignment-readout`` and ``--alignment-null``."""
    parser.add_argument(
        "--alignment-readout",
        choices=STEPS,
        help="read a word's attention at the decoder step that predicts it (output), or at the "
        f"next step, which has the word as its input (input). The default is {default_step}",
    )
    parser.add_argument(
        "--alignment-null",
        action=BooleanOptionalAction,
        help="leave a target word unlinked if it attends most to the end of the source sentence",
    )


def at_step(attention: Tensor, step: str) -> Tensor:
    """Order the rows of ``(..., target, source)`` so that row j belongs to target token j."""
    # The end of the sentence is never a decoder input. Its row is meaningless, and is never read.
    return attention.roll(-1, dims=-2) if step == "input" else attention
