"""Corrections to a parsed command line. The start-up hook calls `correct`."""

from argparse import Namespace
from collections.abc import Sequence
from importlib.util import find_spec

from fairseq_align.models.served_tasks import SERVED
from fairseq_align.tasks.inference import Pending


def correct(args: Namespace, given: Sequence[str]) -> None:
    """Undo in `args` what fairseq's parser makes of ``--bf16`` and ``--replace-unk``."""
    # fairseq takes --bf16 to mean a TPU, although its trainer needs none.
    if getattr(args, "bf16", False) and "--tpu" not in given and find_spec("torch_xla") is None:
        args.tpu = False
    # fairseq-generate allows --replace-unk only on raw text, but our generator does the replacing.
    replaces = getattr(args, "replace_unk", None) is not None
    if replaces and args.task in SERVED and args.dataset_impl != "raw":
        Pending.replace_unk, args.replace_unk = args.replace_unk, None
