"""Finding, downloading and checking a pretrained encoder."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_align.aligners import DEFAULT_ENCODER, EncoderSpec
from fairseq_align.aligners.encoder import fingerprints
from fairseq_align.aligners.encoder.embeddings import leave_on_disk
from fairseq_align.errors import InputError, missing_library
from fairseq_align.runtime.hub import WEIGHT_FILES, cause_of, has_any, snapshot

logger = logging.getLogger(__name__)

_DEFAULT_DEPTH = 2 / 3  # higher layers are more specific to each language
_TOKENIZER_FILES = "tokenizer.json", "vocab.txt", "vocab.json", "*.model"
_OTHER_FILES = "config.json", "tokenizer_config.json", "merges.txt"

# The adapters that we ship were fitted to this revision of LaBSE, and fit no other weights.
_LABSE_REVISION = "836121a0533e5664b21c7aacc5d22951f2b8b25b"
_LABSE_FINGERPRINT = fingerprints.fingerprint_of(
    "77d8e1f2dbab6eb5d3c261ce9d3dbf1e3c69e02938c95f934f94f42c22dfa31f"
)


class Known(NamedTuple):
    """The settings that the development sets chose for a family of encoders.

    Args:
        layer: the last layer to read.
        has_classifier: whether our classifier reads it better than a softmax does.
    """

    layer: int
    has_classifier: bool = False


# The keys are vocabulary size, width and depth, so a fine-tuned copy gets the same settings.
_KNOWN = {
    (501153, 768, 12): Known(6, has_classifier=True),  # LaBSE
    (119547, 768, 12): Known(8),  # multilingual BERT
    (250002, 768, 12): Known(7, has_classifier=True),  # XLM-R base
    (250037, 384, 12): Known(6),  # paraphrase-multilingual-MiniLM-L12-v2
}


class Pretrained:
    """A pretrained encoder whose files are on this machine, after a download if one is needed.

    Attributes:
        spec: its name, revision, layer and fingerprint, from which it can be loaded again.
        is_new: whether it gets the default settings, and not those that a model has stored.
        is_labse: whether its weights are exactly those that our adapters were fitted to.
    """

    def __init__(self, spec: EncoderSpec) -> None:
        if find_spec("transformers") is None:
            raise missing_library("an encoder", "transformers")
        self._name, self._library = spec.name, import_module("transformers")
        is_local = Path(spec.name).is_dir()
        with self._loading():
            if is_local:
                self._folder = Path(spec.name).resolve()
                self.config = self._read_config()
                name, commit = str(self._folder), None
            else:
                default = _LABSE_REVISION if spec.name == DEFAULT_ENCODER else None
                # The configuration comes first, so that the wrong kind of model is not downloaded.
                self._folder = snapshot(spec.name, spec.revision or default, ["config.json"])
                self.config = self._read_config()
                name, commit = spec.name, self._folder.name  # the cache has a folder per commit
                snapshot(name, commit, WEIGHT_FILES, _TOKENIZER_FILES + _OTHER_FILES)

            fingerprint = fingerprints.fingerprint(self._folder)
            is_pinned = spec.revision is not None and not is_local
            if not (
                is_pinned
                or spec.fingerprint is None
                or fingerprints.matches(spec.fingerprint, self._folder, fingerprint)
            ):
                logger.info(f"{spec.name} is not the model's encoder, so it gets default settings")
                spec = EncoderSpec(spec.name)
            self.is_new, self.is_labse = spec.layer is None, fingerprint == _LABSE_FINGERPRINT

            depth = self.config.num_hidden_layers
            self.known = _KNOWN.get((self.config.vocab_size, self.config.hidden_size, depth))
            default_layer = self.known.layer if self.known else round(_DEFAULT_DEPTH * depth)
            self.layer = spec.layer or max(default_layer, 1)
            if self.layer > depth:
                raise ValueError(f"it has no layer {self.layer}")
        self.spec = EncoderSpec(name, commit, self.layer, spec.weights, fingerprint)

    def _read_config(self) -> Any:
        config = self._load("AutoConfig")
        if config.is_encoder_decoder:
            raise InputError(
                f"{self._name} is a translation model with a decoder, and aligning needs a "
                f"multilingual encoder. Use one such as {DEFAULT_ENCODER}"
            )
        return config

    @cached_property
    def tokenizer(self) -> Any:
        """The encoder's own tokenizer, which must fit its weights."""
        with self._loading():
            # Without these files, transformers would make a tokenizer that knows no word.
            if not has_any(self._folder, _TOKENIZER_FILES):
                raise ValueError("it has no tokenizer.json or vocabulary")
            tokenizer, rows = self._load("AutoTokenizer"), self.config.vocab_size
            if not rows / 2 < len(tokenizer) <= rows:
                raise ValueError(
                    f"its tokenizer has {len(tokenizer):,} tokens, its weights {rows:,}"
                )
            if len(tokenizer("")["input_ids"]) != 2:
                raise ValueError("its tokenizer adds no tokens for the start and end of a sentence")
        return tokenizer

    def model(self) -> Any:
        """Load the layers up to `layer`, and return them as a transformers model."""
        with self._loading():
            model, report = self._load(
                "AutoModel",
                num_hidden_layers=self.layer,
                output_loading_info=True,
                ignore_mismatched_sizes=True,
            )
            # transformers would fill these with random numbers, and go on.
            wrong = [*report["missing_keys"], *map(str, report["mismatched_keys"])]
            if wrong := sorted(key for key in wrong if "pooler" not in key):
                raise ValueError(f"its weights do not fit its config.json, as in {wrong[0]}")
        model.pooler = None
        leave_on_disk(model, self._folder / "model.safetensors")
        for weight in model.parameters():  # copies let the system free the mapped file
            if weight is not getattr(model.get_input_embeddings(), "weight", None):
                weight.data = weight.data.clone()
        return model.float().eval().requires_grad_(False)

    def _load(self, kind: str, **options: Any) -> Any:
        loader = getattr(self._library, kind)
        return loader.from_pretrained(self._folder, trust_remote_code=False, **options)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        self._library.logging.set_verbosity_error()  # it would list the layers that we leave out
        self._library.logging.disable_progress_bar()
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # these libraries raise many kinds of error
            raise InputError(
                f"cannot load {self._name} as an encoder ({cause_of(error)}). Give the hub name or "
                "the folder of a model like LaBSE or multilingual BERT"
            ) from None
