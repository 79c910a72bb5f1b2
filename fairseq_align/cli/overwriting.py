"""Refusing an output that would replace an input, by whatever path or link it is named."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fairseq_align.errors import UsageError

_OUTPUTS = ("out", "forward_out", "reverse_out", "plot")
_INPUTS = (
    *("source", "target", "file", "text", "terms"),
    *("links", "hypothesis", "gold", "compare", "forward", "reverse"),
    *("model", "data", "sentencepiece_model", "bpe_codes", "subwords", "target_subwords", "scores"),
)
# The files of a model folder or a data folder. Users may keep their results beside these.
_PARTS = (
    *("manifest.json", "prepared.json", "config.json", "*vocabulary.json", "reverse/*"),
    *("*.pt", "*.npz", "*.bin", "*.idx", "*.model", "dict.*.txt", "bpecodes"),
)


def require_inputs_kept(args: Namespace) -> None:
    """Raise an error if an output among the arguments of any command is also an input."""
    for name in _OUTPUTS:
        output = getattr(args, name, None)
        if output in (None, "-") or not os.path.isfile(output):
            continue
        for path in _inputs(args):
            with suppress(OSError):  # the reader of that file will report the cause
                if os.path.samestat(os.stat(output), os.stat(0 if path == "-" else path)):
                    flag, read = name.replace("_", "-"), "on stdin" if path == "-" else path
                    raise UsageError(
                        f"--{flag} would replace the input {read}. Choose another file"
                    )


def _inputs(args: Namespace) -> Iterator[str]:
    for name in _INPUTS:
        value = getattr(args, name, None)
        for given in value if isinstance(value, list) else [value]:
            if not isinstance(given, str | Path):
                continue
            yield from dict.fromkeys([str(given), *str(given).split(os.pathsep)])
            if os.path.isdir(given):
                yield from (str(file) for part in _PARTS for file in Path(given).glob(part))
