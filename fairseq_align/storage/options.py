"""The options for loading a model."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fairseq_align.links.choice import DEFAULT_HEADS, HeadChoice


@dataclass(frozen=True)
class LoadOptions:
    """The keyword arguments of `fairseq_align.load`, which describes them.

    Attributes:
        text_languages: those that the names of the text's files suggest. They choose the direction
            of a multilingual checkpoint or a pretrained translator if `languages` does not.
        reverse: whether checkpoints that all have one direction are the reverse direction.
        tokenize: whether an encoder alone tokenizes by default.
    """

    device: str | None = None
    network_only: bool = False
    encoder: str | bool | None = None
    precision: str = "float32"
    heads: HeadChoice = DEFAULT_HEADS
    check_languages: bool = True
    data: Path | None = None
    sentencepiece_model: Path | None = None
    bpe_codes: Path | None = None
    languages: tuple[str, str] | None = None
    text_languages: tuple[str, str] | None = None
    reverse: bool = False
    tokenize: bool = False

    def with_absolute_paths(self) -> "LoadOptions":
        """Return options that mean the same in any working directory."""
        paths = {name: getattr(self, name) for name in ("data", "sentencepiece_model", "bpe_codes")}
        absolute: dict[str, Any] = {name: path.absolute() for name, path in paths.items() if path}
        if isinstance(self.encoder, str) and os.path.isdir(self.encoder):
            absolute["encoder"] = os.path.abspath(self.encoder)
        return replace(self, **absolute)
