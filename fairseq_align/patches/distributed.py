"""Patches to training with several workers, or on a chosen GPU."""

import sys
from typing import Any

import torch
from fairseq.distributed import utils as distributed
from fairseq.modules.transformer_layer import TransformerEncoderLayerBase
from fairseq.trainer import Trainer
from torch import nn
from torch.nn.parallel import DistributedDataParallel

_stock_trainer_init = Trainer.__init__
_stock_broadcast = distributed._broadcast_object_slow


def data_parallel(module: nn.Module, **options: Any) -> DistributedDataParallel:
    """Wrap `module` in DDP, and make DDP ignore the weights of the encoder's fused code.

    Those weights never get gradients, so DDP would wait for them for ever. They stay in the
    optimiser, because saved optimiser states include them.
    """
    if next(module.parameters()).is_cpu:
        options.update(device_ids=None, output_device=None)
    unused = [
        weight
        for layer in module.modules()
        if isinstance(layer, TransformerEncoderLayerBase)
        for weight in layer.parameters(recurse=False)
        if weight.requires_grad
    ]
    for weight in unused:
        weight.requires_grad = False
    try:
        return DistributedDataParallel(module, **options)
    finally:
        for weight in unused:
            weight.requires_grad = True


def broadcast_object(obj: Any, src_rank: int, group: Any, dist_device: torch.device) -> Any:
    """Send an object to all workers. fairseq uses ``torch.load``, which refuses its configs."""
    if distributed.use_xla():
        return _stock_broadcast(obj, src_rank, group, dist_device)
    box = [obj]
    torch.distributed.broadcast_object_list(box, src_rank, group, dist_device)
    return box[0]


def trainer_init(trainer: Trainer, cfg: Any, *args: Any, **options: Any) -> None:
    """Select the GPU of ``--device-id``, which fairseq ignores when it has only one worker."""
    if torch.cuda.is_available() and not (cfg.common.cpu or cfg.common.tpu):
        torch.cuda.set_device(int(cfg.distributed_training.device_id))
    _stock_trainer_init(trainer, cfg, *args, **options)


def apply() -> None:
    """Replace fairseq's functions with those of this module."""
    # The attribute fairseq.models.distributed_fairseq_model may be a function, and not the module.
    wrapping: Any = sys.modules["fairseq.models.distributed_fairseq_model"]
    wrapping.DistributedDataParallel = data_parallel
    distributed._broadcast_object_slow = broadcast_object
    Trainer.__init__ = trainer_init
