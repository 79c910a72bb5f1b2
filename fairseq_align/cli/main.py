"""Choosing a subcommand, and turning mistakes into one message and an exit status."""

import atexit
import gc
import logging
import os
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module

from fairseq_align.cli.overwriting import require_inputs_kept
from fairseq_align.errors import InputError, UsageError, naming_missing_libraries
from fairseq_align.runtime.version import version

COMMANDS = {
    "train": "train a word alignment model on parallel text",
    "align": "align the words of sentence pairs with a model",
    "align-sentences": "pair the sentences of a document with those of its translation",
    "translate": "translate, and align each translation with its source",
    "check": "score each pair, and flag omissions, additions and other bad translations",
    "prepare": "make a data folder for fairseq-train",
    "label": "align the words of a corpus by training on it, without saving a model",
    "symmetrize": "combine source-to-target links with target-to-source links",
    "score": "compare links with correct (gold) links, and print the alignment error rate (AER)",
    "probe": "score the links of every layer and attention head of a network",
    "view": "draw word alignments, as a page to read and correct them or as a figure",
    "project": "carry tags, labels or spans onto an existing translation",
    "lexicon": "make a bilingual dictionary from links",
    "export": "make a copy of a model that translates faster, with CTranslate2",
    "convert": "rewrite links from other formats in Pharaoh format: 0-0 1-2 2-1",
}
_STATUS_OF_BROKEN_PIPE = 141  # what a shell reports for SIGPIPE, which Windows lacks


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        return prefix + record.getMessage()


def _skip_last_collection() -> None:
    # triton, which torch may import, prints a page of warnings if its objects are not freed.
    if "triton" not in sys.modules:
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, by default the process's own, and return its exit status."""
    if argv is None:  # the process is ours
        # Searching torch's and fairseq's objects for garbage takes a third of a short run.
        gc.set_threshold(50_000)
        atexit.register(_skip_last_collection)
    argv = list(sys.argv[1:] if argv is None else argv)
    listing = "\n".join(f"  {name:<17}{summary}" for name, summary in COMMANDS.items())
    top = ArgumentParser(
        "fairseq-align",
        usage=f"%(prog)s COMMAND [--help] ...\n\n{listing}\n",
        description="Find which source word each word of a translation came from. The link 1-2 "
        "joins source word 1 to target word 2, counted from 0.",
        epilog="To start, run `fairseq-align align labse text.en text.fr`, which needs no training "
        "but downloads a pretrained encoder.",
    )
    asked = argv[:1] == ["--version"]
    top.add_argument("--version", action="version", version=version() if asked else "")
    top.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of those above")
    name = top.parse_args(argv[:1]).command

    command = import_module(f"fairseq_align.cli.{name.replace('-', '_')}")
    summary = COMMANDS[name]
    parser = ArgumentParser(
        f"fairseq-align {name}",
        description=f"{summary[0].upper()}{summary[1:]}.",
        allow_abbrev=False,
    )
    command.add_arguments(parser)
    end = argv.index("--") if name == "train" and "--" in argv else len(argv)
    args = parser.parse_intermixed_args(argv[1:end])
    args.fairseq_flags = argv[end + 1 :]

    _log_to_stderr()
    _exit_cleanly_on_signals()
    try:
        require_inputs_kept(args)
        with naming_missing_libraries(f"`{name}` with these options"):
            command.run(args)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python complains again as it exits
        return _STATUS_OF_BROKEN_PIPE
    except OSError as error:
        print(f"error: {error.filename or 'output'}: {error.strerror or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def _exit_cleanly_on_signals() -> None:
    """Exit through an exception, so that temporary files are removed. Windows has no SIGHUP."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup may have ignored it
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def _log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logger = logging.getLogger("fairseq_align")
    logger.handlers = [handler]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # Importing fairseq would otherwise turn on its own log, at level INFO.
    logging.basicConfig(level=logging.WARNING, stream=sys.stderr)
