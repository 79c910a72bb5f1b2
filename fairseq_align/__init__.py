"""Translate, and say which source word each target word came from.

>>> model = fairseq_align.load("model/")
>>> model.align("the blue house", "la maison bleue").links
>>> model.translate(["the blue house"])[0].text
"""

import logging
import sys
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairseq_align.errors import InputError, UsageError
    from fairseq_align.links.link import Link
    from fairseq_align.pipeline.loading import load
    from fairseq_align.pipeline.model import Model
    from fairseq_align.text.results import Alignment, Translation

__all__ = ["Alignment", "InputError", "Link", "Model", "Translation", "UsageError", "load"]

# Imported on first use, so that commands without a model never pay for torch.
_HOMES = {
    "Alignment": "text.results",
    "InputError": "errors",
    "Link": "links.link",
    "Model": "pipeline.model",
    "Translation": "text.results",
    "UsageError": "errors",
    "load": "pipeline.loading",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Importing fairseq would set up the caller's logging, unless that has a handler already.
    placeholder = logging.NullHandler()
    logging.root.addHandler(placeholder)
    try:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    finally:
        logging.root.removeHandler(placeholder)


if "fairseq" in sys.modules:  # as when fairseq imports a --user-dir
    import_module(f"{__name__}.patches").install()
