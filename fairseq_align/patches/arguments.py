"""Corrections to a parsed command line. The start-up hook calls `correct`."""

from argparse import Namespace
from collections.abc import Sequence
from importlib.util import find_spec

from fairseq_align.models.served_tasks import SERVED
from fairseq_align.tasks.inference import Pending


def correct(args: Namespace, given: Sequence[str]) -> None:
    """Correct how fairseq's parser has read ``--bf16`` and ``--replace-unk``.

    `given` is the command line that `args` was parsed from.
    """
    # fairseq assumes that --bf16 means a TPU, although its trainer works without one.
    if getattr(args, "bf16", False) and "--tpu" not in given and find_spec("torch_xla") is None:
        args.tpu = False
    # fairseq-generate allows --replace-unk only on raw text, but our generator does the replacing.
    replaces = getattr(args, "replace_unk", None) is not None
    if replaces and args.task in SERVED and args.dataset_impl != "raw":
        Pending.replace_unk, args.replace_unk = args.replace_unk, None
