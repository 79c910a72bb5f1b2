"""The options for translating. They are apart from the translator, which imports torch."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from fairseq_align.files.reading import TextFile

Terms = str | os.PathLike[str] | TextFile | Mapping[str, str]


@dataclass(frozen=True)
class TranslateOptions:
    """The keyword arguments of `Model.translate`, which describes them.

    Attributes:
        all_cores: whether a long file may use worker processes.
        prints_bare_indices: whether the caller prints links without their words, which is refused
            for a script without spaces.
    """

    reverse: bool = False
    beam: int | None = None
    terms: Terms | None = None
    copy_names: bool = False
    markup: bool | None = None
    tokenize: bool | None = None
    symmetrize: str | None = None
    threshold: float | None = None
    all_cores: bool = False
    prints_bare_indices: bool = False
