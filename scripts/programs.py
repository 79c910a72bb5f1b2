"""Running the installed programs, for the scripts beside this file."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path


def run(program: str, *parts: object, **environment: str) -> list[str]:
    """Give the lines that it prints. If it fails, so does the script."""
    command = [str(Path(sys.executable).with_name(program)), *map(str, parts)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout.split("\n")[:-1]


def save(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def translate(*parts: object) -> list[str]:
    return [line.rpartition(" ||| ")[0] for line in run("fairseq-align", "translate", *parts)]
