"""Network sizes with the settings that suit them, and the choice among them."""

import math
import shlex
from dataclasses import dataclass

_FEWEST_UPDATES = 800
# Dropout only slows a run that is too short to overfit.
_FEWEST_EPOCHS_FOR_DROPOUT = 5
_CPU_TOKENS_A_MINUTE = 150_000  # roughly, for a small network on a laptop

# The settings for a short run. With the paper's, a network takes far longer to learn links.
_QUICK = (
    "--alignment-readout input --alignment-null --alignment-lambda 2 "
    "--lr-scheduler fitted --clip-norm 1"
)
_SMALL = "--arch transformer_align_small --alignment-refiner"
# An LSTM has one attention, which must serve translation too.
_RECURRENT = "--alignment-readout output --alignment-lambda 0.5"
_PAPER = "--alignment-lambda 0.05 --lr-scheduler inverse_sqrt --warmup-updates 4000"


@dataclass(frozen=True)
class Preset:
    """`network`, `recurrent` (its LSTM counterpart) and `training` are ``fairseq-train`` flags."""

    vocabulary: int
    network: str
    recurrent: str
    training: str
    learning_rate: float
    batch_tokens: int
    updates: int
    validate_every: int
    most_epochs: float = 40
    held_out: int = 1000  # the most pairs to validate on

    def flags(
        self,
        subwords: int,
        fine_tune: bool,
        recurrent: bool = False,
        cpu_minutes: float | None = None,
    ) -> list[str]:
        """Return the flags of ``fairseq-train`` for a corpus of this many `subwords`.

        Args:
            fine_tune: leave out the network's size, and lower the learning rate.
            recurrent: train an LSTM, not a Transformer.
            cpu_minutes: the time limit, if the training has one and runs on a CPU.
        """
        per_epoch = max(subwords, 1) / self.batch_tokens
        updates = int(min(self.updates, max(self.most_epochs * per_epoch, _FEWEST_UPDATES)))
        flags, rate = [self.training], self.learning_rate
        if fine_tune:
            rate /= 3
        else:
            flags.insert(0, self.recurrent if recurrent else self.network)
        if recurrent:
            flags.append(_RECURRENT)
        epochs = (cpu_minutes or math.inf) * _CPU_TOKENS_A_MINUTE / max(subwords, 1)
        if epochs < _FEWEST_EPOCHS_FOR_DROPOUT and _QUICK in self.training:
            flags.append("--dropout 0")
        return shlex.split(
            f"{' '.join(flags)} --lr {rate:.3g} "
            f"--max-tokens {self.batch_tokens} --max-update {updates} "
            # A save alone brings no validation when it falls on the end of an epoch.
            f"--save-interval-updates {self.validate_every} "
            f"--validate-interval-updates {self.validate_every}"
        )


PRESETS = {
    "tiny": Preset(
        vocabulary=4000,
        network=f"{_SMALL} --encoder-embed-dim 96 --encoder-layers 2 --decoder-layers 2",
        recurrent="--encoder-embed-dim 96 --encoder-hidden-size 64",
        training=f"{_QUICK} --warmup-updates 200 --dropout 0.1",
        learning_rate=4e-3,
        batch_tokens=800,
        updates=10_000,
        validate_every=100,
    ),
    "small": Preset(
        vocabulary=8000,
        network=_SMALL,
        recurrent="--encoder-embed-dim 128 --encoder-hidden-size 128",
        training=f"{_QUICK} --warmup-updates 400 --dropout 0.1",
        learning_rate=3e-3,
        batch_tokens=1200,
        updates=20_000,
        validate_every=200,
    ),
    "medium": Preset(
        vocabulary=16_000,
        network=f"{_SMALL} --encoder-embed-dim 256 --encoder-layers 4 --decoder-layers 4",
        recurrent="--encoder-embed-dim 256 --encoder-hidden-size 256",
        training=f"{_QUICK} --warmup-updates 2000 --dropout 0.1",
        learning_rate=1.5e-3,
        batch_tokens=4096,
        updates=60_000,
        validate_every=1000,
    ),
    "base": Preset(
        vocabulary=32_000,
        network="--arch transformer_align",
        recurrent="--encoder-embed-dim 512 --encoder-hidden-size 256",
        training=f"{_PAPER} --dropout 0.1 --update-freq 8",
        learning_rate=3e-4,
        batch_tokens=4096,
        updates=100_000,
        validate_every=1000,
        most_epochs=math.inf,
    ),
    "big": Preset(
        vocabulary=32_000,
        network="--arch transformer_wmt_en_de_big_align",
        recurrent="--encoder-embed-dim 1024 --encoder-hidden-size 512 --encoder-layers 4",
        training=f"{_PAPER} --dropout 0.3 --update-freq 16",
        learning_rate=1e-3,
        batch_tokens=4096,
        updates=100_000,
        validate_every=1000,
        most_epochs=math.inf,
    ),
}

# For a translator from transformers. The size of the network is not ours to choose.
PRETRAINED_NAME = "pretrained"
PRETRAINED = Preset(
    vocabulary=0,
    network="--arch hf_align",
    recurrent="",
    training="--lr-scheduler fitted --warmup-updates 50 --patience -1 "
    "--skip-invalid-size-inputs-valid-test",
    learning_rate=1e-4,
    batch_tokens=600,
    updates=1000,
    validate_every=250,
    most_epochs=3,
    held_out=200,
)


def default_preset(pairs: int, has_gpu: bool) -> str:
    """Return the largest preset that suits this many pairs, and that the hardware can train."""
    if pairs < 15_000:
        return "tiny"
    if not has_gpu or pairs < 100_000:
        return "small"
    return "medium" if pairs < 2_000_000 else "base"
