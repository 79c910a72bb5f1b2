"""Loading fairseq checkpoints, and making one fit to share."""

import pickle
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from fairseq import checkpoint_utils

from fairseq_align import patches
from fairseq_align.errors import InputError
from fairseq_align.models.architectures import MODEL_NAME
from fairseq_align.tasks.translation import TASK_NAME

_AVERAGE_WITHIN = 0.015  # of the best validation score; checkpoints further behind would do harm
# Options that name files on the machine that did the training.
_PATH_OPTIONS = {
    "data": ".",
    "save_dir": "checkpoints",
    "restore_file": "checkpoint_last.pt",
    **dict.fromkeys(["finetune_from_model", "gold", "log_file", "tensorboard_logdir"]),
    **dict.fromkeys(["encoder_embed_path", "decoder_embed_path", "sentencepiece_model"]),
}


class Network(NamedTuple):
    model: Any
    languages: tuple[str, str]
    data: Path


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint or model folder")
    try:
        yield
    except pickle.UnpicklingError:
        raise InputError(
            f"{path} is not a checkpoint, or holds code, which is never run here"
        ) from None
    except (RuntimeError, EOFError, LookupError, OSError, AttributeError, TypeError) as error:
        cause = str(error).partition("\n")[0][:120]
        raise InputError(f"{path} is damaged, or is not a fairseq checkpoint ({cause})") from None


def load_network(path: Path, data: Path | None, device: str, ours_only: bool = False) -> Network:
    """Load a checkpoint for inference.

    Args:
        data: the folder of its dictionaries; by default, the one that it was trained on.
        ours_only: refuse other architectures, some of which run text from their checkpoints.
    """
    patches.install()
    with _reading(path):
        state = checkpoint_utils.load_checkpoint_to_cpu(str(path), data and {"data": str(data)})
        task = state["cfg"].task
        languages, data = (task.source_lang, task.target_lang), Path(task.data.split(":")[0])
        kinds = (state.get("args"), state["cfg"].model._name, task._name)
    if ours_only and kinds != (None, MODEL_NAME, TASK_NAME):
        raise InputError(f"{path} is not a {MODEL_NAME} network, as a model folder's must be")
    for language in languages:
        if not (data / f"dict.{language}.txt").is_file():
            remedy = "Copy the folder again" if ours_only else "Name its data folder with --data"
            raise InputError(f"{path} needs {data}/dict.{language}.txt, which is missing. {remedy}")
    try:
        (model,), cfg, _ = checkpoint_utils.load_model_ensemble_and_task([str(path)], state=state)
    except RuntimeError as error:
        if "size mismatch" not in str(error):
            raise
        raise InputError(f"the dictionaries in {data} are not those of {path}") from None
    model.make_generation_fast_(need_attn=True)
    return Network(model.to(device), languages, data)


def best_checkpoints(folder: Path, maximize: bool) -> list[Path]:
    """Those kept by ``--keep-best-checkpoints`` that are nearly as good as the best, best first."""
    scores = {
        path: float(match[1])
        for path in folder.glob("checkpoint.best_*.pt")
        if (match := re.search(r"_(\d+\.\d{3})\d*\.pt$", path.name))
    }
    if not scores:
        return [folder / "checkpoint_last.pt"]
    ranked = sorted(scores, key=scores.__getitem__, reverse=maximize)
    best = scores[ranked[0]]
    return [path for path in ranked if abs(scores[path] - best) <= _AVERAGE_WITHIN * best]


def save_average(paths: Sequence[Path], destination: Path) -> Any:
    """Save the mean of the weights, without optimiser or local paths. Give its options."""
    state = _load(paths[0])
    weights = state["model"]
    names = [name for name, tensor in weights.items() if tensor.is_floating_point()]
    sums = {name: weights[name].float().clone() for name in names}
    for path in paths[1:]:
        other = _load(path)["model"]
        for name in names:
            sums[name] += other[name]
    for name in names:
        weights[name].copy_(sums[name] / len(paths))  # in place, so shared embeddings stay shared

    state.pop("last_optimizer_state", None)
    for section in state["cfg"].values():
        options = section if isinstance(section, dict) else getattr(section, "__dict__", {})
        options.update({name: _PATH_OPTIONS[name] for name in options.keys() & _PATH_OPTIONS})
    torch.save(state, destination)
    return state["cfg"]["model"]


def _load(path: Path) -> Any:
    with _reading(path):
        return torch.load(path, map_location="cpu", weights_only=True)
