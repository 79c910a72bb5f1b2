"""Importing torch, fairseq and transformers without disturbing the user's program."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

_LOCK = RLock()


@contextmanager
def heavy_imports() -> Iterator[None]:
    """Let one thread at a time import these libraries or load a model, and leave logging as it is.

    The libraries have circular imports, so a second thread could find a module half initialised.
    """
    placeholder = logging.NullHandler()  # fairseq configures the root logger if it has no handler
    with _LOCK:
        logging.root.addHandler(placeholder)
        try:
            yield
        finally:
            logging.root.removeHandler(placeholder)
