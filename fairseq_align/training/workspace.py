"""The folder beside a model where `train` keeps its steps, so that it can resume."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
        self.labeller = self.folder / "labeller"  # the model that made the labels
        self.staged = self.folder / "averaged"  # a model folder of the networks alone
        self.gold = [self.folder / f"gold.{part}" for part in ("source", "target", "links")]
        self.teacher = self.folder / "teacher"  # the first model of --labels self
        self.own_labels = self.folder / "teacher.links"
        self.labels = self.folder / "labels.jsonl"  # those of an encoder with a time limit
        self.allowance = self.folder / "training-seconds"
        self.preset = self.folder / "preset"
        self._settings = self.folder / "settings.json"
        self._failed = self.folder / "failed-before-any-checkpoint"

    def checkpoints(self, direction: str) -> Path:
        """Return the ``--save-dir`` of a direction."""
        return self.folder / direction

    def log(self, direction: str) -> Path:
        """Return the log file of a direction's ``fairseq-train``."""
        return self.folder / f"{direction}.log"

    def trained(self, direction: str) -> Path:
        """Return the empty file that marks a direction as finished."""
        return self.folder / f"{direction}.done"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep every other run from writing this model, with or without networks."""
        if not self.model.parent.is_dir():
            require_vacant(self.model)  # which names a file that stands in the way
        self.model.parent.mkdir(parents=True, exist_ok=True)
        path = self.model.resolve().with_name(f".{self.model.resolve().name}.lock")
        try:
            lock = FileLock(path).acquire(timeout=1)
        except Timeout:
            raise InputError(f"another run is training {self.model}. Wait, or stop it") from None
        with lock:
            try:
                yield
            finally:
                with suppress(OSError):  # Windows removes it when the lock is released
                    path.unlink()

    def require_unused(self) -> None:
        """Refuse a place where any earlier run has left its results."""
        for path in (self.model, self.links, self.folder):
            require_vacant(path)

    @contextmanager
    def claim(self, settings: dict[str, Any]) -> Iterator[None]:
        """Start a run with networks, or resume one that began with the same `settings`."""
        if os.pathsep in str(self.model):
            raise UsageError(f"fairseq cannot train in a path with {os.pathsep!r}. Change --out")
        if not self._settings.exists():
            require_vacant(self.model)
            require_vacant(self.links)
        self.folder.mkdir(parents=True, exist_ok=True)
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
            # There is no training to resume, so the corrected command may start again.
            if not any(self.folder.rglob("*.log")):
                shutil.rmtree(self.folder)
            elif not any(self.folder.rglob("*.pt")) and not self.model.exists():
                self._failed.touch()  # the logs stay until then
            raise

    def settings(self) -> dict[str, Any]:
        """Return the settings that the run began with, if it has begun."""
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
    if value in (None, False, ""):
        return "not given"
    return "given" if value is True else str(value)
