"""Patches to how fairseq saves checkpoints and goes on from them."""

import os
from pathlib import Path
from typing import Any

from fairseq import checkpoint_utils
from fairseq.file_io import PathManager
from fairseq.trainer import Trainer

from fairseq_align.files.writing import atomically
from fairseq_align.models.served_tasks import Served
from fairseq_align.models.transformer_align import REFINER
from fairseq_align.tasks.fine_tuning import check_parent

_stock_copy = PathManager.copy
_stock_read = checkpoint_utils.load_checkpoint_to_cpu
_stock_load_checkpoint = Trainer.load_checkpoint


def copy(src_path: str, dst_path: str, overwrite: bool = False) -> Any:
    """A run that is killed while copying leaves half of ``checkpoint_last.pt``."""
    if not (overwrite and os.path.isfile(src_path)):
        return _stock_copy(src_path, dst_path, overwrite)
    with atomically(Path(dst_path)) as draft:
        return _stock_copy(src_path, str(draft), overwrite)


def set_refiner_apart(state: dict[str, Any]) -> None:
    """Stock fairseq and CTranslate2 refuse weights that they do not know, but not other keys."""
    weights = state["model"]
    if names := [name for name in weights if name.startswith(f"{REFINER}.")]:
        state[REFINER] = {name: weights.pop(name) for name in names}


def read(path: str, *args: Any, **options: Any) -> Any:
    """Undo `set_refiner_apart`."""
    state = _stock_read(path, *args, **options)
    state["model"].update(state.pop(REFINER, {}))
    return state


def load_checkpoint(
    trainer: Trainer, filename: str, *args: Any, reset_meters: bool = False, **options: Any
) -> Any:
    """Fine-tuning takes any weights of the right size, and counts the earlier model's hours."""

    def read_checked(path: str, *args: Any, **options: Any) -> Any:
        state = read(path, *args, **options)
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
    """Put this module's functions in the place of fairseq's."""
    PathManager.copy = staticmethod(copy)
    checkpoint_utils.load_checkpoint_to_cpu = read
    Trainer.load_checkpoint = load_checkpoint
