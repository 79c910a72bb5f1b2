"""Patches to how fairseq saves and loads checkpoints."""

import os
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils, utils
from fairseq.file_io import PathManager
from fairseq.trainer import Trainer

from fairseq_align.files.writing import atomically
from fairseq_align.models.served_tasks import Served
from fairseq_align.models.transformer_align import REFINER
from fairseq_align.tasks.fine_tuning import check_parent, check_translator

_stock_copy = PathManager.copy
_stock_move_to_cpu = utils.move_to_cpu
_stock_read = checkpoint_utils.load_checkpoint_to_cpu
_stock_load_checkpoint = Trainer.load_checkpoint


def copy(src_path: str, dst_path: str, overwrite: bool = False) -> Any:
    """Copy a file atomically, so that a killed run never leaves half of ``checkpoint_last.pt``."""
    if not (overwrite and os.path.isfile(src_path)):
        return _stock_copy(src_path, dst_path, overwrite)
    with atomically(Path(dst_path)) as draft:
        return _stock_copy(src_path, str(draft), overwrite)


def move_to_cpu(sample: Any) -> Any:
    """Move every tensor in `sample` to the CPU, and keep tied weights tied.

    fairseq converts a tensor once for each name that it has. A checkpoint from a GPU or from half
    precision would then hold three copies of shared embeddings.
    """
    moved: dict[tuple[Any, ...], torch.Tensor] = {}

    def move(tensor: torch.Tensor) -> torch.Tensor:
        if tensor.is_sparse or tensor.device.type == "xla":  # these have no address to compare
            return _stock_move_to_cpu([tensor])[0]
        place = tensor.device, tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()
        if place not in moved:
            moved[place] = _stock_move_to_cpu([tensor])[0]
        return moved[place]

    return utils.apply_to_sample(move, sample)


def set_refiner_apart(state: dict[str, Any]) -> None:
    """Move the refiner's weights out of ``state["model"]``, to a key of their own.

    Stock fairseq and CTranslate2 refuse weights that they do not know, but ignore other keys.
    """
    weights = state["model"]
    if names := [name for name in weights if name.startswith(f"{REFINER}.")]:
        state[REFINER] = {name: weights.pop(name) for name in names}


def read(path: str, *args: Any, **options: Any) -> Any:
    """Load a checkpoint, and put back any weights that `set_refiner_apart` has moved."""
    state = _stock_read(path, *args, **options)
    state["model"].update(state.pop(REFINER, {}))
    return state


def load_checkpoint(
    trainer: Trainer, filename: str, *args: Any, reset_meters: bool = False, **options: Any
) -> Any:
    """Load a checkpoint for training, with two corrections for fine-tuning.

    fairseq accepts any weights of the right size, so the dictionaries and the architecture are
    checked here. It also counts the earlier model's training time towards ``--stop-time-hours``.
    """

    def read_checked(path: str, *args: Any, **options: Any) -> Any:
        state = read(path, *args, **options)
        check_translator(path, state, trainer.get_model())
        if path == trainer.cfg.checkpoint.finetune_from_model and isinstance(trainer.task, Served):
            check_parent(path, state, trainer.task, trainer.get_model())
        return state

    checkpoint_utils.load_checkpoint_to_cpu = read_checked
    try:
        state = _stock_load_checkpoint(
            trainer, filename, *args, reset_meters=reset_meters, **options
        )
    finally:
        checkpoint_utils.load_checkpoint_to_cpu = read
    if reset_meters:
        trainer._previous_training_time = 0
    return state


def apply() -> None:
    """Replace fairseq's functions with those of this module."""
    PathManager.copy = staticmethod(copy)
    utils.move_to_cpu = move_to_cpu
    checkpoint_utils.load_checkpoint_to_cpu = read
    Trainer.load_checkpoint = load_checkpoint
