"""Runs ``fairseq-train``, and ends when its stdin closes, as it does if the parent is killed."""

import os
import sys
from threading import Thread


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    Thread(target=_exit_with_parent, daemon=True).start()
    sys.argv[0] = "fairseq-train"

    from fairseq_cli.train import cli_main

    cli_main()
