"""Choosing where a network runs."""

import torch

from fairseq_align.errors import UsageError


def choose_device(device: str | None) -> str:
    if device is None:
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError):
        raise UsageError(f"there is no device {device!r} here. Try cpu") from None
    return device


def training_device(device: str | None) -> str:
    device = choose_device(device)
    if torch.device(device).type not in ("cpu", "cuda"):
        raise UsageError(f"fairseq cannot train on {device}. Pass --device cpu, or a cuda device")
    return device
