"""Word alignment, by models that can translate too.

>>> model = fairseq_align.load("labse")  # a pretrained encoder, which needs no corpus
>>> model = fairseq_align.train(pairs, out="model", networks=False)  # later: load("model")
>>> model.align("the blue house", "la maison bleue").links
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

import _fairseq_align_hook
from fairseq_align.runtime.importing import heavy_imports

if TYPE_CHECKING:
    from fairseq_align.apps.checking import Check
    from fairseq_align.apps.dictionary import Entry, lexicon
    from fairseq_align.apps.file_projection import project_file
    from fairseq_align.apps.parts import Part
    from fairseq_align.apps.projection import (
        LabelProjection,
        ProjectedSpan,
        Projection,
        SpanProjection,
        project,
        project_labels,
        project_spans,
    )
    from fairseq_align.apps.scoring import score, symmetrize
    from fairseq_align.apps.term_extraction import Term, term_list
    from fairseq_align.errors import InputError, UsageError
    from fairseq_align.formats.sentence_groups import SentenceGroup, write_sentence_groups
    from fairseq_align.formats.text_files import read_pairs
    from fairseq_align.links.link import Link
    from fairseq_align.links.score import Score
    from fairseq_align.model import Model, from_encoder, load
    from fairseq_align.text.results import Alignment, Translation
    from fairseq_align.training.api import label, prepare, train
    from fairseq_align.view.output import write_view

__all__ = [
    "Alignment",
    "Check",
    "Entry",
    "InputError",
    "LabelProjection",
    "Link",
    "Model",
    "Part",
    "ProjectedSpan",
    "Projection",
    "Score",
    "SentenceGroup",
    "SpanProjection",
    "Term",
    "Translation",
    "UsageError",
    "from_encoder",
    "label",
    "lexicon",
    "load",
    "prepare",
    "project",
    "project_file",
    "project_labels",
    "project_spans",
    "read_pairs",
    "score",
    "symmetrize",
    "term_list",
    "train",
    "write_sentence_groups",
    "write_view",
]

# Each name is imported on first use, so that a command loads only the libraries that it needs.
_MODULES = {
    "Alignment": "text.results",
    "Check": "apps.checking",
    "Entry": "apps.dictionary",
    "InputError": "errors",
    "LabelProjection": "apps.projection",
    "Link": "links.link",
    "Model": "model",
    "Part": "apps.parts",
    "ProjectedSpan": "apps.projection",
    "Projection": "apps.projection",
    "Score": "links.score",
    "SentenceGroup": "formats.sentence_groups",
    "SpanProjection": "apps.projection",
    "Term": "apps.term_extraction",
    "Translation": "text.results",
    "UsageError": "errors",
    "from_encoder": "model",
    "label": "training.api",
    "lexicon": "apps.dictionary",
    "load": "model",
    "prepare": "training.api",
    "project": "apps.projection",
    "project_file": "apps.file_projection",
    "project_labels": "apps.projection",
    "project_spans": "apps.projection",
    "read_pairs": "formats.text_files",
    "score": "apps.scoring",
    "symmetrize": "apps.scoring",
    "term_list": "apps.term_extraction",
    "train": "training.api",
    "write_sentence_groups": "formats.sentence_groups",
    "write_view": "view.output",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with heavy_imports():
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


class _Package(ModuleType):
    """Pickles as its name.

    `datasets.map` hashes a function, and the modules that it uses, with dill. Outside
    site-packages, as in an editable install, dill would pickle all that a plain module holds.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.__name__,)


sys.modules[__name__].__class__ = _Package

# Python has not read our .pth file after `%pip install`, with `--target`, or by PYTHONPATH.
_fairseq_align_hook.install()
if "fairseq" in sys.modules:  # as when fairseq imports a --user-dir
    import_module(f"{__name__}.patches").install()
