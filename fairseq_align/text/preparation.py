"""The record that `prepare` leaves in a data folder, so that new text is split the same way."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.text import merge_codes, subwords

FILE_NAME = "prepared.json"
FORMAT_VERSION = 1
_NARROWEST_WINDOW = 16


@dataclass(frozen=True)
class Preparation:
    """How a data folder was made. Lengths count the subwords of a pair's longer side."""

    source_lang: str
    target_lang: str
    tokenize: bool
    pairs: int
    subwords: int
    longest: int
    usual_length: int  # 70% of the pairs are at most this long

    @property
    def window(self) -> int:
        """The width in which to read pairs that are longer than `longest`."""
        return max(self.usual_length, _NARROWEST_WINDOW)

    def save(self, folder: Path) -> None:
        """Write the record into a data folder."""
        record = {"format_version": FORMAT_VERSION, **asdict(self)}
        (folder / FILE_NAME).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Preparation":
        """Read a data folder's record, or refuse one that is damaged or too new."""
        path = folder / FILE_NAME
        try:
            record = json.loads(path.read_bytes())
            if record.pop("format_version") == FORMAT_VERSION:
                return cls(**record)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path} is damaged. Run `fairseq-align prepare` again") from None
        raise InputError(f"{path} is from a later version. Upgrade fairseq-align")


def dictionary_path(folder: Path, language: str) -> Path:
    """Return where fairseq looks for a dictionary, in a data folder or in a model folder."""
    return folder / f"dict.{language}.txt"


def text_settings(data: Path, model: Path | None = None) -> tuple[subwords.Splitter | None, bool]:
    """Return a data folder's subword model, unless `model` names one, and its ``--tokenize``."""
    tokenize = (data / FILE_NAME).exists() and Preparation.load(data).tokenize
    if model or (data / subwords.FILE_NAME).exists():
        return subwords.Subwords.load(model or data / subwords.FILE_NAME), tokenize
    if (codes := data / merge_codes.FILE_NAME).exists():
        return merge_codes.MergeCodes(TextFile(str(codes))), tokenize
    return None, tokenize
