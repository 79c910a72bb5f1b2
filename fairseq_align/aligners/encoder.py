"""Links from a pretrained multilingual encoder, after SimAlign (Jalili Sabet et al., 2020)."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairseq_align.aligners import EncoderSpec
from fairseq_align.aligners.interface import Posteriors
from fairseq_align.devices import choose_device
from fairseq_align.errors import InputError, missing_library
from fairseq_align.files.streaming import by_length, runs
from fairseq_align.text.words import Pair, without_surrogates

logger = logging.getLogger(__name__)

_DEPTH = 2 / 3  # layer 8 of 12: those above it turn back to each language's own words
_TEMPERATURE = 0.05
_BATCH_TOKENS, _WINDOW, _MOST_SUBWORDS_IN_A_WORD = 2000, 500, 32
_WORDS_AT_ONCE = 50_000


@contextmanager
def _loading(spec: EncoderSpec) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Give the library and the options of its ``from_pretrained``, and make one error of any."""
    if find_spec("transformers") is None:
        raise missing_library("an encoder", "transformers")
    transformers = import_module("transformers")
    transformers.logging.set_verbosity_error()  # it would list the layers that we leave out
    transformers.logging.disable_progress_bar()
    try:
        yield transformers, {"trust_remote_code": False, "revision": spec.revision or "main"}
    except Exception as error:  # the hub, tokenisers and weights have no one error
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"cannot load {spec.name} as an encoder ({cause}). Give the hub name or the folder of "
            "a model like multilingual BERT or XLM-R"
        ) from None


def pinned(spec: EncoderSpec) -> EncoderSpec:
    """Fill in the revision and the layer, so that it means the same at any later time and place."""
    with _loading(spec) as (transformers, options):
        config = transformers.AutoConfig.from_pretrained(spec.name, **options)
        if config.is_encoder_decoder:
            raise ValueError("it has a decoder")
        layer = spec.layer or max(round(_DEPTH * config.num_hidden_layers), 1)
        if layer > config.num_hidden_layers:
            raise ValueError(f"it has no layer {layer}")
        if Path(spec.name).is_dir():
            return EncoderSpec(str(Path(spec.name).resolve()), None, layer)
        # The hub's cache has a folder for each commit.
        file = transformers.utils.cached_file(
            spec.name, "config.json", revision=options["revision"]
        )
    return EncoderSpec(spec.name, Path(file).parent.name, layer)


class Encoder:
    """An `Aligner` by the cosines of a pretrained encoder's word vectors."""

    def __init__(self, spec: EncoderSpec, device: str | None) -> None:
        logger.info(f"Loading the encoder {spec.name}")
        device, spec = choose_device(device), pinned(spec)
        with _loading(spec) as (transformers, options):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(spec.name, **options)
            config = transformers.AutoConfig.from_pretrained(spec.name, **options)
            config.num_hidden_layers = spec.layer
            model = transformers.AutoModel.from_pretrained(spec.name, config=config, **options)
            # The marks that it expects around a sentence, such as [CLS] and [SEP].
            self._first, self._last = self._tokenizer("")["input_ids"]
            self._window = min(_WINDOW, config.max_position_embeddings - 4)
        self._model = model.float().eval().to(device)

    def posteriors(self, pairs: Sequence[Pair]) -> Iterator[Posteriors]:
        """Give a softmax of the cosines in each direction."""
        for run in runs([len(source) + len(target) for source, target in pairs], _WORDS_AT_ONCE):
            vectors = self._vectors([side.words for pair in pairs[run] for side in pair])
            for source, target in zip(vectors[::2], vectors[1::2], strict=True):
                likeness = source @ target.T / _TEMPERATURE
                yield Posteriors(np.stack([likeness.softmax(0), likeness.softmax(1)]))

    @torch.no_grad()
    def _vectors(self, sentences: list[Sequence[str]]) -> list[Tensor]:
        """Give ``(words, dim)`` of unit length for each sentence."""
        split = list(map(self._split, sentences))
        ids = [[number for word in words for number in word] for words in split]
        starts = [range(0, len(row), self._window) for row in ids]
        windows = [
            row[n : n + self._window] for row, at in zip(ids, starts, strict=True) for n in at
        ]
        encoded = self._encode(windows)
        vectors = []
        for words, at in zip(split, starts, strict=True):
            states = torch.cat([next(encoded) for _ in at])
            # What all words of a sentence share is mostly their language, unless they are few.
            states = states - states.mean(0) * (1 - 1 / len(words))
            sums = torch.stack([word.sum(0) for word in states.split(list(map(len, words)))])
            vectors.append(torch.nn.functional.normalize(sums))
        return vectors

    def _split(self, words: Sequence[str]) -> list[list[int]]:
        """Word by word, so that even one that the tokeniser drops keeps its place."""
        texts = list(map(without_surrogates, words))
        found = self._tokenizer(texts, add_special_tokens=False, split_special_tokens=True)
        unknown = [self._tokenizer.unk_token_id]
        return [ids[:_MOST_SUBWORDS_IN_A_WORD] or unknown for ids in found["input_ids"]]

    def _encode(self, windows: list[list[int]]) -> Iterator[Tensor]:
        """Give ``(subwords, dim)`` for each."""
        states = {}
        for batch in by_length(list(map(len, windows)), _BATCH_TOKENS):
            marked = {"input_ids": [[self._first, *windows[n], self._last] for n in batch]}
            inputs = self._tokenizer.pad(marked, padding_side="right", return_tensors="pt")
            output = self._model(**inputs.to(self._model.device)).last_hidden_state.cpu()
            for n, row in zip(batch, output, strict=True):
                states[n] = row[1 : len(windows[n]) + 1]
        return (states[n] for n in range(len(windows)))
