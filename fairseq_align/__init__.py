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
    from fairseq_align.uses.dictionary import Entry, lexicon
    from fairseq_align.uses.projection import LabelProjection, Projection, project, project_labels
    from fairseq_align.view.output import write_view

__all__ = [
    "Alignment",
    "Entry",
    "InputError",
    "LabelProjection",
    "Link",
    "Model",
    "Projection",
    "Translation",
    "UsageError",
    "lexicon",
    "load",
    "project",
    "project_labels",
    "write_view",
]

# Imported on first use, so that commands without a model never pay for torch.
_HOMES = {
    "Alignment": "text.results",
    "Entry": "uses.dictionary",
    "InputError": "errors",
    "LabelProjection": "uses.projection",
    "Link": "links.link",
    "Model": "pipeline.model",
    "Projection": "uses.projection",
    "Translation": "text.results",
    "UsageError": "errors",
    "lexicon": "uses.dictionary",
    "load": "pipeline.loading",
    "project": "uses.projection",
    "project_labels": "uses.projection",
    "write_view": "view.output",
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
