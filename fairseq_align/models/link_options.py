"""The alignment options that the Transformer and the LSTM share."""

from argparse import ArgumentParser, BooleanOptionalAction

from torch import Tensor

from fairseq_align.links.choice import STEPS


def add_link_args(parser: ArgumentParser) -> None:
    """Add ``--alignment-readout`` and ``--alignment-null``."""
    parser.add_argument(
        "--alignment-readout",
        choices=STEPS,
        help="read a word's attention at the decoder step that predicts it (output, the default), "
        "or at the next step, which has the word as its input (input)",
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
