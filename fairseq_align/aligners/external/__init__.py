"""Word aligners from other projects, which can align only the corpus that they learn from.

To add one, add a module NAME with a function ``NAME_links(corpus)``, which yields the forward and
the reverse links of each pair. ``label --aligner`` and ``train --labels`` then offer it. A module
with an underscore in its name is a helper of the others.
"""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from itertools import starmap
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairseq_align.aligners.interface import DirectedLinks
    from fairseq_align.text.parallel import Corpus


def external_aligners() -> list[str]:
    """Return their names, without importing any."""
    return [module.name for module in pkgutil.iter_modules(__path__) if "_" not in module.name]


def external_links(name: str, corpus: "Corpus") -> Iterator["DirectedLinks"]:
    """Run the aligner `name`, and yield its links for each pair of `corpus`."""
    from fairseq_align.aligners.interface import DirectedLinks  # imports numpy

    run = getattr(import_module(f"{__name__}.{name}"), f"{name}_links")
    return starmap(DirectedLinks, run(corpus))
