"""The folder beside a model where `train` keeps its steps, so that it can resume."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.writing import remove, remove_drafts, require_vacant, write_lines


class Workspace:
    """The paths of a model, of its links, and of each step that makes them."""

    def __init__(self, model: Path) -> None:
        self.model = model if model.name not in ("", "..") else model.resolve()
        self.links = self.model.with_name(f"{self.model.name}.links")
        self.folder = self.model.with_name(f"{self.model.name}.work")
        self.data = self.folder / "data-bin"
        self.gold = [self.folder / f"gold.{part}" for part in ("source", "target", "links")]
        self.teacher = self.folder / "teacher"  # the first model of --labels self
        self.own_labels = self.folder / "teacher.links"
        self.allowance = self.folder / "training-seconds"
        self.preset = self.folder / "preset"
        self._settings = self.folder / "settings.json"
        self._failed = self.folder / "failed-before-any-checkpoint"

    def checkpoints(self, direction: str) -> Path:
        """The ``--save-dir`` of a direction."""
        return self.folder / direction

    def log(self, direction: str) -> Path:
        """The output of a direction's ``fairseq-train``."""
        return self.folder / f"{direction}.log"

    def trained(self, direction: str) -> Path:
        """An empty file that marks a direction as finished."""
        return self.folder / f"{direction}.done"

    @contextmanager
    def claim(self, settings: dict[str, Any]) -> Iterator[None]:
        """Start a run or resume one, alone, and only with the `settings` that it began with."""
        if os.pathsep in str(self.model):
            raise UsageError(f"fairseq cannot train in a path with {os.pathsep!r}. Change --out")
        if not self._settings.exists():
            require_vacant(self.model)
            require_vacant(self.links)
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / ".lock").acquire(timeout=1)
        except Timeout:
            raise InputError(f"another run is training {self.model}. Wait, or stop it") from None
        with lock:
            if self._failed.exists():
                self._clear()
            if self._settings.exists():
                self._require_same(settings)
            elif any(not path.name.startswith(".") for path in self.folder.iterdir()):
                raise InputError(f"{self.folder} holds other files. Choose another --out")
            else:
                write_lines([json.dumps(settings, indent=2)], self._settings)
            for result in (self.model, self.links, self.data):
                remove_drafts(result)
            try:
                yield
            except InputError:
                # With no training to resume, the corrected command is free to start afresh.
                if not any(self.folder.rglob("*.log")):
                    shutil.rmtree(self.folder)
                elif not any(self.folder.rglob("*.pt")) and not self.model.exists():
                    self._failed.touch()  # the logs stay until then
                raise

    def settings(self) -> dict[str, Any]:
        """Those that the run began with, if it has begun."""
        has_begun = self._settings.is_file() and not self._failed.exists()
        return json.loads(self._settings.read_bytes()) if has_begun else {}

    def _clear(self) -> None:
        for path in self.folder.glob("[!.]*"):
            remove(path)

    def _require_same(self, settings: dict[str, Any]) -> None:
        before = self.settings()
        changes = [
            name if name.startswith("the ") else f"{name} (was {_shown(before.get(name))})"
            for name, value in settings.items()
            if before.get(name) != value
        ]
        if changes:
            leftovers = [path for path in (self.model, self.links, self.folder) if path.exists()]
            raise InputError(
                f"{self.model} was begun with other input or settings. "
                f"Changed: {', '.join(changes)}. Repeat the first command to resume, choose "
                f"another --out, or remove {' and '.join(map(str, leftovers))}"
            )


def _shown(value: object) -> str:
    return "not given" if value in (None, False, "") else "given" if value is True else str(value)
