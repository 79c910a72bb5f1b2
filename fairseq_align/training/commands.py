"""The ``fairseq-train`` command lines that `train` runs."""

import shlex
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import torch
from fairseq import options
from fairseq.data import Dictionary
from fairseq.tasks.translation import TranslationConfig, TranslationTask

from fairseq_align import patches
from fairseq_align.criterions.label_smoothed_cross_entropy_with_alignment import CRITERION_NAME
from fairseq_align.errors import UsageError
from fairseq_align.models.architectures import (
    FAMILIES,
    HF_NAME,
    LSTM_NAME,
    MODEL_NAME,
    TRANSFORMER_SHAPE,
)
from fairseq_align.training.workspace import Workspace

_COMMON_FLAGS = (
    f"--user-dir fairseq_align --criterion {CRITERION_NAME} "
    "--label-smoothing 0.1 --optimizer adam --adam-betas '(0.9, 0.98)' "
    # Validate and save by updates alone: a small corpus has an epoch every second.
    "--validate-interval 1000000 --save-interval 1000000 --no-epoch-checkpoints "
    "--keep-interval-updates 1 --keep-best-checkpoints 3 --patience 5 "
    "--required-batch-size-multiple 1 --num-workers 0 --distributed-world-size 1 "
    "--log-format json --log-interval 10"
)
_NEW_NETWORK = {
    MODEL_NAME: "--share-all-embeddings --full-context-alignment",
    LSTM_NAME: "--share-all-embeddings --encoder-bidirectional",
    HF_NAME: "",
}
# With no labels to learn from, links are the paper's layer average.
_NO_LINK_OPTIONS = "--no-alignment-null --alignment-readout output"
_UNSUPERVISED = {
    MODEL_NAME: f"{_NO_LINK_OPTIONS} --alignment-heads all "
    "--no-full-context-alignment --no-alignment-refiner",
    LSTM_NAME: _NO_LINK_OPTIONS,
}
# What a network must have in common with the one it is fine-tuned from.
_READOUT = [
    *("alignment_layer", "alignment_heads", "alignment_readout", "alignment_null"),
    *("full_context_alignment", "alignment_refiner"),
]
_LSTM_SHAPE = [
    *(
        f"{half}_{option}"
        for half in ("encoder", "decoder")
        for option in ("layers", "embed_dim", "hidden_size")
    ),
    *("share_all_embeddings", "share_decoder_input_output_embed", "decoder_out_embed_dim"),
    *("encoder_bidirectional", "decoder_attention", "alignment_readout", "alignment_null"),
]
_SHAPE = {MODEL_NAME: TRANSFORMER_SHAPE + _READOUT, LSTM_NAME: _LSTM_SHAPE, HF_NAME: _READOUT}
_FLAGS_WITH_NO_FORM = ("alignment_null", "full_context_alignment", "alignment_refiner")
_RESERVED = shlex.split(
    "-s -t --source-lang --target-lang --save-dir --no-save --log-format --hf-model --hf-revision"
)


@dataclass(frozen=True)
class Commands:
    """Builds each direction's arguments. Later flags win, and the user's come last.

    Args:
        starts: each direction's checkpoint to fine-tune, and the options of its network.
        family: the name of the networks' model class, which is the Transformer or the LSTM.
        labelled: whether the data has links to learn from.
    """

    workspace: Workspace
    languages: tuple[str, str]
    preset_flags: list[str]
    user_flags: list[str]
    starts: dict[str, tuple[Path, Namespace]]
    has_gold: bool
    choose_by_gold: bool
    device: str
    family: str
    labelled: bool

    def language_pair(self, direction: str) -> tuple[str, str]:
        """Return the source and the target of a direction."""
        return self.languages if direction == "forward" else self.languages[::-1]

    def arguments(
        self, direction: str, seconds: float | None = None, reserve: int = 0
    ) -> list[str]:
        """Return the arguments of ``fairseq-train`` for one direction.

        Args:
            seconds: the time limit, if there is one.
            reserve: training ends early by the time that this many updates take.
        """
        source, target = self.language_pair(direction)
        flags = [self.workspace.data, "-s", source, "-t", target, *shlex.split(_COMMON_FLAGS)]
        flags += ["--save-dir", self.workspace.checkpoints(direction), *self.preset_flags]
        flags += ["--load-alignments"] if self.labelled else ["--alignment-lambda", "0"]
        if self.starts:
            checkpoint, network = self.starts[direction]
            first_labels = self.labelled and not getattr(network, "alignment_lambda", 0)
            flags += ["--finetune-from-model", checkpoint]
            flags += _shape_flags(network, with_readout=not first_labels)
            if first_labels and self.family == MODEL_NAME:
                flags.append("--full-context-alignment")
        else:
            flags += _NEW_NETWORK[self.family].split()
            if not self.labelled:
                flags += _UNSUPERVISED[self.family].split()
        if self.has_gold:
            *text, links = self.workspace.gold
            flip = direction == "reverse"
            flags += ["--gold", *(reversed(text) if flip else text), links, "--gold-base", "0"]
            if flip:
                flags.append("--flip-gold")
            if self.choose_by_gold:
                flags += ["--best-checkpoint-metric", "aer"]
        if seconds is not None:
            flags += ["--lr-scheduler", "fitted", "--stop-time-hours", f"{seconds / 3600:.6f}"]
            if not _take(self.user_flags, "--lr-scheduler")[0]:
                flags += ["--reserve-updates", reserve]
        return [*map(str, flags), *self._device_flags(direction), *self.user_flags]

    def _device_flags(self, direction: str) -> list[str]:
        device = torch.device(self.device)
        if device.type == "cpu":
            return ["--cpu"]
        if workers_asked(self.user_flags) > 1:
            return []  # fairseq gives each worker a GPU
        spread = (direction == "reverse") % torch.cuda.device_count()
        return ["--device-id", str(spread if device.index is None else device.index)]


