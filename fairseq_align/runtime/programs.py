"""Run several child processes at once, and stop them all on a failure or an interruption."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from typing import NamedTuple

from fairseq_align.errors import InputError


class Program(NamedTuple):
    """A Python module to run with our ``sys.path``. Its stdin closes if this process is killed.

    Args:
        follow: reads the lines of its output. If the program fails, reading raises `InputError`.
        fault: makes that error's message from the program's last line, or from its signal.
    """

    module: str
    arguments: Sequence[str]
    environment: Mapping[str, str]
    follow: Callable[[Iterator[str]], None]
    fault: Callable[[str], str]


def run_together(programs: Sequence[Program]) -> None:
    """Start all `programs` and wait for them. If one fails, kill the others."""
    with ThreadPoolExecutor(max(len(programs), 1)) as pool, ExitStack() as running:
        followers = []
        for program in programs:
            process = subprocess.Popen(
                [sys.executable, "-m", program.module, *program.arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={**program.environment, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                encoding="utf-8",
                errors="replace",
            )
            running.callback(process.kill)
            followers.append(pool.submit(program.follow, _output(program, process)))
        for follower in as_completed(followers):
            follower.result()


def _output(program: Program, process: "subprocess.Popen[str]") -> Iterator[str]:
    last = "no message"
    with process:
        for line in process.stdout or ():
            yield line
            last = line.strip() or last
        process.wait()  # before stdin is closed, which would stop the program early
    if status := process.returncode:
        raise InputError(program.fault(last if status > 0 else f"signal {-status}"))
