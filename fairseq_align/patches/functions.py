"""Mends to functions of fairseq that no registry reaches."""

import ast
import os
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any

import torch
from fairseq import options, utils
from fairseq.file_io import PathManager
from fairseq.trainer import Trainer

from fairseq_align.errors import InputError
from fairseq_align.files.writing import atomically
from fairseq_align.generation.printed import PrintedLinks
from fairseq_align.links.formats import parse_pharaoh
from fairseq_align.tasks.translation import TASK_NAME

_stock_replace_unk = utils.replace_unk
_stock_load_align_dict = utils.load_align_dict
_stock_get_parser = options.get_parser
_stock_copy = PathManager.copy
_stock_load_checkpoint = Trainer.load_checkpoint
_previous_excepthook = sys.excepthook


def parse_alignment(line: str) -> torch.Tensor:
    """``fairseq-preprocess`` fails on possible links such as ``1p2``. They count as links."""
    try:
        links = dict.fromkeys(link[:2] for link in parse_pharaoh(line.removeprefix("\ufeff")))
    except ValueError as error:
        raise InputError(f"in the line of links {line.strip()[:60]!r}: {error}") from None
    return torch.tensor(list(links), dtype=torch.int32).flatten()


def replace_unk(hypo_str: str, src_str: str, alignment: Any, *args: Any) -> str:
    """``--replace-unk`` crashes on links. Our generator has done the replacing already."""
    if isinstance(alignment, PrintedLinks):
        return hypo_str
    return _stock_replace_unk(hypo_str, src_str, alignment, *args)


def load_align_dict(replace_unk: Any) -> dict[str, str] | None:
    """A bare ``--replace-unk`` arrives as "@@ ", which is then opened as a file."""
    return {} if replace_unk == "@@ " else _stock_load_align_dict(replace_unk)


@contextmanager
def literals_only() -> Iterator[None]:
    """Stop fairseq from passing text to ``eval``, as it does with a checkpoint's options."""
    utils.eval = ast.literal_eval
    try:
        yield
    finally:
        del utils.eval


def get_parser(desc: str, default_task: str | None = TASK_NAME) -> ArgumentParser:
    """``fairseq-validate`` has no default task, and raises KeyError."""
    return _stock_get_parser(desc, default_task or TASK_NAME)


def copy(src_path: str, dst_path: str, overwrite: bool = False) -> Any:
    """A run that is killed while copying leaves half of ``checkpoint_last.pt``."""
    if not (overwrite and os.path.isfile(src_path)):
        return _stock_copy(src_path, dst_path, overwrite)
    with atomically(Path(dst_path)) as draft:
        return _stock_copy(src_path, str(draft), overwrite)


def load_checkpoint(trainer: Trainer, *args: Any, reset_meters: bool = False, **kwargs: Any) -> Any:
    """Fine-tuning counts the earlier model's hours towards ``--stop-time-hours``."""
    state = _stock_load_checkpoint(trainer, *args, reset_meters=reset_meters, **kwargs)
    if reset_meters:
        trainer._previous_training_time = 0
    return state


def excepthook(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    """fairseq's commands would bury a user's mistake in a traceback."""
    if isinstance(error, InputError) and os.path.basename(sys.argv[0]).startswith("fairseq-"):
        print(f"error: {error}", file=sys.stderr)
    else:
        _previous_excepthook(kind, error, trace)


def mend() -> None:
    utils.parse_alignment = parse_alignment
    utils.replace_unk = replace_unk
    utils.load_align_dict = load_align_dict
    options.get_parser = get_parser
    PathManager.copy = staticmethod(copy)
    Trainer.load_checkpoint = load_checkpoint
    sys.excepthook = excepthook
    # About how fairseq calls torch, which no user can change.
    warnings.filterwarnings("ignore", "Support for mismatched key_padding_mask and attn_mask")
