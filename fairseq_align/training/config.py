"""What the user asks of `train`, `prepare` and `label`."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_align.aligners import HMM
from fairseq_align.apps.inputs import Pairs
from fairseq_align.errors import UsageError
from fairseq_align.links.reader import LinkFile

NO_LABELS, OWN_LABELS = "none", "self"

Gold = tuple[Pairs, LinkFile]


@dataclass(frozen=True)
class DataConfig:
    """The text to learn from, and where its links come from.

    Attributes:
        languages: the names of the source and the target language, where the user gives them.
        labels: the name of an aligner, `NO_LABELS`, `OWN_LABELS`, or a file of word links.
        encoder: the name of an encoder to add, True for the default, or False for none.
        train_gold: pairs with gold links, whose annotation style the model learns.
        valid: the validation text. Without it, some of `pairs` are held out.
        valid_labels: word links for `valid`, in place of the aligner's.
        test: a text for ``fairseq-generate``.
    """

    pairs: Pairs
    languages: tuple[str | None, str | None] = (None, None)
    tokenize: bool | None = None
    markup: bool | None = None
    labels: str | LinkFile = HMM
    encoder: str | bool | None = None
    device: str | None = None
    train_gold: Gold | None = None
    valid: Pairs | None = None
    valid_labels: LinkFile | None = None
    test: Pairs | None = None

    def __post_init__(self) -> None:
        if isinstance(self.languages, str) or len(self.languages) != 2:
            raise UsageError(
                f'languages must be two names, such as ("en", "fr"), not {self.languages!r}'
            )
        if self.train_gold and self.labels == NO_LABELS:
            raise UsageError(f"--labels {NO_LABELS} learns no links, so drop it or --train-gold")
        if self.valid_labels and self.valid is None:
            raise UsageError("--valid-labels needs --valid SRC TGT")


@dataclass(frozen=True)
class TrainingConfig:
    """The arguments of `fairseq_align.train`, which describes them."""

    data: DataConfig
    out: Path | None
    networks: bool = True
    minutes: float | None = None
    preset: str | None = None
    vocab_size: int | None = None
    gold: Gold | None = None
    choose_by_gold: bool = False
    start_from: Path | None = None
    fairseq_flags: list[str] = field(default_factory=list)
    translator: str | None = None  # the NAME of ``start_from="hf:NAME"``
    fine_tune: bool = False

    def __post_init__(self) -> None:
        if self.minutes is not None:
            require_positive(self.minutes)
        if self.choose_by_gold and not self.gold:
            raise UsageError("--choose-by-gold needs --gold SRC TGT LINKS")
        if self.networks and self.out is None:
            raise UsageError("networks train in a folder, so pass `out`, or networks=False")


def require_positive(minutes: float) -> None:
    """Refuse a time limit that is no positive number."""
    if not 0 < minutes < math.inf:
        raise UsageError(f"minutes must be above 0, not {minutes}")
