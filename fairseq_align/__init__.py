"""Word alignment, by models that can translate too.

>>> model = fairseq_align.train(pairs, out="model", networks=False)  # or load("model")
>>> model = fairseq_align.from_encoder()  # which needs no corpus
>>> model.align("the blue house", "la maison bleue").links
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

import _fairseq_align_hook
from fairseq_align.runtime.importing import heavy_imports

if TYPE_CHECKING:
    from fairseq_align.apps.dictionary import Entry, lexicon
    from fairseq_align.apps.projection import LabelProjection, Projection, project, project_labels
    from fairseq_align.apps.scoring import score, symmetrize
    from fairseq_align.errors import InputError, UsageError
    from fairseq_align.inference.loading import from_encoder, load
    from fairseq_align.inference.model import Model
    from fairseq_align.links.link import Link
    from fairseq_align.links.score import Score
    from fairseq_align.text.results import Alignment, Translation
    from fairseq_align.training.api import train
    from fairseq_align.view.output import write_view

__all__ = [
    "Alignment",
    "Entry",
    "InputError",
    "LabelProjection",
    "Link",
    "Model",
    "Projection",
    "Score",
    "Translation",
    "UsageError",
    "from_encoder",
    "lexicon",
    "load",
    "project",
    "project_labels",
    "score",
    "symmetrize",
    "train",
    "write_view",
]

# Imported on first use, so that each command pays only for the libraries that it needs.
_HOMES = {
    "Alignment": "text.results",
    "Entry": "apps.dictionary",
    "InputError": "errors",
    "LabelProjection": "apps.projection",
    "Link": "links.link",
    "Model": "inference.model",
    "Projection": "apps.projection",
    "Score": "links.score",
    "Translation": "text.results",
    "UsageError": "errors",
    "from_encoder": "inference.loading",
    "lexicon": "apps.dictionary",
    "load": "inference.loading",
    "project": "apps.projection",
    "project_labels": "apps.projection",
    "score": "apps.scoring",
    "symmetrize": "apps.scoring",
    "train": "training.api",
    "write_view": "view.output",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with heavy_imports():
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


# Python has not read our .pth file after `%pip install`, with `--target`, or by PYTHONPATH.
_fairseq_align_hook.install()
if "fairseq" in sys.modules:  # as when fairseq imports a --user-dir
    import_module(f"{__name__}.patches").install()
