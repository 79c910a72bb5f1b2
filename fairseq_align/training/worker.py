"""Run ``fairseq-train`` as a child process that exits if its parent is killed."""

import gc
import os
import sys
from threading import Thread


def _exit_with_parent() -> None:
    os.read(0, 1)  # returns when stdin closes, which it does when the parent ends
    os._exit(1)


def main() -> None:
    """Train with the arguments of this process."""
    Thread(target=_exit_with_parent, daemon=True).start()
    sys.argv[0] = "fairseq-train"

    # Importing makes many objects and little garbage, so the garbage collector should skip them.
    gc.disable()
    from fairseq_cli.train import cli_main

    gc.freeze()
    gc.set_threshold(50_000)  # torch imports as much again when the optimizer is made
    gc.enable()
    try:
        cli_main()
    finally:
        # Freezing shortens the exit, but triton prints warnings if its objects are not freed.
        if "triton" in sys.modules:
            gc.unfreeze()
        else:
            gc.freeze()


if __name__ == "__main__":
    main()
