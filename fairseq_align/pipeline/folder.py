"""The model folder, and the manifest that describes it."""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fairseq_align.errors import InputError
from fairseq_align.links.confidence import VOTE
from fairseq_align.links.symmetrize import DEFAULT_METHOD, METHODS
from fairseq_align.text import subwords
from fairseq_align.text.preparation import Preparation

MANIFEST = "manifest.json"
FORMAT_VERSION = 2
MEAN_ATTENTION, CALIBRATED = "mean-attention", "calibrated"
DIRECTIONS = ("forward", "reverse")
# Where CTranslate2's files are. It can open the folder itself as the forward direction.
EXPORTS = {"forward": ".", "reverse": "reverse"}


@dataclass(frozen=True)
class NetworkEntry:
    """`readout` repeats for readers what the checkpoint itself says."""

    file: str
    direction: str
    readout: dict[str, Any]

    @classmethod
    def of(cls, file: str, direction: str, args: Any) -> "NetworkEntry":
        readout = {
            "layer": getattr(args, "alignment_layer", 0),  # an LSTM has only one attention
            "heads": getattr(args, "alignment_heads", 1),
            "step": args.alignment_readout,
            "full_context": getattr(args, "full_context_alignment", False),
            "null": args.alignment_null,
            "refiner": getattr(args, "alignment_refiner", False),
        }
        return cls(file, direction, readout)


@dataclass(frozen=True)
class Manifest:
    """Lengths count subwords: pairs over `longest` are aligned in windows of `window`.

    Format 1 lacks `hmm`, which says whether the folder holds a statistical model and a judge;
    `trust`, which is that of their `Vote`; and `exported`, which says that it has `EXPORTS`.
    """

    source_lang: str
    target_lang: str
    tokenize: bool
    preset: str
    longest: int
    window: int
    networks: list[NetworkEntry]
    join: str = DEFAULT_METHOD
    confidence: str = MEAN_ATTENTION
    hmm: bool = False
    trust: float = 1
    exported: bool = False

    def save(self, folder: Path) -> None:
        record = {"format_version": FORMAT_VERSION, **asdict(self)}
        (folder / MANIFEST).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{folder} is not a model folder: it has no {MANIFEST}")
        try:
            record = json.loads(path.read_bytes())
            version = record.pop("format_version")
            known = version in range(1, FORMAT_VERSION + 1)
            if known:
                networks = [NetworkEntry(**entry) for entry in record.pop("networks")]
                manifest = cls(networks=networks, **record)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged ({error}). Copy the folder again") from None
        if not known:
            raise InputError(
                f"{folder} has format version {version}, and this fairseq-align reads up to "
                f"{FORMAT_VERSION}. Upgrade fairseq-align"
            )
        allowed = {"join": [VOTE, *METHODS], "confidence": [MEAN_ATTENTION, CALIBRATED]}
        for key, choices in allowed.items():
            if getattr(manifest, key) not in choices:
                raise InputError(f"{path}: {key} must be one of {', '.join(choices)}")
        if not all(type(n) is int and n > 0 for n in (manifest.longest, manifest.window)):
            raise InputError(f"{path}: longest and window must be whole numbers of subwords")
        if type(manifest.trust) not in (int, float) or not 0 <= manifest.trust <= 1:
            raise InputError(f"{path}: trust must be a number from 0 to 1")
        if not networks or not all(
            entry.direction in DIRECTIONS and Path(str(entry.file)).name == entry.file
            for entry in networks
        ):
            raise InputError(f"{path} must list networks in this folder, forward or reverse")
        return manifest


def dictionary_path(folder: Path, language: str) -> Path:
    """Where fairseq looks for it, in a data folder and in a model folder alike."""
    return folder / f"dict.{language}.txt"


def copy_vocabulary(data: Path, prepared: Preparation, folder: Path) -> None:
    shutil.copyfile(data / subwords.FILE_NAME, folder / subwords.FILE_NAME)
    for language in (prepared.source_lang, prepared.target_lang):
        shutil.copyfile(dictionary_path(data, language), dictionary_path(folder, language))
