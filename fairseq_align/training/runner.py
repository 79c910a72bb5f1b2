"""Run ``fairseq-train`` for both directions at the same time, and show their progress."""

import json
import logging
import os
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from fairseq_align.runtime.programs import Program, run_together
from fairseq_align.runtime.streaming import cores

logger = logging.getLogger(__name__)

_WORKER = "fairseq_align.training.worker"


@dataclass(frozen=True)
class Job:
    """The training of one network.

    Args:
        arguments: the arguments of ``fairseq-train``.
        workers: for each process of the job, the flags to add to `arguments`.
        done: a file to create when the job has finished.
        updates: the limit on updates that `arguments` set, or 0. It scales the progress bar.
        seconds: the limit on time that `arguments` set, or 0. It scales the progress bar.
    """

    name: str
    arguments: list[str]
    workers: list[list[str]]
    log: Path
    done: Path
    updates: int
    seconds: float

    def fault(self, cause: str) -> str:
        """Return the error message for this job's failure."""
        return f"training {self.name} stopped with {cause}. See {self.log}"


def run_jobs(jobs: list[Job]) -> None:
    """Run `jobs` at the same time, each with its share of the cores and a progress bar."""
    # A process for each direction uses the cores better than threads within one.
    processes = sum(len(job.workers) for job in jobs)
    threads = max(cores() // max(processes, 1), 1)
    programs = []
    for position, job in enumerate(jobs):
        environment = {**os.environ, "OMP_NUM_THREADS": str(threads), "PYTHONUNBUFFERED": "1"}
        if len(job.workers) > 1:  # workers on one machine have no need to listen to the network
            environment.setdefault("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
        for rank, flags in enumerate(job.workers):
            arguments = [*job.arguments, *flags]
            command = shlex.join(["fairseq-train", *arguments])
            logger.info(f"Training {job.name}, with its log in {job.log}:\n  {command}")
            follow = partial(_follow, job, None if rank else position)
            programs.append(Program(_WORKER, arguments, environment, follow, job.fault))
    with logging_redirect_tqdm([logging.getLogger("fairseq_align")]):
        run_together(programs)


def _follow(job: Job, position: int | None, lines: Iterator[str]) -> None:
    """Log a worker's output. The first worker, which has a `position`, also moves the bar."""
    progress = None if position is None else _Progress(job, position)
    bar = progress.bar if progress else nullcontext()
    with job.log.open("a", encoding="utf-8", buffering=1) as log, bar:
        for line in lines:
            log.write(line)
            if progress:
                progress.read(line)
    if progress:
        job.done.touch()


class _Progress:
    def __init__(self, job: Job, position: int) -> None:
        self._job = job
        self._first: tuple[float, float] | None = None  # the first report: time, share done
        self._left = "time left unknown"
        self.bar = tqdm(
            desc=job.name,
            total=1.0,
            position=position,
            disable=None,
            leave=False,
            bar_format="{percentage:3.0f}%|{bar:20}| {desc}{postfix}",
        )

    def read(self, line: str) -> None:
        """Update the progress from a log line such as ``time | INFO | valid | {...}``."""
        fields = line.split(" | ", 3)
        if len(fields) < 4 or not fields[3].startswith('{"epoch"'):
            return
        stats = json.loads(fields[3])
        if fields[2] == "train_inner":
            self._advance(int(stats["num_updates"]), float(stats["wall"]))
            self.bar.set_postfix_str(f"loss {stats.get('loss')}, {self._left}")
        elif "valid_loss" in stats:
            aer = f", AER {stats['valid_aer']}" if "valid_aer" in stats else ""
            logger.info(
                f"{self._job.name}: update {stats['valid_num_updates']}, "
                f"validation loss {stats['valid_loss']}{aer}; {self._left}"
            )

    def _advance(self, updates: int, seconds: float) -> None:
        job, now = self._job, time.monotonic()
        shares = (
            used / limit
            for used, limit in ((updates, job.updates), (seconds, job.seconds))
            if limit
        )
        self.bar.n = done = min(max(shares, default=0.0), 1.0)
        self._first = self._first or (now, done)
        if done > self._first[1]:
            left = (1 - done) * (now - self._first[0]) / (done - self._first[1])
            self._left = f"at most {tqdm.format_interval(left)} left"