def _shape_flags(network: Namespace, with_readout: bool) -> list[str]:
    family = FAMILIES[network.arch]
    flags = ["--arch", family]
    for name in _SHAPE[family]:
        option, value = name.replace("_", "-"), getattr(network, name)
        if "alignment" in name and not with_readout:
            continue
        if not isinstance(value, bool):
            flags += [f"--{option}", str(value)]
        elif value or name in _FLAGS_WITH_NO_FORM:
            flags.append(f"--{option}" if value else f"--no-{option}")
    return flags


def _take(flags: list[str], *names: str) -> tuple[str | None, list[str]]:
    """Return the value of one option, and the other flags."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument(*names, nargs="?", dest="value")
    found, others = parser.parse_known_args(flags)
    return found.value, others


def choose_family(user_flags: list[str], inherited: str | None) -> str:
    """Return the model class of the user's ``--arch``, or else of the `inherited` architecture."""
    asked, _ = _take(user_flags, "--arch", "-a")
    if asked and asked not in FAMILIES:
        raise UsageError(f"a model folder cannot hold --arch {asked}. Use {', '.join(FAMILIES)}")
    if asked == HF_NAME and not inherited:
        raise UsageError(f"for --arch {HF_NAME}, name the translator with --from hf:NAME")
    if asked and inherited and FAMILIES[asked] != FAMILIES[inherited]:
        raise UsageError(f"--from keeps that model's network, so drop --arch {asked}")
    return FAMILIES[asked or inherited or MODEL_NAME]


def workers_asked(user_flags: list[str]) -> int:
    """Return how many processes share the training of each direction, on all machines."""
    asked, _ = _take(user_flags, "--distributed-world-size")
    return int(asked) if asked and asked.isdecimal() else 1


def local_workers(args: Namespace, meeting_place: Path) -> list[list[str]]:
    """Return the extra flags of each process to start. fairseq does that itself only on GPUs."""
    if args.distributed_world_size == 1 or not args.cpu:
        return [[]]
    shared = ["--distributed-backend", "gloo", "--distributed-no-spawn"]
    if args.distributed_init_method:  # the others are on other machines
        return [shared]
    shared += ["--distributed-init-method", f"file://{meeting_place}"]
    return [[*shared, "--distributed-rank", str(n)] for n in range(args.distributed_world_size)]


def teacher_flags(user_flags: list[str], family: str) -> list[str]:
    """Return the user's flags for the first model of ``--labels self``, which only translates."""
    _, others = _take(user_flags, "--alignment-layer")
    return [*others, "--alignment-lambda", "0", *_UNSUPERVISED[family].split()]


def parse(arguments: list[str]) -> Namespace:
    """Read a command line as ``fairseq-train`` will, and refuse what it would."""

    def refuse(message: str) -> NoReturn:
        raise UsageError(f"fairseq-train would refuse the flags after --: {message}")

    patches.install()
    parser = options.get_training_parser()
    parser.error = refuse
    args: Namespace = options.parse_args_and_arch(parser, arguments)
    if args.criterion != CRITERION_NAME or not hasattr(args, "alignment_null"):
        refuse(
            f"a model folder needs --arch {MODEL_NAME} or {LSTM_NAME}, and --criterion "
            f"{CRITERION_NAME}. For the translation loss alone, pass --labels none"
        )
    if args.arch == HF_NAME and args.hf_model:  # whose weights are slow to load
        return args
    try:
        with torch.device("meta"):  # only to check the network's options
            TranslationTask(TranslationConfig(), Dictionary(), Dictionary()).build_model(args)
    except UsageError:
        raise
    except (AssertionError, ValueError) as error:
        refuse(str(error))
    return args


def check_user_flags(flags: list[str]) -> None:
    """Refuse flags after ``--`` that `train` must set itself."""
    for flag in flags:
        if flag.partition("=")[0] in _RESERVED:
            raise UsageError(f"`train` sets {flag} itself, so it cannot come after --")
