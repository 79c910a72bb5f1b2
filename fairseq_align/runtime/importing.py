"""Importing torch, fairseq and transformers on behalf of a program that is not ours."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

_LOCK = RLock()


@contextmanager
def heavy_imports() -> Iterator[None]:
    """Let one thread at a time import these, or load a model with them, and keep logging as it is.

    Their modules import each other in circles, so a second thread would find some half made.
    """
    placeholder = logging.NullHandler()  # fairseq sets up logging, unless that has a handler
    with _LOCK:
        logging.root.addHandler(placeholder)
        try:
            yield
        finally:
            logging.root.removeHandler(placeholder)
