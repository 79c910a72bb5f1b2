"""Patches to functions of fairseq that cannot be replaced through a registry."""

import ast
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any

import torch
from fairseq import utils
from fairseq.trainer import Trainer

from fairseq_align.errors import InputError
from fairseq_align.generation.printed import PrintedLinks
from fairseq_align.links.formats import parse_pharaoh
from fairseq_align.schedules.fitted import FittedSchedule

_stock_replace_unk = utils.replace_unk
_stock_load_align_dict = utils.load_align_dict
_stock_lr_step_update = Trainer.lr_step_update
_previous_excepthook = sys.excepthook

# Warnings about how fairseq calls torch. A user can do nothing about them.
_IGNORED_WARNINGS = (
    "Support for mismatched key_padding_mask and attn_mask",
    "'pin_memory' argument is set as true but no accelerator",
    "`torch.cuda.amp.autocast(args...)` is deprecated",
    "`broadcast_buffers` is deprecated",
)


def parse_alignment(line: str) -> torch.Tensor:
    """Read a line of links for ``fairseq-preprocess``, which fails on possible links like ``1p2``.

    A possible link counts as a link.
    """
    try:
        links = dict.fromkeys(link[:2] for link in parse_pharaoh(line.removeprefix("\ufeff")))
    except ValueError as error:
        raise InputError(f"in the line of links {line.strip()[:60]!r}: {error}") from None
    return torch.tensor(list(links), dtype=torch.int32).flatten()


def replace_unk(hypo_str: str, src_str: str, alignment: Any, *args: Any) -> str:
    """Skip fairseq's ``--replace-unk``, which crashes on links. Our generator has applied it."""
    if isinstance(alignment, PrintedLinks):
        return hypo_str
    return _stock_replace_unk(hypo_str, src_str, alignment, *args)


def load_align_dict(replace_unk: Any) -> dict[str, str] | None:
    """Load the dictionary of ``--replace-unk``, whose value is "@@ " if it names no file."""
    return {} if replace_unk == "@@ " else _stock_load_align_dict(replace_unk)


@contextmanager
def literals_only() -> Iterator[None]:
    """Stop fairseq from running the options in a checkpoint as code, through ``eval``."""
    utils.eval = ast.literal_eval
    try:
        yield
    finally:
        del utils.eval


def lr_step_update(trainer: Trainer) -> float:
    """Update the learning rate, and the time limit if the schedule has lowered it.

    fairseq's training loop reads that limit again at every update.
    """
    rate = _stock_lr_step_update(trainer)
    if isinstance(trainer.lr_scheduler, FittedSchedule):
        trainer.cfg.optimization.stop_time_hours = trainer.lr_scheduler.hours
    return rate


def excepthook(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    """Print a user's mistake as one line, with no traceback."""
    if isinstance(error, InputError):
        print(f"error: {error}", file=sys.stderr)
    else:
        _previous_excepthook(kind, error, trace)


def apply() -> None:
    """Replace fairseq's functions with those of this module."""
    utils.parse_alignment = parse_alignment
    utils.replace_unk = replace_unk
    utils.load_align_dict = load_align_dict
    Trainer.lr_step_update = lr_step_update
    if os.path.basename(sys.argv[0]).startswith("fairseq-"):  # and not a user's own program
        sys.excepthook = excepthook
    for message in _IGNORED_WARNINGS:
        warnings.filterwarnings("ignore", re.escape(message))
