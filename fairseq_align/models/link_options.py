"""The options that every network of ours has for its links."""

from argparse import ArgumentParser, BooleanOptionalAction

from torch import Tensor

from fairseq_align.links.choice import STEPS


def add_link_args(parser: ArgumentParser) -> None:
    """Add the options that the Transformer and the LSTM share."""
    parser.add_argument(
        "--alignment-readout",
        choices=STEPS,
        help="read a word's attention at the step that predicts it (output, the default), "
        "or at the next step, which has it as input",
    )
    parser.add_argument(
        "--alignment-null",
        action=BooleanOptionalAction,
        help="let target words stay unlinked by attending to the source's end of sentence",
    )


def at_step(attention: Tensor, step: str) -> Tensor:
    """Order the rows of ``(..., target, source)`` so that row j belongs to target token j."""
    # The end of the sentence is never an input. Its row means nothing, and is never read.
    return attention.roll(-1, dims=-2) if step == "input" else attention
