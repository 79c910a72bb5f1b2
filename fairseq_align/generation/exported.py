"""Translating subwords with CTranslate2, from the networks that `export` has converted."""

import ctypes
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from fairseq_align.errors import InputError, missing_library
from fairseq_align.generation.search import BEAM_TOKENS, by_length_limit
from fairseq_align.runtime.streaming import cores
from fairseq_align.text.subwords import Pieces

_SPECIAL_TOKENS = ("<s>", "<blank>", "</s>")


def ctranslate2(feature: str) -> Any:
    """Import CTranslate2, or raise an error that says that `feature` needs it."""
    if find_spec("ctranslate2") is None:
        raise missing_library(feature, "ctranslate2")
    return import_module("ctranslate2")


def _require_cublas() -> None:
    """Check for cuBLAS now. CTranslate2 would fail only after it has started to translate."""
    try:
        ctypes.CDLL("libcublas.so.12")
    except OSError:
        raise InputError(
            "an exported model needs cuBLAS 12 on a GPU, and torch for CUDA 13 does not include "
            f"it. Run `{sys.executable} -m pip install nvidia-cublas-cu12` and add its lib "
            "folder to LD_LIBRARY_PATH, or pass --device cpu, or use the model from before `export`"
        ) from None


class ExportedSearch:
    """The exported translator of one direction.

    It is opened on first use, so that aligning does not need CTranslate2.
    """

    def __init__(self, folder: Path, device: torch.device, max_tokens: int) -> None:
        self._folder, self._device, self._max_tokens = folder, device, max_tokens
        self._translator: Any = None

    def best_translations(self, sources: Sequence[Pieces], beam: int) -> list[list[list[str]]]:
        """Return the tokens of each source's translations, best first. An empty source has none."""
        self._translator = self._translator or self._open()
        waiting: dict[int, Any] = {}
        for limit, group in by_length_limit([len(s.tokens) for s in sources]).items():
            results = self._translator.translate_batch(
                [sources[n].tokens for n in group],
                beam_size=beam,
                num_hypotheses=beam,
                max_input_length=0,
                max_decoding_length=min(limit, self._max_tokens),
                max_batch_size=BEAM_TOKENS // beam or 1,
                batch_type="tokens",
                asynchronous=True,
            )
            waiting.update(zip(group, results, strict=True))
        translations: list[list[list[str]]] = [[] for _ in sources]
        for n, pending in waiting.items():
            for tokens in pending.result().hypotheses:
                translations[n].append([t for t in tokens if t not in _SPECIAL_TOKENS])
        return translations

    def _open(self) -> Any:
        library, device = ctranslate2("translating with an exported model"), self._device
        if device.type == "cuda" and sys.platform == "linux":
            _require_cublas()
        # On a CPU, one batch for each core is faster than several threads for one batch.
        threads = {"inter_threads": cores(), "intra_threads": 1} if device.type == "cpu" else {}
        try:
            return library.Translator(
                str(self._folder), device.type, device_index=device.index or 0, **threads
            )
        except (RuntimeError, ValueError, MemoryError) as error:
            remedy = "Export the model again"
            if device.type != "cpu":
                remedy += ", or pass --device cpu"
            raise InputError(
                f"CTranslate2 cannot open {self._folder} ({error}). {remedy}"
            ) from None
