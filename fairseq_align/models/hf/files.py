"""Finding, downloading and pinning the files of a pretrained translator."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_align.errors import InputError, UsageError, missing_library
from fairseq_align.runtime import hub

# The name of a fine-tuned translator, which is a folder inside its model folder.
FINE_TUNED = "translator"

_VOCABULARIES = "tokenizer.json", "*vocab.json", "*.model", "*.spm"
_TOKENIZER_FILES = (
    *_VOCABULARIES,
    *("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt"),
)
_SETTINGS = "config.json", "generation_config.json"
# T5's decoder would give all later tokens the same position. Other families have not been tried.
_ALLOW_FULL_CONTEXT = "bart", "m2m_100", "marian", "mbart"


class TranslatorSpec(NamedTuple):
    """A translator: a folder, or a name on the Hugging Face hub.

    Args:
        revision: its commit on the hub; by default the newest.
        fingerprint: the digest that its files must have, if a model has been trained on them.
    """

    name: str
    revision: str | None = None
    fingerprint: str | None = None

    @classmethod
    def of(cls, args: Any) -> "TranslatorSpec":
        """Return the translator in a network's options."""
        return cls(args.hf_model, args.hf_revision, args.hf_fingerprint)

    def seen_from(self, folder: Path) -> "TranslatorSpec":
        """Give the full path of a fine-tuned translator that is in the model folder `folder`."""
        is_inside = self.name == FINE_TUNED and self.fingerprint
        return self._replace(name=str(folder.absolute() / FINE_TUNED)) if is_inside else self

    def options(self) -> dict[str, Any]:
        """Undo `of`."""
        return dict(zip(("hf_model", "hf_revision", "hf_fingerprint"), self, strict=True))


class TranslatorFiles:
    """A translator whose files are on this machine, after a download if one is needed.

    Attributes:
        spec: loads exactly these files again.
    """

    def __init__(self, spec: TranslatorSpec) -> None:
        with _loading(spec.name):
            # The configuration comes first, so that the wrong kind of model is not downloaded.
            self.folder, is_local = _folder_with_config(spec)
            self.config = _load("AutoConfig", self.folder)
            if not self.config.is_encoder_decoder:
                raise ValueError("it is not an encoder-decoder")
            name, commit = str(self.folder), spec.revision
            if not is_local:
                name, commit = spec.name, self.folder.name  # the cache has a folder per commit
                hub.snapshot(name, commit, hub.WEIGHT_FILES, _TOKENIZER_FILES + _SETTINGS)
            self.spec = TranslatorSpec(name, commit, _fingerprint(self.folder, bool(commit)))
        if is_local and spec.fingerprint not in (None, self.spec.fingerprint):
            raise InputError(
                f"the files of the translator {name} have changed since the model was trained. "
                "Restore them, or train again"
            )

    def tokenizer(self) -> Any:
        """Load the tokenizer. It reads a ``</s>`` in a text as text."""
        with _loading(self.spec.name):
            # Without these files, transformers would make a tokenizer that knows no word.
            if not hub.has_any(self.folder, _VOCABULARIES):
                raise ValueError("it has no tokenizer.json or vocabulary")
            return _load("AutoTokenizer", self.folder, split_special_tokens=True)

    def generation_config(self) -> Any:
        """Load the settings for translating. Older models keep them in ``config.json``."""
        name = next(name for name in reversed(_SETTINGS) if (self.folder / name).is_file())
        with _loading(self.spec.name):
            settings = import_module("transformers").GenerationConfig
            if name == "config.json":
                return settings.from_model_config(json.loads((self.folder / name).read_bytes()))
            return settings.from_pretrained(self.folder)

    def network(self) -> Any:
        """Load the weights, and return them as a transformers model."""
        with _loading(self.spec.name):
            network, report = _load(
                "AutoModelForSeq2SeqLM",
                self.folder,
                dtype="float32",
                output_loading_info=True,
                ignore_mismatched_sizes=True,
                # config.json could name a kernel on the hub for these, and that would be run.
                attn_implementation=None,
                experts_implementation=None,
            )
            # transformers would fill these with random numbers, and go on.
            if wrong := sorted([*report["missing_keys"], *map(str, report["mismatched_keys"])]):
                raise ValueError(f"its weights do not fit its config.json, as in {wrong[0]}")
        return network

    def require_full_context(self) -> None:
        """Refuse a family whose decoder cannot take a second pass that sees the whole target."""
        if self.config.model_type not in _ALLOW_FULL_CONTEXT:
            raise UsageError(
                f"the decoder of a {self.config.model_type} model cannot read later words, so "
                "drop --full-context-alignment"
            )

    def save_with(self, network: Any, folder: Path) -> TranslatorSpec:
        """Write this translator with the weights of `network` into the model folder `folder`."""
        # transformers refuses to save some settings that it loads, so the files are copied.
        network.generation_config = type(network.generation_config)()
        network.save_pretrained(own := folder / FINE_TUNED)
        (own / "generation_config.json").unlink()
        for file in _matching(self.folder, _TOKENIZER_FILES + _SETTINGS):
            shutil.copyfile(file, own / file.name)
        return TranslatorSpec(FINE_TUNED, None, _fingerprint(own))


def is_translator(name: str) -> bool:
    """Return whether a folder or a name on the hub is an encoder-decoder, and so not an encoder."""
    with _loading(name, "a pretrained model"):
        folder, _ = _folder_with_config(TranslatorSpec(name))
    try:
        return bool(_load("AutoConfig", folder).is_encoder_decoder)
    except Exception:  # loading it as an encoder will name the cause
        return False


def _fingerprint(folder: Path, is_from_hub: bool = False) -> str:
    """Return a digest of the files that decide what a translator writes.

    Downloads of one revision differ in which small files they have, so only their weights count.
    """
    others = [] if is_from_hub else _matching(folder, _TOKENIZER_FILES + _SETTINGS)
    files = [*hub.weight_files(folder), *others]
    return sha256("".join(map(hub.file_digest, files)).encode()).hexdigest()[:32]


def _matching(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return sorted({file for pattern in patterns for file in folder.glob(pattern)})


def _folder_with_config(spec: TranslatorSpec) -> tuple[Path, bool]:
    """Also return whether the folder is the user's own, and not in the hub's cache."""
    is_pinned_to_hub = spec.revision and not Path(spec.name).is_absolute()
    if Path(spec.name).is_dir() and not is_pinned_to_hub:
        return Path(spec.name).resolve(), True
    return hub.snapshot(spec.name, spec.revision, ["config.json"]), False


def _load(kind: str, folder: Path, **options: Any) -> Any:
    library = import_module("transformers")
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    return getattr(library, kind).from_pretrained(folder, trust_remote_code=False, **options)


@contextmanager
def _loading(name: str, kind: str = "a translator") -> Iterator[None]:
    if find_spec("transformers") is None:
        raise missing_library(kind, "transformers")
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # these libraries raise many kinds of error
        raise InputError(f"cannot load {name} as {kind} ({hub.cause_of(error)})") from None
