"""The files of a pretrained model from the Hugging Face hub."""

import hashlib
import logging
import re
from collections.abc import Sequence
from importlib import import_module
from itertools import product
from pathlib import Path

from fairseq_align.errors import InputError

logger = logging.getLogger(__name__)

# A model's weights are in the first of these kinds of file that it has.
WEIGHT_FILES = "model*.safetensors*", "pytorch_model*.bin*"

_SHA256 = re.compile("[0-9a-f]{64}")


def snapshot(
    name: str, revision: str | None, choices: Sequence[str], others: Sequence[str] = ()
) -> Path:
    """Return a model's folder in the hub's cache. The hub is asked only if files are missing.

    Args:
        choices: patterns of file names. The folder gets the first one that the model has.
        others: patterns of files that the folder also gets, if the model has them.
    """
    hub = import_module("huggingface_hub")
    for is_cached, choice in product((True, False), choices):
        if others and not is_cached and choice == choices[0]:
            logger.info(f"Downloading {name} to {hub.constants.HF_HUB_CACHE}. This is done once")
            hub.utils.enable_progress_bars()
        files = {"allow_patterns": [choice, *others], "ignore_patterns": "*/*"}
        try:
            folder = hub.snapshot_download(
                name, revision=revision, local_files_only=is_cached, **files
            )
        except (hub.errors.RepositoryNotFoundError, hub.errors.RevisionNotFoundError):
            raise ValueError("there is no such folder, and the hub has no such model") from None
        except hub.errors.HFValidationError:
            raise ValueError("there is no such folder") from None
        except Exception as error:  # each HTTP library has its own errors
            if is_cached:
                continue
            wanted = f"{name} --revision {revision}" if revision else name
            raise InputError(
                f"{name} is not on this machine, and cannot be downloaded ({cause_of(error)}). "
                f"Where there is a network, run `hf download {wanted} --local-dir DIR`, copy DIR "
                "here, and pass hf:DIR as the model or as the encoder"
            ) from None
        if has_any(Path(folder), [choice]):
            return Path(folder)
    raise ValueError(f"it has no file named {' or '.join(choices)}")


def has_any(folder: Path, kinds: Sequence[str]) -> bool:
    """Return whether `folder` has a file that matches one of the patterns `kinds`."""
    return any(any(folder.glob(kind)) for kind in kinds)


def cause_of(error: Exception) -> str:
    """Return the start of a library's error message."""
    return str(error).partition("\n")[0][:200]


def weight_files(folder: Path) -> list[Path]:
    """Return the files that transformers reads the weights of `folder` from."""
    return next(filter(None, (sorted(folder.glob(kind)) for kind in WEIGHT_FILES)), [])


def file_digest(file: Path) -> str:
    """Return the SHA-256 of a file."""
    target = file.resolve()
    if target.parent.name == "blobs" and _SHA256.fullmatch(target.name):
        return target.name  # the hub's cache names a large file by its digest
    digest = hashlib.sha256()
    with file.open("rb") as data:
        while block := data.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
