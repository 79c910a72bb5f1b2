"""Running the installed programs, for the scripts beside this file."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    """`megabytes` is the peak memory of a command's largest process."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def _installed(program: str) -> str:
    return str(Path(sys.executable).with_name(program))


def line(program: str, *parts: object) -> str:
    """Strings may hold several flags; paths stay whole."""
    whole = (part if isinstance(part, str) else shlex.quote(str(part)) for part in parts)
    return " ".join([shlex.quote(_installed(program)), *whole])


def measure(command: str, log: Path) -> Cost:
    start = time.monotonic()
    with log.open("w") as output:
        process = subprocess.Popen(shlex.split(command), stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed. See {log}")
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def run(program: str, *parts: object, **environment: str) -> list[str]:
    """Return the lines that the program prints. If it fails, so does the script."""
    command = [_installed(program), *map(str, parts)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout.split("\n")[:-1]


def save(path: Path, lines: Iterable[str]) -> Path:
    # Line by line, since a child's peak memory counts from that of this process.
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{text}\n" for text in lines)
    return path


def translate(*parts: object, **environment: str) -> list[str]:
    printed = run("fairseq-align", "translate", *parts, **environment)
    return [text.rpartition(" ||| ")[0] for text in printed]
