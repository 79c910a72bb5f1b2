"""The checkpoints that a run has left: whether it can resume, and which are the best."""

import re
import zipfile
from pathlib import Path

from fairseq_align.errors import InputError

_AVERAGE_WITHIN = 0.015  # of the best validation score; checkpoints further behind would do harm


def require_whole(folder: Path) -> None:
    """Refuse to resume from checkpoints that were cut short, as by a copy or a power cut."""
    for path in sorted(folder.glob("*.pt")):
        if not zipfile.is_zipfile(path):
            raise InputError(f"{path} is damaged. Remove {folder} to train that direction again")


def best_checkpoints(folder: Path, maximize: bool) -> list[Path]:
    """Return the kept checkpoints that are nearly as good as the best, with the best first."""
    scores = {
        path: float(match[1])
        for path in folder.glob("checkpoint.best_*.pt")
        if (match := re.search(r"_(\d+\.\d{3})\d*\.pt$", path.name))
    }
    if not scores:
        return [folder / "checkpoint_last.pt"]
    ranked = sorted(scores, key=scores.__getitem__, reverse=maximize)
    best = scores[ranked[0]]
    return [path for path in ranked if abs(scores[path] - best) <= _AVERAGE_WITHIN * best]
