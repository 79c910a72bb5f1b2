"""Choosing where a network runs."""

import torch

from fairseq_align.errors import UsageError
from fairseq_align.runtime.streaming import cores


def choose_device(device: str | None) -> str:
    """Return `device` if it exists. For None, return a GPU if there is one, or else the CPU."""
    if torch.get_num_threads() > cores():  # torch counts cores that a container may not use
        torch.set_num_threads(cores())
    if device is None:
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError):
        raise UsageError(f"there is no device {device!r} here. Pass --device cpu") from None
    return device


def training_device(device: str | None) -> str:
    """Return the device that `choose_device` gives, unless fairseq cannot train on it."""
    device = choose_device(device)
    if torch.device(device).type not in ("cpu", "cuda"):
        raise UsageError(f"fairseq cannot train on {device}. Pass --device cpu, or a cuda device")
    return device
