"""The ``--read-`` options, which choose the attention heads that links are read from."""

from argparse import Action, ArgumentParser, ArgumentTypeError
from typing import Any, NamedTuple

ALL = "all"
STEPS = ("output", "input")


class HeadChoice(NamedTuple):
    """The attention that is averaged into links. A field that is None keeps the network's own."""

    layer: int | str | None = None
    heads: tuple[int, ...] | str | None = None
    step: str | None = None

    @classmethod
    def of(cls, args: Any) -> "HeadChoice":
        """Return the choice in parsed options, or in the options of fairseq's hub interface."""
        layer, heads, step = (getattr(args, f"read_{name}", None) for name in cls._fields)
        if heads not in (None, ALL):  # the hub's options may be a number or any sequence
            heads = (heads,) if isinstance(heads, int) else tuple(heads)
        return cls(layer, heads, step)

    def flags(self) -> str:
        """Return the command-line options that make this choice."""
        heads = ",".join(map(str, self.heads)) if isinstance(self.heads, tuple) else self.heads
        given = zip(self._fields, (self.layer, heads, self.step), strict=True)
        return " ".join(f"--read-{name} {value}" for name, value in given if value is not None)


DEFAULT_HEADS = HeadChoice()


def add_choice_args(parser: ArgumentParser, action: type[Action] | str = "store") -> None:
    """Add ``--read-layer``, ``--read-heads`` and ``--read-step``."""
    group = parser.add_argument_group("choosing the attention that links are read from")
    group.add_argument(
        "--read-layer",
        action=action,
        type=_layer,
        metavar=f"N|{ALL}",
        help="the decoder layer; 0 is the lowest, and -2 gives the layer average of Garg et al.",
    )
    group.add_argument(
        "--read-heads",
        action=action,
        type=_heads,
        metavar=f"N,N|{ALL}",
        help=f"the heads to average, counted from 0 (default with --read-layer: {ALL})",
    )
    group.add_argument(
        "--read-step",
        action=action,
        choices=STEPS,
        help="read a word's links at the decoder step that predicts it (output), "
        "or at the step that has it as input",
    )


def _layer(text: str) -> int | str:
    try:
        return ALL if text == ALL else int(text)
    except ValueError:
        raise ArgumentTypeError(f"must be a number or {ALL}, not {text!r}") from None


def _heads(text: str) -> tuple[int, ...] | str:
    if text != ALL and not all(part.strip().isdecimal() for part in text.split(",")):
        raise ArgumentTypeError(f"must be numbers from 0, as in 0,2, or {ALL}, not {text!r}")
    return ALL if text == ALL else tuple(sorted(set(map(int, text.split(",")))))
