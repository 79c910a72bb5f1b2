"""Loading fairseq checkpoints, and averaging them into one that is fit to share."""

import io
import math
import os
import pickle
import zipfile
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from fairseq import checkpoint_utils

from fairseq_align import patches
from fairseq_align.aligners.nmt.saved_task import Languages, RequestedLanguages, restore_task
from fairseq_align.errors import InputError
from fairseq_align.generation.frame import Frame
from fairseq_align.models.architectures import ARCHITECTURES, FAMILIES, HF_NAME
from fairseq_align.models.hf.files import TranslatorSpec
from fairseq_align.patches.checkpoints import set_refiner_apart
from fairseq_align.patches.functions import literals_only

# A network that knows only how common each token is has a loss of about 75% of that of a
# uniform distribution.
_UNLEARNED_LOSS = 0.7
# Options that name files on the machine that did the training.
_PATH_OPTIONS = {
    "data": ".",
    "save_dir": "checkpoints",
    "restore_file": "checkpoint_last.pt",
    **dict.fromkeys(["finetune_from_model", "gold", "log_file", "tensorboard_logdir"]),
    **dict.fromkeys(["encoder_embed_path", "decoder_embed_path", "sentencepiece_model"]),
}


class Network(NamedTuple):
    """A loaded checkpoint.

    Attributes:
        frames: the special tokens around a sentence, for each direction that it translates.
        data: the folder of its dictionaries.
        has_learned: false if it had too little training to translate.
    """

    model: Any
    frames: dict[Languages, Frame]
    data: Path
    has_learned: bool


@contextmanager
def _reading(path: Path, fault: str = "is not a fairseq checkpoint") -> Iterator[None]:
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint")
    try:
        yield
    except InputError:
        raise
    except pickle.UnpicklingError:
        raise InputError(f"{path} is not a checkpoint, or holds code, which is never run") from None
    except Exception as error:  # torch and fairseq have no one error for a bad file
        cause = str(error).partition("\n")[0][:120]
        raise InputError(f"{path} is damaged, or {fault} ({cause})") from None


def _require_intact(path: Path) -> None:
    """torch writes a checksum of each tensor, unless it is told not to, but never checks one."""
    if not zipfile.is_zipfile(path):  # as before torch 1.6
        return
    with zipfile.ZipFile(path) as archive:
        if any(entry.CRC for entry in archive.infolist()) and archive.testzip():
            raise InputError(f"{path} is damaged: it fails its own checksum. Copy it again")


def load_network(
    path: Path,
    data: Path | None,
    device: str,
    ours_only: bool = False,
    requested: RequestedLanguages | None = None,
    translator: TranslatorSpec | None = None,
) -> Network:
    """Load a checkpoint for inference.

    Args:
        data: the folder of its dictionaries; by default, the one that it was trained on.
        ours_only: refuse other architectures, some of which run text from their checkpoints.
        translator: where its pretrained translator is now, if it has one.
    """
    patches.install()
    with _reading(path):
        _require_intact(path)
        state = checkpoint_utils.load_checkpoint_to_cpu(str(path))
        cfg = state["cfg"]
        if ours_only and cfg.model._name not in FAMILIES:
            raise InputError(
                f"{path} is not a {' or '.join(ARCHITECTURES)} network, as a model folder's must be"
            )
        if translator:
            vars(cfg.model).update(translator.options())
        data = data or Path(cfg.task.data.split(os.pathsep)[0])
    remedy = "Copy the folder again" if ours_only else "Name its data folder with --data"
    with _reading(path, f"does not fit the dictionaries in {data}"), literals_only():
        task, frames = restore_task(path, cfg.task, data, requested or RequestedLanguages(), remedy)
        (model,), _ = checkpoint_utils.load_model_ensemble([str(path)], task=task, state=state)
    model.make_generation_fast_()
    uniform_loss = math.log2(len(task.target_dictionary))
    has_learned = cfg.model._name == HF_NAME or _loss(state) < _UNLEARNED_LOSS * uniform_loss
    return Network(model.to(device), frames, data, has_learned)


def _loss(state: dict[str, Any]) -> float:
    """Return the validation loss in bits a token, or else the last batch's, or else 0."""
    extra, cfg = state["extra_state"], state["cfg"]
    if cfg.optimization.sentence_avg:
        return 0
    if cfg.checkpoint.best_checkpoint_metric in ("loss", "nll_loss") and extra.get("val_loss"):
        return float(extra["val_loss"])
    meters = extra.get("metrics", {}).get("default", ())
    return next((float(saved["val"] or 0) for _, name, _, saved in meters if name == "loss"), 0)


def save_average(
    paths: Sequence[Path], destination: Path, languages: tuple[str, str] | None = None
) -> Any:
    """Save the mean of the weights, without optimiser or local paths. Return its options.

    Args:
        languages: its source and target, in case it was trained without ``-s`` and ``-t``.
    """
    state = read_state(paths[0])
    if not state.get("cfg"):
        raise InputError(f"{paths[0]} is from fairseq 0.10 or before. Train it on for one update")
    if languages:
        state["cfg"]["task"].update(source_lang=languages[0], target_lang=languages[1])
    if isinstance(options := state["cfg"]["model"], dict):  # from fairseq-hydra-train
        task = state["cfg"]["task"]  # CTranslate2 looks for it among the model's options
        state["cfg"]["model"] = Namespace(**{**task, **options}, task=task["_name"])
    weights = state["model"]
    names = [name for name, tensor in weights.items() if tensor.is_floating_point()]
    sums = {name: weights[name].float().clone() for name in names}
    for path in paths[1:]:
        other = read_state(path)["model"]
        for name in names:
            sums[name] += other[name]
    for name in names:
        weights[name].copy_(sums[name] / len(paths))  # in place, so shared embeddings stay shared

    set_refiner_apart(state)
    state.pop("last_optimizer_state", None)
    for section in state["cfg"].values():
        options = section if isinstance(section, dict) else getattr(section, "__dict__", {})
        options.update({name: _PATH_OPTIONS[name] for name in options.keys() & _PATH_OPTIONS})
    write_state(state, destination)
    return state["cfg"]["model"]


def write_state(state: Any, destination: Path) -> None:
    """Undo `read_state`."""
    content = io.BytesIO()
    torch.save(state, content)  # writing a file, it would hide a full disk behind another error
    destination.write_bytes(content.getbuffer())


def read_state(path: Path) -> Any:
    """Return a checkpoint as it was saved, without building its network."""
    with _reading(path):
        _require_intact(path)
        return torch.load(path, map_location="cpu", weights_only=True)
